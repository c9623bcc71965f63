package colstore

// A small mutation can stand for much work. These limits keep that in proportion.
const (
	// MaxRepeated bounds the bytes that a mutation writes but does not spell out: see
	// [Mutation.Repeated]. The cells that its appends extend count too.
	MaxRepeated = 32 << 20
	// MaxVersionDeletes bounds its deletes that read the row, since each reads what
	// those before it wrote.
	MaxVersionDeletes = 1000

	// impliedSize is about the memory of a deletion that no change spells out, apart from its keys.
	impliedSize = 100
)

var (
	errRepeated = invalid("a mutation may write at most %d MiB beyond what it spells out, "+
		"such as its row key once for each cell, and the cells that it appends to", MaxRepeated>>20)
	errVersionDeletes = invalid("a mutation may have at most %d deletes of single versions or of a range of times", MaxVersionDeletes)
)

// Repeated returns the bytes that m writes again and again in a table of so many families:
// its row key and expression for each change, and a delete that names no family for each family.
func (m *Mutation) Repeated(families int) int {
	each := len(m.Row) + len(m.Visibility)
	total := each * len(m.Changes)
	for i := range m.Changes {
		if c := &m.Changes[i]; c.deletesAllFamilies() {
			total += (families - 1) * (each + c.Columns.impliedSize())
		}
	}
	return total
}

func (c *Columns) impliedSize() int { return impliedSize + len(c.Start) + len(c.End) }

// checkRepeated says whether m may repeat so many bytes.
func (m *Mutation) checkRepeated(bytes int) error {
	switch {
	case bytes > MaxRepeated:
		return errRepeated
	case bytes > m.MaxRepeated && m.MaxRepeated > 0:
		return ErrTooLarge
	}
	return nil
}

func (m *Mutation) checkVersionDeletes() error {
	n := 0
	for i := range m.Changes {
		if c := &m.Changes[i]; c.Op == OpDeleteNewest || c.Op == OpDelete && c.reads() {
			n++
		}
	}
	if n > MaxVersionDeletes {
		return errVersionDeletes
	}
	return nil
}

// admit checks what holds for a mutation as a whole, and returns its expression.
func (t *Table) admit(m *Mutation) (expression string, _ error) {
	if err := m.checkRepeated(m.Repeated(t.FamilyCount())); err != nil {
		return "", err
	}
	return m.expression()
}
