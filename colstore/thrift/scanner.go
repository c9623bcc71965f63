package thrift

import (
	"bytes"
	"errors"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// fullPage is the weight of cells at which a page takes no further row.
const fullPage = 64 << 20

// scanner cuts a scan's cells into pages of rows.
type scanner struct {
	cells  service.Scanner // nil once the scan has ended
	batch  int             // if positive, the most cells in one piece of a row
	sorted bool
	// pending means that the scan stands on a cell that the last page had no room for.
	pending bool
	err     error
}

// next returns up to count rows, and none only at the end. A failure is final,
// so that a client that tries again cannot miss rows.
func (s *scanner) next(count int) ([][]colstore.Cell, error) {
	defer func() {
		if cause := recover(); cause != nil {
			s.end(errors.New("the scan failed; the server's log has the cause"))
			panic(cause)
		}
	}()
	var p page
	for s.cells != nil {
		if !s.pending && !s.cells.Next() {
			s.end(s.cells.Err())
			break
		}
		cell := s.cells.Cell()
		if n := len(p.rows); n == 0 || len(p.rows[n-1]) == s.batch || !bytes.Equal(p.rows[n-1][0].Row, cell.Row) {
			if s.pending = n == count || p.weight >= fullPage; s.pending {
				break
			}
			p.startRow(cell.Row)
		}
		if p.add(cell); p.weight > maxReplySize {
			s.end(errReplyTooLarge)
		}
	}
	return p.rows, s.err
}

// end releases the scan's files.
func (s *scanner) end(err error) {
	if cells := s.cells; cells != nil {
		s.cells, s.err = nil, err
		cells.Close()
	}
}

// page holds copies of cells. Rows share a few large arrays, to spare allocations.
type page struct {
	rows   [][]colstore.Cell
	weight int

	key   []byte          // of the last row
	cells []colstore.Cell // ends with the last row
	bytes []byte
}

func (p *page) startRow(key []byte) {
	p.key, p.rows, p.weight = p.keep(key), append(p.rows, nil), p.weight+len(key)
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
	p.weight += weight(c)
}

func (p *page) keep(b []byte) []byte {
	if len(b) > cap(p.bytes)-len(p.bytes) {
		p.bytes = make([]byte, 0, len(b)+min(p.weight, 64<<10))
	}
	p.bytes = append(p.bytes, b...)
	return p.bytes[len(p.bytes)-len(b):]
}
