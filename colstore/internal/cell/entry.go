// Package cell defines the sorted entries in which ordinary cells and their
// tombstones are kept, and merges layers of them into what a reader sees.
//
// Invariants:
//   - A tombstone hides only entries with a lower sequence number. All entries
//     of a file share one number, so its tombstones bear only on older files.
//   - Every tombstone sorts before the cells that it can hide.
//   - A column's live cells are its newest unhidden ones, however the layers
//     are grouped. A writer that deletes from the middle of a column's versions
//     keeps this true by also deleting those that were already pushed out.
//   - Each visibility expression, and the lack of one, has its own history in a
//     column: entries hide, replace and push out only those that share theirs.
package cell

import (
	"bytes"
	"cmp"
)

// Kind is the type of an entry. The values are stored, and give the sort order.
type Kind uint8

// The kinds of entry.
const (
	// DeleteRange hides the columns from Qualifier up to Value, or without
	// bound if that is empty. It sorts at the head of its row.
	DeleteRange Kind = iota
	// DeleteColumn hides versions of one column.
	DeleteColumn
	// Put is a cell.
	Put
)

// Entry is a cell or a tombstone of one family.
type Entry struct {
	Row, Qualifier, Value []byte
	// Visibility is an expression in canonical form, or empty.
	Visibility []byte
	// Time is a cell's timestamp. A tombstone hides those from From to Time.
	Time, From int64
	Seq        uint64
	Kind       Kind
	// Settled marks a cell that deletes have already been applied to.
	Settled bool
	// Continues may be set by Next if the row is that of the entry before.
	Continues bool
}

// Position is a place among entries: the head of a row, or one of its columns.
type Position struct {
	Row, Qualifier []byte
	InColumns      bool
}

// CompareTo orders e against the entries at p.
func (e *Entry) CompareTo(p *Position) int {
	if c := bytes.Compare(e.Row, p.Row); c != 0 {
		return c
	}
	switch inColumns := e.Kind != DeleteRange; {
	case inColumns && p.InColumns:
		return bytes.Compare(e.Qualifier, p.Qualifier)
	case inColumns:
		return 1
	case p.InColumns:
		return -1
	}
	return 0
}

// Compare orders entries by position, then tombstones first, then from the
// newest timestamp, then from the latest write.
func Compare(a, b *Entry) int {
	if c := bytes.Compare(a.Row, b.Row); c != 0 {
		return c
	}
	return compareInRow(a, b)
}

func compareInRow(a, b *Entry) int {
	if a.Kind != DeleteRange && b.Kind != DeleteRange {
		if c := bytes.Compare(a.Qualifier, b.Qualifier); c != 0 {
			return c
		}
	}
	switch {
	case a.Kind != b.Kind:
		return cmp.Compare(a.Kind, b.Kind)
	case a.Time != b.Time:
		return cmp.Compare(b.Time, a.Time)
	}
	return cmp.Compare(b.Seq, a.Seq)
}

// Iterator walks one layer's entries in order. Seek and Next return nil at the
// end or on an error. An entry is valid until the next call.
type Iterator interface {
	// Seek moves to the first entry at or after p.
	Seek(p Position) *Entry
	Next() *Entry
	Err() error
}

// LabelledIterator walks a layer in which cells may have expressions.
type LabelledIterator interface {
	Iterator
	// SkipVersions is Next, but may also pass over the column's older cells that
	// have the expression of the one last returned.
	SkipVersions() *Entry
}
