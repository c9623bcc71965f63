package colstore

import (
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/visibility"
)

// Columns names the qualifiers in [Start, End) of a family. An empty bound
// leaves that side open.
type Columns struct {
	Family     string
	Start, End []byte
}

// Column names one column.
func Column(family string, qualifier []byte) Columns {
	return Columns{family, qualifier, successor(qualifier)}
}

// Deletion names the cells to delete from a row.
type Deletion struct {
	// Columns with no family stand for those of every family.
	Columns Columns
	// Times are the timestamps to delete. Nil means all up to the store's clock,
	// so that cells dated in the future stay.
	Times *column.Span
}

// Mutation is a list of changes to one row, applied in order and all at once.
// It refers to its arguments until it is applied.
type Mutation struct {
	Row     []byte
	Changes []Change
	// Visibility, unless empty, is an expression as [visibility.Parse] reads it.
	// Puts store it with their cells. Deletes remove only cells that have the same
	// one, or none if it is empty, whatever the Authorizations.
	Visibility string
	// Authorizations are those with which checks, increments and appends read.
	Authorizations visibility.Authorizations
	// MaxRepeated, if positive, is a lower limit in place of [MaxRepeated].
	MaxRepeated int
}

// Op is what a Change does.
type Op uint8

// The operations. Each is described at the Mutation method of its name.
const (
	OpPut Op = iota
	OpDelete
	OpDeleteNewest
	OpIncrement
	OpAppend
)

// Change is one step of a Mutation. OpDelete uses only the Deletion, and the
// others only the fields before it.
type Change struct {
	Op               Op
	Family           string
	Qualifier, Value []byte
	// Timestamp is a put's own, if it has one.
	Timestamp *int64
	By        int64
	Deletion
}

func (c *Change) family() string {
	if c.Op == OpDelete {
		return c.Columns.Family
	}
	return c.Family
}

// reads is true of a delete that can spare versions older than those it removes,
// since that has to find which are live.
func (c *Change) reads() bool {
	return c.Op > OpDelete || c.Op == OpDelete && c.Times != nil && c.Times.From != math.MinInt64
}

// stamp is a timestamp, or asks for the store's.
type stamp struct {
	time    int64
	byClock bool
}

var clockStamp = stamp{byClock: true}

// NewMutation starts a mutation of row.
func NewMutation(row []byte) *Mutation { return &Mutation{Row: row} }

// Reads reports whether the mutation has to read its row, as do all but puts and
// deletes with no lower time bound. It then holds the row alone while it commits.
func (m *Mutation) Reads() bool {
	return slices.ContainsFunc(m.Changes, func(c Change) bool { return c.reads() })
}

// Put writes a cell stamped by the store's clock or, in a column of a packed
// shape, with the timestamp that its place implies.
func (m *Mutation) Put(family string, qualifier, value []byte) *Mutation {
	return m.add(Change{Family: family, Qualifier: qualifier, Value: value})
}

// PutAt writes a cell with the given timestamp.
func (m *Mutation) PutAt(family string, qualifier []byte, timestamp int64, value []byte) *Mutation {
	return m.add(Change{Family: family, Qualifier: qualifier, Value: value, Timestamp: &timestamp})
}

// Increment adds to a counter: an eight-byte big-endian signed integer, zero when
// absent. The new cell is never older than the one that it replaces.
//
// With no Visibility, it continues the newest cell that the Authorizations admit
// to, and keeps that cell's expression. With one, which they must satisfy, it
// continues the newest cell that has it, or else the newest unlabelled one.
func (m *Mutation) Increment(family string, qualifier []byte, by int64) *Mutation {
	return m.add(Change{Op: OpIncrement, Family: family, Qualifier: qualifier, By: by})
}

// Append adds bytes to the end of a column's newest value, empty when absent. The
// old cell is chosen, and the new one stamped and labelled, as for Increment.
func (m *Mutation) Append(family string, qualifier, suffix []byte) *Mutation {
	return m.add(Change{Op: OpAppend, Family: family, Qualifier: qualifier, Value: suffix})
}

// Delete removes the cells that d names. Cells written later are not affected,
// whatever their timestamps.
func (m *Mutation) Delete(d Deletion) *Mutation { return m.add(Change{Op: OpDelete, Deletion: d}) }

// DeleteRow removes the row's cells up to the store's clock.
func (m *Mutation) DeleteRow() *Mutation { return m.Delete(Deletion{}) }

// DeleteFamily removes a family's cells up to the store's clock.
func (m *Mutation) DeleteFamily(family string) *Mutation {
	return m.Delete(Deletion{Columns: Columns{Family: family}})
}

// DeleteColumn removes a column's versions up to the store's clock.
func (m *Mutation) DeleteColumn(family string, qualifier []byte) *Mutation {
	return m.Delete(Deletion{Columns: Column(family, qualifier)})
}

// DeleteVersion removes one version of a column.
func (m *Mutation) DeleteVersion(family string, qualifier []byte, timestamp int64) *Mutation {
	return m.Delete(Deletion{Column(family, qualifier), &column.Span{From: timestamp, To: timestamp}})
}

// DeleteNewest removes a column's newest version with the mutation's Visibility, if
// it has one.
func (m *Mutation) DeleteNewest(family string, qualifier []byte) *Mutation {
	return m.add(Change{Op: OpDeleteNewest, Family: family, Qualifier: qualifier})
}

func (m *Mutation) add(c Change) *Mutation {
	m.Changes = append(m.Changes, c)
	return m
}

func (c *Change) deletesAllFamilies() bool { return c.Op == OpDelete && c.Columns.Family == "" }
