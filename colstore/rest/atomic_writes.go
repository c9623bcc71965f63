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

func (g *Gateway) writeAtomically(r *request, rows []sentRow) error {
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
	memory := httpkit.AnswerOf(r.rc)
	defer func() { memory.Send(r.rc.Conn(), len(r.rc.Response.Body())) }()
	result, err := service.Within(g.svc, memory).Apply(r.ctx, r.table, nil, m)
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
