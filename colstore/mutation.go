package colstore

import (
	"math"

	"github.com/halitedb/halite/colstore/column"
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

// fromTheMiddle reports whether d can spare versions older than those it deletes.
func (d *Deletion) fromTheMiddle() bool { return d.Times != nil && d.Times.From != math.MinInt64 }

// Mutation is a list of changes to one row, applied in order and all at once.
// It refers to its arguments until it is applied.
type Mutation struct {
	row     []byte
	changes []change
}

// change is a deletion or else a put.
type change struct {
	deletion         *Deletion
	family           string
	qualifier, value []byte
	stamp            stamp
}

// stamp is a timestamp, or the later of the store's clock and a floor.
type stamp struct {
	time    int64
	byClock bool
}

var clockStamp = stamp{math.MinInt64, true}

// NewMutation starts a mutation of row.
func NewMutation(row []byte) *Mutation { return &Mutation{row: row} }

// Put writes a cell stamped by the store's clock or, in a column of a packed
// shape, with the timestamp that its place implies.
func (m *Mutation) Put(family string, qualifier, value []byte) *Mutation {
	return m.add(change{family: family, qualifier: qualifier, value: value, stamp: clockStamp})
}

// PutAt writes a cell with the given timestamp.
func (m *Mutation) PutAt(family string, qualifier []byte, timestamp int64, value []byte) *Mutation {
	return m.add(change{family: family, qualifier: qualifier, value: value, stamp: stamp{time: timestamp}})
}

// Delete removes the cells that d names. Cells written later are not affected,
// whatever their timestamps.
func (m *Mutation) Delete(d Deletion) *Mutation { return m.add(change{deletion: &d}) }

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

func (m *Mutation) add(c change) *Mutation {
	m.changes = append(m.changes, c)
	return m
}
