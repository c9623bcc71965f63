package lease

import (
	"cmp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// Cursor reads a scan, and can leave a cell for the next request.
type Cursor struct {
	cells service.Scanner
	held  bool // the current cell has yet to be taken
}

// Peek returns the next cell, until it is taken. At the end it returns ErrExhausted.
func (c *Cursor) Peek() (*colstore.Cell, error) {
	if c.held { // since when the reader may have lost its right to it
		return c.cells.Cell(), c.cells.Err()
	}
	if c.held = c.cells.Next(); c.held {
		return c.cells.Cell(), nil
	}
	return nil, cmp.Or(c.cells.Err(), ErrExhausted)
}

// Take passes the cell that Peek returned.
func (c *Cursor) Take() { c.held = false }
