package thrift

import (
	"bytes"
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service/lease"
	"github.com/halitedb/halite/httpkit"
)

const (
	scannerIdleLimit = 10 * time.Minute
	// maxScans bounds the scanners that have not reached their end, each of which
	// holds on to files and memory.
	maxScans = 1024
	// fullPage is the size at which a page takes no further row, if there is memory for twice that.
	fullPage = 64 << 20
)

type scanners = lease.Registry[int32, paging]

func newScanners() *scanners { return lease.NewRegistry[int32, paging](maxScans, scannerIdleLimit) }

// newScannerID is random, so that an id from before a restart is unknown.
func newScannerID() int32 { return 1 + rand.Int32N(math.MaxInt32) }

// scannerError words the registry's errors as Thrift's clients expect: the end of a
// scan is none, and a lost id is an illegal argument.
func scannerError(id int32, err error) error {
	switch {
	case errors.Is(err, lease.ErrExhausted):
		return nil
	case errors.Is(err, lease.ErrUnknown), errors.Is(err, lease.ErrExpired):
		return invalid("no scanner has the id %d: it was closed, or was idle for %v", id, scannerIdleLimit)
	}
	return err
}

// paging says how to cut a scan's cells into pages of rows.
type paging struct {
	batch  int // if positive, the most cells in one piece of a row
	sorted bool
}

// next returns up to count rows. The last of them come with lease.ErrExhausted.
func (s paging) next(ctx context.Context, memory *httpkit.Answer, cells *lease.Cursor, count int) ([][]colstore.Cell, error) {
	var p page
	for {
		cell, err := cells.Peek()
		if err != nil {
			return p.rows, err
		}
		if n := len(p.rows); n == 0 || len(p.rows[n-1]) == s.batch || !bytes.Equal(p.rows[n-1][0].Row, cell.Row) {
			if n == count || p.size >= min(fullPage, memory.Limit()/2) {
				return p.rows, nil
			}
			p.startRow(cell.Row)
		}
		for p.size+cell.Size() > memory.Room() {
			if err := memory.Grow(ctx); err != nil {
				return nil, err
			}
		}
		p.add(cell)
		cells.Take()
	}
}

// page holds copies of cells. Rows share a few large arrays, to spare allocations.
type page struct {
	rows [][]colstore.Cell
	size int

	key   []byte          // of the last row
	cells []colstore.Cell // ends with the last row
	bytes []byte
}

func (p *page) startRow(key []byte) {
	p.key, p.rows, p.size = p.keep(key), append(p.rows, nil), p.size+len(key)
}

func (p *page) add(c *colstore.Cell) {
	last := &p.rows[len(p.rows)-1]
	if len(p.cells) == cap(p.cells) { // only the last row moves to the next array
		p.cells = append(make([]colstore.Cell, 0, 2*len(*last)+min(4*len(p.rows), 512)), *last...)
	}
	p.cells = append(p.cells, colstore.Cell{
		Row: p.key, Family: c.Family, Qualifier: p.keep(c.Qualifier), Timestamp: c.Timestamp, Value: p.keep(c.Value),
	})
	*last = p.cells[len(p.cells)-len(*last)-1:]
	p.size += c.Size()
}

func (p *page) keep(b []byte) []byte {
	if len(b) > cap(p.bytes)-len(p.bytes) {
		p.bytes = make([]byte, 0, len(b)+min(p.size, 64<<10))
	}
	p.bytes = append(p.bytes, b...)
	return p.bytes[len(p.bytes)-len(b):]
}
