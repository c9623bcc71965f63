package rest

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"math"
	"strconv"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

// chunkSize is how much of an answer is gathered before any is sent. Within it an
// error still gets its proper status.
const chunkSize = 64 << 10

// cellSetWriter renders cells as a CellSet.
type cellSetWriter struct {
	text        []byte // may be emptied between cells
	row, column []byte
	rows, cells int
}

var writers = sync.Pool{New: func() any { return new(cellSetWriter) }}

func newCellSetWriter() *cellSetWriter {
	w := writers.Get().(*cellSetWriter)
	w.text, w.rows, w.cells = append(w.text[:0], `{"Row":[`...), 0, 0
	return w
}

func (w *cellSetWriter) release() { writers.Put(w) }

func (w *cellSetWriter) startsRow(c *colstore.Cell) bool {
	return w.rows == 0 || !bytes.Equal(c.Row, w.row)
}

func (w *cellSetWriter) add(c *colstore.Cell) {
	text := w.text
	if w.startsRow(c) {
		if w.rows > 0 {
			text = append(text, `]},`...)
		}
		text = base64.StdEncoding.AppendEncode(append(text, `{"key":"`...), c.Row)
		text = append(text, `","Cell":[`...)
		w.row, w.rows = append(w.row[:0], c.Row...), w.rows+1
	} else {
		text = append(text, ',')
	}
	w.column = appendColumn(w.column[:0], c)
	text = base64.StdEncoding.AppendEncode(append(text, `{"column":"`...), w.column)
	text = strconv.AppendInt(append(text, `","timestamp":`...), c.Timestamp, 10)
	text = base64.StdEncoding.AppendEncode(append(text, `,"$":"`...), c.Value)
	w.text, w.cells = append(text, `"}`...), w.cells+1
}

func appendColumn(dst []byte, c *colstore.Cell) []byte {
	return append(append(append(dst, c.Family...), ':'), c.Qualifier...)
}

// finish closes the CellSet, and returns what is left of its text.
func (w *cellSetWriter) finish() []byte {
	if w.rows > 0 {
		w.text = append(w.text, `]}`...)
	}
	w.text = append(w.text, `]}`...)
	return w.text
}

// fill adds cells until the text is a chunk long, and reports whether more may follow.
func (w *cellSetWriter) fill(cells service.Scanner) bool {
	for len(w.text) < chunkSize {
		if !cells.Next() {
			return false
		}
		w.add(cells.Cell())
	}
	return true
}

func (r *request) respondWritten(w *cellSetWriter) {
	r.rc.SetContentType(jsonType)
	r.rc.SetBody(w.finish())
}

// respondCells answers with all that cells yields, or with ifNone, and closes it.
func (r *request) respondCells(cells service.Scanner, ifNone error) error {
	w := newCellSetWriter()
	if w.fill(cells) {
		r.streamCells(w, cells)
		return nil
	}
	defer w.release()
	defer cells.Close()
	switch {
	case cells.Err() != nil:
		return cells.Err()
	case w.cells == 0 && ifNone != nil:
		return ifNone
	}
	r.respondWritten(w)
	return nil
}

func (r *request) streamCells(w *cellSetWriter, cells service.Scanner) {
	ctx, release := r.ctx, r.detach()
	httpkit.Respond(r.rc, jsonType, math.MaxInt, func(out *bufio.Writer) error {
		defer release()
		defer w.release()
		defer cells.Close()
		for more := true; more; more = w.fill(cells) {
			if _, err := out.Write(w.text); err != nil {
				return err
			}
			w.text = w.text[:0]
		}
		switch {
		case ctx.Err() != nil:
			return httpkit.ErrDisconnected
		case cells.Err() != nil:
			return cells.Err()
		}
		_, err := out.Write(w.finish())
		return err
	})
}

// respondRaw answers with a cell's bare value.
func (r *request) respondRaw(c *colstore.Cell) {
	r.rc.SetContentType(rawType)
	r.rc.Response.Header.Set(timestampHeader, strconv.FormatInt(c.Timestamp, 10))
	r.rc.SetBody(c.Value)
}
