package csvcells

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"fmt"
	"io"
	"maps"
	"slices"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/internal/cli/internal/render"
)

// maxColumns is as many as a spreadsheet has beside the row key.
const maxColumns = 16_383

type columnName struct{ family, qualifier string }

// A Writer writes a line for each row. It has to see all cells twice: with Plan
// for the header, and then with Write.
type Writer struct {
	// Altered counts the cells that were escaped, or kept from being formulas.
	Altered int64

	out    *csv.Writer
	places map[columnName]int
	row    []byte
	line   []string // nil until the header is written
}

// NewWriter returns a Writer that must be closed.
func NewWriter(dst io.Writer, separator byte) *Writer {
	w := &Writer{out: csv.NewWriter(dst), places: map[columnName]int{}}
	w.out.Comma = rune(separator)
	return w
}

// Plan makes room for the column of c.
func (w *Writer) Plan(c *colstore.Cell) error {
	if _, known := w.places[columnName{c.Family, string(c.Qualifier)}]; !known {
		w.places[columnName{c.Family, string(c.Qualifier)}] = 0
	}
	if len(w.places) > maxColumns {
		return fmt.Errorf("the rows have more than %d columns, which no spreadsheet holds; choose some with --column, or use --format halite", maxColumns)
	}
	return nil
}

// Write takes the cells of a scan, one version of each column.
func (w *Writer) Write(c *colstore.Cell) error {
	if !bytes.Equal(c.Row, w.row) {
		if err := w.endLine(); err != nil {
			return err
		}
		w.row, w.line[0] = append(w.row[:0], c.Row...), w.text(c.Row)
	}
	place, planned := w.places[columnName{c.Family, string(c.Qualifier)}]
	if !planned {
		return fmt.Errorf("the column %q was first written during the export; run it again, or choose columns with --column", c.Family+":"+string(c.Qualifier))
	}
	w.line[place] = w.text(c.Value)
	return nil
}

// Close writes the last line.
func (w *Writer) Close() error {
	err := w.endLine()
	w.out.Flush()
	return cmp.Or(err, w.out.Error())
}

// endLine writes the row that is being filled or, before the first, the header.
func (w *Writer) endLine() error {
	if w.line == nil {
		w.line = []string{rowKey}
		for _, name := range slices.SortedFunc(maps.Keys(w.places), func(a, b columnName) int {
			return cmp.Or(cmp.Compare(a.family, b.family), cmp.Compare(a.qualifier, b.qualifier))
		}) {
			w.places[name] = len(w.line)
			w.line = append(w.line, w.text([]byte(name.family+":"+name.qualifier)))
		}
	}
	defer clear(w.line)
	return w.out.Write(w.line)
}

// text spells the bytes that are not text as HBase's shell does.
func (w *Writer) text(value []byte) string {
	escaped := make([]byte, 0, 64)
	for rest := value; len(rest) > 0; {
		r, size := utf8.DecodeRune(rest)
		if r == utf8.RuneError && size == 1 || unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' {
			escaped, size = fmt.Appendf(escaped, `\x%02X`, rest[0]), 1
		} else {
			escaped = append(escaped, rest[:size]...)
		}
		rest = rest[size:]
	}
	text := render.CellText(string(escaped))
	if len(text) != len(value) {
		w.Altered++
	}
	return text
}
