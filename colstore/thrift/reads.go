package thrift

import (
	"errors"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/lease"
	"github.com/halitedb/halite/httpkit"
)

// read says what to return of each row. The timestamp of a read is exclusive.
func (a *arguments) read() service.Read {
	read := service.Read{Filter: a.filter, Selection: colstore.Selection{Reversed: a.reversed, Uncached: !a.cache}}
	read.Authorizations.Labels = a.attributes.texts
	for _, text := range a.columns {
		read.Columns = append(read.Columns, service.ParseColumns(text))
	}
	if a.timestamp != nil {
		read.Times = &column.Span{From: 0, To: *a.timestamp - 1}
	}
	return read
}

// withinBudget returns the service for a call whose reply holds cells.
func (c *connection) withinBudget() service.Service {
	return service.Within(c.service, c.transport.memory.ofReply())
}

// get returns those of the rows that have cells.
func (c *connection) get(table string, read service.Read, keys ...[]byte) ([][]colstore.Cell, error) {
	rows, err := c.withinBudget().Get(c.ctx, table, read, keys...)
	return slices.DeleteFunc(rows, func(cells []colstore.Cell) bool { return len(cells) == 0 }), advise(err)
}

// advise adds the remedy to the refusal of a reply. Replies are built whole, since
// Thrift sends a list's length before its elements.
func advise(err error) error {
	if errors.Is(err, httpkit.ErrAnswerTooLarge) {
		return fmt.Errorf("%w: ask for fewer rows or columns, or scan with a batchSize", err)
	}
	return err
}

func (c *connection) getCells(a *arguments) (result, error) {
	a.columns = [][]byte{a.column}
	read := a.read()
	read.Versions = int(a.count)
	rows, err := c.get(a.table, read, a.row)
	if len(rows) == 0 {
		return cellList(nil), err
	}
	return cellList(rows[0]), nil
}

func (c *connection) getRow(a *arguments) (result, error) {
	a.rows = [][]byte{a.row}
	return c.getRows(a)
}

func (c *connection) getRows(a *arguments) (result, error) {
	rows, err := c.get(a.table, a.read(), a.rows...)
	return rowList(rows, false), err
}

func (c *connection) scanRange(a *arguments) (result, error) {
	return c.scan(a, service.Between(a.row, a.stopRow, a.reversed))
}

func (c *connection) scanPrefix(a *arguments) (result, error) {
	return c.scan(a, colstore.Prefix(a.row))
}

func (c *connection) scan(a *arguments, keys colstore.KeyRange) (result, error) {
	scan := service.Scan{Read: a.read(), Ranges: []colstore.KeyRange{keys}}
	id, err := c.scanners.Open(c.ctx, c.service, a.table, scan, paging{int(a.batch), a.sorted}, newScannerID)
	return func(e *encoder) { e.i32Field(returned, id) }, err
}

func (c *connection) scanNext(a *arguments) (result, error) {
	value := rowList(nil, false)
	err := c.scanners.Use(c.ctx, a.scanner, func(cells *lease.Cursor, s paging) error {
		rows, err := s.next(c.ctx, c.transport.memory.ofReply(), cells, int(a.count))
		value = rowList(rows, s.sorted)
		return advise(err)
	})
	return value, scannerError(a.scanner, err)
}

func (c *connection) scanClose(a *arguments) (result, error) {
	return nil, scannerError(a.scanner, c.scanners.Remove(c.ctx, a.scanner))
}
