package rest

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

// rowWrites are the values of the parameter check. Each works on one row.
var rowWrites = map[string]func(*Gateway, *request, sentRow) error{
	"put":       (*Gateway).checkAndPut,
	"delete":    (*Gateway).checkAndDelete,
	"append":    func(g *Gateway, r *request, row sentRow) error { return g.readAndWrite(r, row, addAppend) },
	"increment": func(g *Gateway, r *request, row sentRow) error { return g.readAndWrite(r, row, addIncrement) },
}

func (g *Gateway) write(r *request) error {
	rows, err := r.sentRows()
	if err != nil {
		return err
	}
	if r.rc.QueryArgs().Has("check") {
		check := r.parameter("check")
		write := rowWrites[string(bytes.ToLower(check))]
		switch {
		case write == nil:
			return malformed("check is %.40q: use put, delete, append or increment", check)
		case len(rows) != 1:
			return malformed("check=%s takes one Row, not %d", check, len(rows))
		}
		return write(g, r, rows[0])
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
	cell.value, err = httpkit.Body(r.rc, []byte{}, maxCellsBody)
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

func addAppend(m *colstore.Mutation, c sentCell) error {
	family, qualifier, err := c.target()
	m.Append(family, qualifier, c.value)
	return err
}

func addIncrement(m *colstore.Mutation, c sentCell) error {
	family, qualifier, err := c.target()
	if err != nil {
		return err
	}
	by, err := strconv.ParseInt(string(bytes.TrimSpace(c.value)), 10, 64)
	if err != nil {
		return malformed("cannot increment by %.40q: send a 64-bit integer as decimal text", c.value)
	}
	m.Increment(family, qualifier, by)
	return nil
}

// addDelete removes a family up to the cell's timestamp, or one version of a column.
func addDelete(m *colstore.Mutation, c sentCell) error {
	switch family, qualifier, isOne := service.CutColumn(c.column); {
	case !isOne:
		m.Delete(colstore.Deletion{Columns: colstore.Columns{Family: family}, Times: timesUpTo(c.timestamp)})
	case c.timestamp == latest:
		m.DeleteNewest(family, qualifier)
	default:
		m.DeleteVersion(family, qualifier, c.timestamp)
	}
	return nil
}

// cutTest takes the last cell off a row.
func cutTest(row sentRow) (sentRow, sentCell) {
	last := len(row.cells) - 1
	return sentRow{row.key, row.cells[:last]}, row.cells[last]
}

func (g *Gateway) checkAndPut(r *request, row sentRow) error {
	row, test := cutTest(row)
	if !slices.ContainsFunc(row.cells, func(c sentCell) bool { return bytes.Equal(c.column, test.column) }) {
		return malformed("the last cell is the test, and a cell before it must write its column, %.40q", test.column)
	}
	m, err := mutationOf(row, addPut)
	if err != nil {
		return err
	}
	return g.applyIf(r, test, m)
}

func (g *Gateway) checkAndDelete(r *request, row sentRow) error {
	row, test := cutTest(row)
	m, err := mutationOf(row, addDelete)
	if err != nil {
		return err
	}
	if len(row.cells) == 0 {
		m.Delete(colstore.Deletion{Columns: service.ParseColumns(test.column)})
	}
	return g.applyIf(r, test, m)
}

// applyIf applies m if test's column has test's value, or has none when test has none.
func (g *Gateway) applyIf(r *request, test sentCell, m *colstore.Mutation) error {
	family, qualifier, err := test.oneColumn()
	if err != nil {
		return err
	}
	check := &colstore.Check{Family: family, Qualifier: qualifier, Value: test.value}
	if test.value == nil {
		check.Is = colstore.Absent
	}
	result, err := g.svc.Apply(r.ctx, r.table, check, m)
	if err == nil && !result.Applied {
		r.rc.SetStatusCode(fasthttp.StatusNotModified)
	}
	return err
}

// readAndWrite appends or increments, and answers with the new cells if asked to.
func (g *Gateway) readAndWrite(r *request, row sentRow, add change) error {
	wantsCells := r.flag("rr", false)
	if r.badParameter != nil {
		return r.badParameter
	}
	if _, err := r.negotiate(jsonType); wantsCells && err != nil {
		return err
	}
	if slices.ContainsFunc(row.cells, func(c sentCell) bool { return c.timestamp != latest }) {
		return malformed("an append or increment takes no timestamp: the server stamps it")
	}
	m, err := mutationOf(row, add)
	if err != nil {
		return err
	}
	if !wantsCells { // and so needs no right to read
		return g.svc.Mutate(r.ctx, r.table, m)
	}
	result, err := g.svc.Apply(r.ctx, r.table, nil, m)
	if err != nil {
		return err
	}
	w := newCellSetWriter()
	defer w.release()
	for i := range result.Cells {
		w.add(&result.Cells[i])
	}
	r.respondWritten(w)
	return nil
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
