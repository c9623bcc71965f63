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
	// pagePatience is how long a page waits for memory before it is sent with fewer rows.
	pagePatience = time.Second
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
			if n == count || n > 0 && !p.takesRow(ctx, memory) {
				return p.rows, nil
			}
			p.startRow(cell.Row)
		}
		if need := p.size + cell.Size(); need > memory.Room() {
			if err := makeRoom(ctx, memory, need); err != nil {
				return nil, err
			}
		}
		p.add(cell)
		cells.Take()
	}
}

var errNoMemory = errors.New("the server is too busy to find memory for so wide a row; scan again from the last row")

// makeRoom is for the middle of a row, where a page cannot end.
func makeRoom(ctx context.Context, memory *httpkit.Answer, need int) (err error) {
	for err == nil && need > memory.Room() {
		err = memory.Extend(ctx, 2*need, httpkit.MaxWait)
	}
	if errors.Is(err, httpkit.ErrBusy) {
		return errNoMemory
	}
	return err
}

// takesRow finds room ahead of need, since only now can the page end without loss. A page
// is full at a quarter of the largest reply, which leaves the rest for its last row.
func (p *page) takesRow(ctx context.Context, memory *httpkit.Answer) bool {
	p.widest = max(p.widest, p.size-p.rowStart)
	need := min(p.size+2*p.widest, memory.Limit())
	return p.size < memory.Limit()/4 && (need <= memory.Room() || memory.Extend(ctx, need*3/2, pagePatience) == nil)
}

// page holds copies of cells. Rows share a few large arrays, to spare allocations.
type page struct {
	rows     [][]colstore.Cell
	size     int
	rowStart int // the size before the last row
	widest   int // the size of the largest finished row

	key   []byte          // of the last row
	cells []colstore.Cell // ends with the last row
	bytes []byte
}

func (p *page) startRow(key []byte) {
	p.rowStart = p.size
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
