package thrift

import (
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/lease"
)

const (
	// maxReplySize bounds the weight of a reply's cells. A reply is built in memory,
	// since Thrift sends a list's length before its elements.
	maxReplySize = 256 << 20
	// rowsPerGet is how many rows are read between two checks of that bound.
	rowsPerGet = 32
)

var errReplyTooLarge = fmt.Errorf("the reply would exceed %d MiB: ask for fewer rows or columns, or scan with a batchSize", maxReplySize>>20)

// weight is about the memory that a cell takes.
func weight(c *colstore.Cell) int { return 100 + len(c.Family) + len(c.Qualifier) + len(c.Value) }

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

// get returns those of the rows that have cells.
func (c *connection) get(table string, read service.Read, keys ...[]byte) (rows [][]colstore.Cell, _ error) {
	size := 0
	for chunk := range slices.Chunk(keys, rowsPerGet) {
		found, err := c.service.Get(c.ctx, table, read, chunk...)
		if err != nil {
			return nil, err
		}
		for _, cells := range found {
			if len(cells) > 0 {
				rows, size = append(rows, cells), size+len(cells[0].Row)
			}
			for i := range cells {
				size += weight(&cells[i])
			}
		}
		if size > maxReplySize {
			return nil, errReplyTooLarge
		}
	}
	return rows, nil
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
		rows, err := s.next(cells, int(a.count))
		value = rowList(rows, s.sorted)
		return err
	})
	return value, scannerError(a.scanner, err)
}

func (c *connection) scanClose(a *arguments) (result, error) {
	return nil, scannerError(a.scanner, c.scanners.Remove(c.ctx, a.scanner))
}
