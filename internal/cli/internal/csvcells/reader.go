// Package csvcells turns CSV and TSV into the rows of a wide-column table, and back.
//
// Invariants:
//   - A value that is read is the text that the file holds: never a number or a date.
//   - A row is taken whole or not at all.
//   - No cell that is written is a formula to a spreadsheet.
package csvcells

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/visibility"
	"github.com/halitedb/halite/internal/textfile"
)

// Options say what a file cannot.
type Options struct {
	Families    []string // of the table
	Family      string   // of the columns that name none
	Key         string   // the heading of the row key
	Columns     []string // in place of a header
	SkipColumns []string
	Separator   byte
	Quotes      *bool
	HeaderLine  int
	ShortRows   bool
	KeepEmpty   bool
	Timestamp   *int64 // of the rows that have none
}

// A Reader reads the rows of one file.
type Reader struct {
	Options
	Sheet *textfile.Sheet
	// EmptyCells and EmptyRows count what stored nothing.
	EmptyCells, EmptyRows int64
	// PaddedKey is the line of the first row key with blanks around it, if any.
	PaddedKey int

	key, timestamp, visibility int // places; -1 for none
	columns                    []column
	unnamed                    []int
	buffer                     []byte
}

// NewReader reads as far as the first row.
func NewReader(lines *textfile.Lines, o Options) (*Reader, error) {
	sheet, err := textfile.OpenSheet(lines, textfile.SheetOptions{
		Separator: o.Separator, Quotes: o.Quotes, HeaderLine: o.HeaderLine, Width: len(o.Columns),
		ShortRows: o.ShortRows || len(o.Columns) > 0, IsHeader: o.isHeader,
	})
	switch {
	case errors.Is(err, textfile.ErrSeparator):
		return nil, fmt.Errorf("%w; name it with --separator", err)
	case errors.Is(err, textfile.ErrHeader):
		return nil, fmt.Errorf("%w; give --header-line, or --columns if there is none", err)
	case err != nil:
		return nil, err
	}
	r := &Reader{Options: o, Sheet: sheet, timestamp: -1, visibility: -1}
	if len(o.Columns) > 0 {
		return r, r.assign(o.Columns, nil)
	}
	names, sample := sheet.Header.Cells, sheet.Sample()
	err = r.assign(names, sample)
	if o.HeaderLine == 0 && !o.isHeader(names) {
		if value, found := r.findData(names, sample); found {
			return nil, fmt.Errorf("line %d looks like a row, since it holds %q; name the columns with --columns %s,FAMILY:A,..., or confirm the header with --header-line %[1]d",
				sheet.Header.Line, value, rowKey)
		}
	}
	return r, err
}

// UsedFamilies returns the families that the file writes to.
func (r *Reader) UsedFamilies() (names []string) {
	for _, c := range r.columns {
		if !slices.Contains(names, c.family) {
			names = append(names, c.family)
		}
	}
	return names
}

// Layout says how the header was understood.
func (r *Reader) Layout() string {
	if len(r.Columns) > 0 {
		return ""
	}
	names := make([]string, len(r.columns))
	for i, c := range r.columns {
		names[i] = c.String()
	}
	return fmt.Sprintf("the row key is column %d, %q; the values go to %s", r.key+1, r.Sheet.Header.Cells[r.key], strings.Join(names, ", "))
}

// A Row is a mutation that only puts, or the reason why a line gives none.
type Row struct {
	*colstore.Mutation // valid until the next Row
	Line               int
	Err                error
}

// Rows yields every row that has a value or a fault.
func (r *Reader) Rows(yield func(Row) bool) {
	var m colstore.Mutation
	for row := range r.Sheet.Rows {
		if row.Err == nil {
			row.Err = r.fill(&m, row)
		} else if errors.Is(row.Err, textfile.ErrShortRow) {
			row.Err = fmt.Errorf("%w; --short-rows takes its last cells for empty", row.Err)
		}
		if row.Err == nil && len(m.Changes) == 0 {
			r.EmptyRows++
		} else if !yield(Row{&m, row.Line, row.Err}) {
			return
		}
	}
}

func (r *Reader) fill(m *colstore.Mutation, row textfile.Row) (err error) {
	key, timestamp := row.Cells[r.key], r.Timestamp
	if trimmed := strings.TrimSpace(key); trimmed == "" {
		return fmt.Errorf("the row key, in column %d, is empty", r.key+1)
	} else if trimmed != key && r.PaddedKey == 0 {
		r.PaddedKey = row.Line
	}
	for _, place := range r.unnamed {
		if row.Cells[place] != "" {
			return fmt.Errorf(`column %d has a value and no heading; give it one, leave it out with --skip-column "", or name the lower row of a two-row header with --header-line`, place+1)
		}
	}
	if r.timestamp >= 0 {
		if timestamp, err = parseTimestamp(row.Cells[r.timestamp]); err != nil {
			return err
		}
	}
	if r.visibility >= 0 {
		if m.Visibility = strings.TrimSpace(row.Cells[r.visibility]); m.Visibility != "" {
			if _, err := visibility.Parse(m.Visibility); err != nil {
				return err
			}
		}
	}
	r.buffer = r.buffer[:0]
	m.Row, m.Changes = r.bytes(key), m.Changes[:0]
	for _, c := range r.columns {
		if value := row.Cells[c.place]; value != "" || r.KeepEmpty {
			m.Changes = append(m.Changes, colstore.Change{Family: c.family, Qualifier: c.qualifier, Value: r.bytes(value), Timestamp: timestamp})
		} else {
			r.EmptyCells++
		}
	}
	return nil
}

// bytes returns a copy of text that lasts until the next row.
func (r *Reader) bytes(text string) []byte {
	r.buffer = append(r.buffer, text...)
	return r.buffer[len(r.buffer)-len(text):]
}

// parseTimestamp returns nil for HBase's way to ask for the server's clock.
func parseTimestamp(text string) (*int64, error) {
	text = strings.TrimSpace(text)
	millis, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		var t time.Time
		t, err = time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1))
		millis = t.UnixMilli()
	}
	switch {
	case err != nil || millis < 0:
		return nil, fmt.Errorf("the timestamp %q is neither whole milliseconds since 1970 nor a time with a zone, such as 2026-03-01T12:00:00Z", text)
	case millis == math.MaxInt64:
		return nil, nil
	}
	return &millis, nil
}
