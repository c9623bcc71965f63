package filter

import (
	"bytes"
	"context"

	"github.com/halitedb/halite/colstore"
)

// cellsBetweenChecks is how often a scan asks whether its context has ended.
const cellsBetweenChecks = 256

// cell is a cell as nodes see it.
type cell struct {
	colstore.Cell
	// column numbers the columns of the scan from 1.
	column int64
	// selected is false if the cell was read only to be tested.
	selected bool
	form     valueForm
}

// row reads the present row of a scan. What was read ahead can be read again.
type row struct {
	ctx      context.Context
	source   *colstore.Scanner
	selected columnSet // nil if all that the source yields is
	key      []byte
	err      error

	tape    tape
	holding bool // cells from the source go on the tape
	cell    cell

	place     place
	steps     int
	column    int64
	family    string // of that column, or empty before a row's first
	qualifier []byte
}

// place is where the source stands.
type place uint8

const (
	atTakenCell place = iota
	atFirstCell
	atNextRow
	atEnd
)

// advance moves to the next row, passing over what is left of this one.
func (r *row) advance() bool {
	if r.place == atEnd || r.place != atNextRow && !r.moved(r.source.NextRow()) {
		return false
	}
	r.key, r.place, r.family = append(r.key[:0], r.source.Cell().Row...), atFirstCell, ""
	r.tape.clear()
	return true
}

// moved takes the outcome of a step of the source, and reports whether to go on.
func (r *row) moved(ok bool) bool {
	if !ok {
		r.err = r.source.Err()
	} else if r.steps%cellsBetweenChecks == 0 {
		r.err = r.ctx.Err()
	}
	if r.steps++; !ok || r.err != nil {
		r.place = atEnd
	}
	return r.place != atEnd
}

// rewind goes back to the row's first cell. Unless hold is set, it is the last time.
func (r *row) rewind(hold bool) {
	r.holding = hold
	r.tape.rewind()
}

// next returns the row's next cell, valid until the next call, or else nil.
func (r *row) next() *cell {
	if r.err != nil {
		return nil
	}
	found, err := r.tape.read(&r.cell)
	if !found && err == nil {
		if found = r.take(); found && r.holding {
			err = r.tape.write(&r.cell)
		}
	}
	if err != nil {
		r.err, r.place = err, atEnd
	}
	if !found || err != nil {
		return nil
	}
	r.cell.Row, r.cell.form = r.key, wholeValue
	return &r.cell
}

func (r *row) nextSelected() *cell {
	for {
		if c := r.next(); c == nil || c.selected {
			return c
		}
	}
}

// take gets the next cell from the source, if that is still of this row.
func (r *row) take() bool {
	if r.place > atFirstCell || r.place == atTakenCell && !r.moved(r.source.Next()) {
		return false
	}
	c := r.source.Cell()
	if !bytes.Equal(c.Row, r.key) {
		r.place = atNextRow
		return false
	}
	if c.Family != r.family || !bytes.Equal(c.Qualifier, r.qualifier) {
		r.column, r.family, r.qualifier = r.column+1, c.Family, append(r.qualifier[:0], c.Qualifier...)
	}
	r.place, r.cell.Cell, r.cell.column = atTakenCell, *c, r.column
	r.cell.selected = r.selected == nil || r.selected[c.Family].contains(c.Qualifier)
	return true
}
