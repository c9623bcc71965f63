package colstore

import (
	"bytes"
	"context"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// Mutate applies m atomically, and returns once it is durable.
func (t *Table) Mutate(ctx context.Context, m *Mutation) error {
	if slices.ContainsFunc(m.changes, func(c change) bool { return c.deletion != nil && c.deletion.fromTheMiddle() }) {
		defer t.lockRow(m.row)()
		return t.mutateLocked(ctx, m)
	}
	b := t.store.NewBatch()
	b.Mutate(t, m)
	return b.Commit(ctx)
}

// Check is a condition on the newest version of one column.
type Check struct {
	Family    string
	Qualifier []byte
	// Is compares the stored value with Value, as bytes: stored Is Value.
	Is    Comparison
	Value []byte
}

// Comparison is the test that a Check makes.
type Comparison uint8

// The tests. All but Absent fail if the column has no value.
const (
	Equal Comparison = iota
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	Absent
	Present
)

func (c *Check) holdsFor(cells []Cell) bool {
	if len(cells) == 0 {
		return c.Is == Absent
	}
	order := bytes.Compare(cells[0].Value, c.Value)
	return [...]bool{
		Equal: order == 0, NotEqual: order != 0, Less: order < 0, LessOrEqual: order <= 0,
		Greater: order > 0, GreaterOrEqual: order >= 0, Absent: false, Present: true,
	}[c.Is]
}

// CheckAndMutate applies m if check holds in m's row, and reports whether it did.
func (t *Table) CheckAndMutate(ctx context.Context, check Check, m *Mutation) (bool, error) {
	if check.Is > Present {
		return false, invalid("unknown comparison %d", check.Is)
	}
	defer t.lockRow(m.row)()
	cells, err := t.Get(m.row, Selection{Columns: []Columns{Column(check.Family, check.Qualifier)}})
	if err != nil || !check.holdsFor(cells) {
		return false, err
	}
	err = t.mutateLocked(ctx, m)
	return err == nil, err
}

// Increment adds to a counter, an eight-byte big-endian signed integer that is
// zero when absent, and returns its new value.
func (t *Table) Increment(ctx context.Context, row []byte, family string, qualifier []byte, by int64) (int64, error) {
	defer t.lockRow(row)()
	cells, err := t.Get(row, Selection{Columns: []Columns{Column(family, qualifier)}})
	if err != nil {
		return 0, err
	}
	old, at := int64(0), clockStamp
	if len(cells) > 0 {
		if len(cells[0].Value) != 8 {
			return 0, invalid("cannot increment a value of %d bytes: a counter has 8", len(cells[0].Value))
		}
		// Never older than the version that it replaces.
		old, at.time = int64(be.Uint64(cells[0].Value)), cells[0].Timestamp
	}
	sum := old + by
	if (sum < old) != (by < 0) {
		return 0, invalid("adding %d to %d overflows the counter", by, old)
	}
	m := NewMutation(row).add(change{family: family, qualifier: qualifier, value: be.AppendUint64(nil, uint64(sum)), stamp: at})
	if err := t.mutateLocked(ctx, m); err != nil {
		return 0, err
	}
	return sum, nil
}

// lockRow excludes other writers of row. Appends name no row, so on a table
// with a packed family it excludes them all.
func (t *Table) lockRow(row []byte) (unlock func()) {
	lock := t.store.rowLocks.of(row)
	if !t.hasPacking() {
		lock.Lock()
		return lock.Unlock
	}
	t.store.appendGate.Lock()
	lock.Lock()
	return func() {
		lock.Unlock()
		t.store.appendGate.Unlock()
	}
}

func (t *Table) mutateLocked(ctx context.Context, m *Mutation) error {
	b := t.store.NewBatch()
	b.clock = t.store.tick()
	var pending pendingWrites
	for i := range m.changes {
		c := &m.changes[i]
		if c.deletion != nil && c.deletion.fromTheMiddle() && b.err == nil {
			b.fail(pending.buryPushedOut(t, b, m.row, c.deletion.Columns))
		}
		b.change(t, m.row, c)
	}
	return t.store.commit(ctx, b)
}

// pendingWrites lets a mutation read what its own earlier changes have done.
type pendingWrites struct {
	memtable *memtable
	applied  int // bytes of the batch's operations
}

// buryPushedOut deletes the versions older than each column's live ones. They
// may still be stored, and would show again once a newer one is deleted.
func (p *pendingWrites) buryPushedOut(t *Table, b *Batch, row []byte, columns Columns) error {
	// With no regions in the layout, these writes count as nobody's load.
	families := &layout{families: map[uint32]*Family{}}
	selection := Selection{Versions: math.MaxInt}
	for _, f := range t.families {
		families.families[f.id] = f
		if columns.Family == "" || columns.Family == f.schema.Name {
			selection.Columns = append(selection.Columns, Columns{f.schema.Name, columns.Start, columns.End})
		}
	}
	if p.memtable == nil {
		p.memtable = newMemtable(0, pendingSeq)
		p.memtable.clock = b.clock
	}
	if err := p.memtable.applyRecord(b.ops[p.applied:], families); err != nil {
		return err
	}
	p.applied = len(b.ops)
	cells, err := t.get(row, selection, p.memtable)
	for i, c := range cells {
		isOldest := i+1 == len(cells) || cells[i+1].Family != c.Family || !bytes.Equal(cells[i+1].Qualifier, c.Qualifier)
		if isOldest && c.Timestamp > math.MinInt64 {
			older := &column.Span{From: math.MinInt64, To: c.Timestamp - 1}
			b.change(t, row, &change{deletion: &Deletion{Column(c.Family, c.Qualifier), older}})
		}
	}
	return err
}

// pendingSeq is above the sequence number of every committed write.
const pendingSeq = 1 << 63
