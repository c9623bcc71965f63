package thrift

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
)

// mutation is a put or a delete. Its fourth field, writeToWAL, is not read: false
// only permits a loss, and every write is logged.
type mutation struct {
	isDelete      bool
	column, value []byte
}

func (m *mutation) fields() fields { return fields{&m.isDelete, &m.column, &m.value} }

type batchMutation struct {
	row       []byte
	mutations []mutation
}

func (b *batchMutation) fields() fields { return fields{&b.row, &b.mutations} }

type increment struct {
	table       string
	row, column []byte
	amount      int64
}

func (i *increment) fields() fields { return fields{&i.table, &i.row, &i.column, &i.amount} }

// writeTime returns a write's timestamp, or nil for the store's clock.
func (a *arguments) writeTime() *int64 {
	if a.timestamp != nil && *a.timestamp == math.MaxInt64 {
		return nil
	}
	return a.timestamp
}

// deletion removes the versions up to and including a write's time.
func deletion(columns colstore.Columns, at *int64) colstore.Deletion {
	if at == nil {
		return colstore.Deletion{Columns: columns}
	}
	return colstore.Deletion{Columns: columns, Times: &column.Span{From: math.MinInt64, To: *at}}
}

// oneColumn cuts a column that has to have a qualifier, if only an empty one.
func oneColumn(text []byte) (family string, qualifier []byte, err error) {
	family, qualifier, isOne := service.CutColumn(text)
	if !isOne {
		err = invalid("%.64q is not a column: write family:qualifier", text)
	}
	return family, qualifier, err
}

// rowMutation makes one atomic mutation of a row's puts and deletes, in their order.
func rowMutation(row []byte, at *int64, steps ...mutation) (*colstore.Mutation, error) {
	m := &colstore.Mutation{Row: row, Changes: make([]colstore.Change, 0, len(steps))}
	for _, step := range steps {
		if step.isDelete {
			columns := service.ParseColumns(step.column)
			if columns.Family == "" { // which to the store means every family
				return nil, invalid("cannot delete %.64q: it names no family", step.column)
			}
			m.Delete(deletion(columns, at))
			continue
		}
		family, qualifier, err := oneColumn(step.column)
		if err != nil {
			return nil, err
		}
		m.Changes = append(m.Changes, colstore.Change{Op: colstore.OpPut, Family: family, Qualifier: qualifier, Value: step.value, Timestamp: at})
	}
	return m, nil
}

func (c *connection) mutateRows(a *arguments) (_ result, err error) {
	batches := slices.DeleteFunc(a.batches, func(b batchMutation) bool { return len(b.mutations) == 0 })
	mutations := make([]*colstore.Mutation, len(batches))
	for i, b := range batches {
		if mutations[i], err = rowMutation(b.row, a.writeTime(), b.mutations...); err != nil {
			return nil, err
		}
	}
	if err := a.attributes.label(mutations...); err != nil {
		return nil, err
	}
	return nil, c.service.Mutate(c.ctx, a.table, mutations...)
}

func (c *connection) mutateRow(a *arguments) (result, error) {
	a.batches = []batchMutation{{a.row, a.mutations}}
	return c.mutateRows(a)
}

func (c *connection) deleteColumn(a *arguments) (result, error) {
	a.mutations = []mutation{{isDelete: true, column: a.column}}
	return c.mutateRow(a)
}

func (c *connection) deleteRow(a *arguments) (result, error) {
	m := colstore.NewMutation(a.row).Delete(deletion(colstore.Columns{}, a.writeTime()))
	if err := a.attributes.label(m); err != nil {
		return nil, err
	}
	return nil, c.service.Mutate(c.ctx, a.table, m)
}

// checkAndPut tests for absence if the value is left out. An empty value is a value.
func (c *connection) checkAndPut(a *arguments) (result, error) {
	family, qualifier, err := oneColumn(a.column)
	if err != nil {
		return nil, err
	}
	check := colstore.Check{Family: family, Qualifier: qualifier, Is: colstore.Equal, Value: a.value}
	if a.value == nil {
		check.Is = colstore.Absent
	}
	m, err := rowMutation(a.row, nil, a.mutation)
	if err != nil {
		return nil, err
	}
	if err := a.attributes.label(m); err != nil {
		return nil, err
	}
	outcome, err := c.service.Apply(c.ctx, a.table, &check, m)
	return func(e *encoder) { e.boolField(returned, outcome.Applied) }, err
}

func (i increment) mutation() (*colstore.Mutation, error) {
	family, qualifier, err := oneColumn(i.column)
	return colstore.NewMutation(i.row).Increment(family, qualifier, i.amount), err
}

func (c *connection) atomicIncrement(a *arguments) (result, error) {
	m, err := increment{a.table, a.row, a.column, a.amount}.mutation()
	if err != nil {
		return nil, err
	}
	outcome, err := c.service.Apply(c.ctx, a.table, nil, m)
	return func(e *encoder) { e.i64Field(returned, int64(binary.BigEndian.Uint64(outcome.Cells[0].Value))) }, err
}

func (c *connection) increment(a *arguments) (result, error) {
	a.increments = []increment{{a.table, a.row, a.column, a.amount}}
	return c.incrementRows(a)
}

// incrementRows returns no value, and so needs no right to read.
func (c *connection) incrementRows(a *arguments) (result, error) {
	for _, i := range a.increments {
		m, err := i.mutation()
		if err == nil {
			err = c.service.Mutate(c.ctx, i.table, m)
		}
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (c *connection) append(a *arguments) (result, error) {
	if len(a.columns) != len(a.values) {
		return nil, invalid("cannot append %d values to %d columns", len(a.values), len(a.columns))
	}
	m := colstore.NewMutation(a.row)
	for i, text := range a.columns {
		family, qualifier, err := oneColumn(text)
		if err != nil {
			return nil, err
		}
		m.Append(family, qualifier, a.values[i])
	}
	outcome, err := c.withinBudget().Apply(c.ctx, a.table, nil, m)
	return cellList(outcome.Cells), err
}
