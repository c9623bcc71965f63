package rest

import (
	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

func (g *Gateway) write(r *request) error {
	rows, err := r.sentRows()
	if err != nil {
		return err
	}
	if r.rc.QueryArgs().Has("check") {
		return g.writeAtomically(r, rows)
	}
	mutations := make([]*colstore.Mutation, len(rows))
	for i, row := range rows {
		if mutations[i], err = mutationOf(row, addPut); err != nil {
			return err
		}
	}
	return g.svc.Mutate(r.ctx, r.table, mutations...)
}

// sentRows reads the body, and fills its gaps from the path. Every row then has a
// key and a cell, and every cell a column.
func (r *request) sentRows() ([]sentRow, error) {
	rows, err := r.bodyRows()
	switch {
	case err != nil:
		return nil, err
	case len(rows) == 0:
		return nil, malformed("the CellSet has no Row")
	case len(r.times) > 1:
		return nil, malformed("a write takes one timestamp, not a range")
	}
	for i := range rows {
		row := &rows[i]
		if row.key == nil && r.form == oneRow {
			row.key = r.row
		}
		switch {
		case len(row.key) == 0:
			return nil, malformed("row %d has no key: in a path, write a comma as %%2C and a last asterisk as %%2A", i+1)
		case len(row.cells) == 0:
			return nil, malformed("the row %.40q has no Cell", row.key)
		}
		for j := range row.cells {
			cell := &row.cells[j]
			if cell.column == nil && j < len(r.columns) {
				cell.column = r.columns[j]
			}
			if len(cell.column) == 0 || cell.column[0] == ':' {
				return nil, malformed("cell %d of the row %.40q names no column family", j+1, row.key)
			}
			if cell.timestamp == latest && len(r.times) == 1 {
				cell.timestamp = r.times[0]
			}
		}
	}
	return rows, nil
}

func (r *request) bodyRows() ([]sentRow, error) {
	if r.contentType() == rawType {
		return r.rawRow()
	}
	body, err := r.jsonBody(maxCellsBody, jsonType+" or "+rawType)
	if err != nil {
		return nil, err
	}
	return readCellSet(body)
}

func (r *request) rawRow() (_ []sentRow, err error) {
	header := &r.rc.Request.Header
	cell := sentCell{column: header.Peek(columnHeader), timestamp: latest}
	if cell.column == nil && len(r.columns) > 1 {
		return nil, malformed("%s holds one value: name one column, and write a comma in it as %%2C", rawType)
	}
	if text := header.Peek(timestampHeader); text != nil {
		if cell.timestamp, err = parseTimestamp(text); err != nil {
			return nil, err
		}
	}
	if cell.value, err = httpkit.Body(r.rc, nil, maxCellsBody); cell.value == nil {
		cell.value = []byte{} // an empty body is a value too
	}
	return []sentRow{{header.Peek(rowHeader), []sentCell{cell}}}, err
}

// change adds what a cell stands for to a mutation.
type change func(*colstore.Mutation, sentCell) error

func mutationOf(row sentRow, add change) (*colstore.Mutation, error) {
	m := &colstore.Mutation{Row: row.key, Changes: make([]colstore.Change, 0, len(row.cells))}
	for _, cell := range row.cells {
		if err := add(m, cell); err != nil {
			return nil, err
		}
	}
	return m, nil
}

func (c sentCell) oneColumn() (family string, qualifier []byte, err error) {
	family, qualifier, isOne := service.CutColumn(c.column)
	if !isOne {
		err = malformed("the column %.40q has no colon: write family:qualifier", c.column)
	}
	return family, qualifier, err
}

// target is the column of a cell that must have a value.
func (c sentCell) target() (family string, qualifier []byte, err error) {
	if c.value == nil {
		return "", nil, malformed(`the cell of %.40q has no value "$"`, c.column)
	}
	return c.oneColumn()
}

func addPut(m *colstore.Mutation, c sentCell) error {
	family, qualifier, err := c.target()
	if c.timestamp == latest {
		m.Put(family, qualifier, c.value)
	} else {
		m.PutAt(family, qualifier, c.timestamp, c.value)
	}
	return err
}

func (g *Gateway) delete(r *request) (err error) {
	var deletion colstore.Deletion
	switch forced := r.flag("force", false); {
	case r.badParameter != nil:
		return r.badParameter
	case r.form != oneRow:
		return malformed("DELETE takes one row: write a comma as %%2C and a last asterisk as %%2A")
	case len(r.times) == 1:
		deletion.Times = timesUpTo(r.times[0])
	case len(r.times) == 2 && !forced:
		return malformed("HBase would ignore this time range and delete more: add ?force=true to delete just the range")
	case len(r.times) == 2:
		if deletion.Times, err = timeRange(r.times[0], r.times[1]); err != nil {
			return err
		}
	}
	m := colstore.NewMutation(r.row)
	for _, deletion.Columns = range parseColumns(r.columns) {
		if deletion.Columns.Family == "" { // which the store would take for every family
			return malformed("a column to delete names no column family")
		}
		m.Delete(deletion)
	}
	if len(r.columns) == 0 {
		m.Delete(deletion)
	}
	return g.svc.Mutate(r.ctx, r.table, m)
}
