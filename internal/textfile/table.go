package textfile

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"
)

const (
	separators = "\t;,|"

	// headerLines is how far down a header may be.
	headerLines = 200
	// A quoted cell may span this many lines and bytes. The bounds keep a stray quote cheap.
	cellLines = 32
	cellBytes = 64 << 10
)

// ErrShortRow is the fault of a row with fewer cells than its table has columns.
var ErrShortRow = errors.New("a cell is missing, or the line was cut short")

var (
	errOpenQuote  = errors.New(`a quote (") is opened and not closed`)
	errAfterQuote = errors.New(`text follows a closing quote; write a quote within a cell as ""`)
	errNotUTF8    = errors.New(`the text is not UTF-8; save the file as "CSV UTF-8"`)
)

// A Table is separated values under a header.
type Table struct {
	Header    Row // without empty cells at its end
	Separator byte
	Titles    int // lines above the header that are neither empty nor comments

	lines *Lines
}

// A Row has as many cells as the header, or an error. A Table's have no blanks around them.
type Row struct {
	Cells []string
	Line  int // where it begins
	Err   error
}

// FindTable moves past the header: of the first lines, split in every usual way,
// the earliest with the most names that isHeader accepts. A comment counts only
// if no other line does. If there is none, it returns nil and consumes nothing.
func FindTable(lines *Lines, isHeader func(cells []string) bool) *Table {
	var best *Table
	most, head := 0, lines.Ahead()
	for _, line := range head[:min(len(head), headerLines)] {
		for _, separator := range []byte(separators) {
			cells, err := split(nil, strings.TrimLeft(string(line.Text), "# "), separator)
			score := filled(cells)
			if err != nil || score == 0 || !isHeader(cells) {
				continue
			}
			if !line.IsRemark() {
				score += MaxLine
			}
			if score > most {
				best, most = &Table{Header: Row{Cells: trimEnd(cells, 0), Line: line.Number}, Separator: separator, lines: lines}, score
			}
		}
	}
	if best == nil {
		return nil
	}
	for lines.Next() && lines.Number < best.Header.Line {
		if !lines.IsRemark() && len(bytes.Trim(lines.Text, separators+` "`)) > 0 {
			best.Titles++
		}
	}
	if !utf8.Valid(lines.Text) {
		best.Header.Err = errNotUTF8
	}
	return best
}

// Sample returns the first good rows without consuming them.
func (t *Table) Sample() (rows []Row) {
	ahead := *t
	ahead.lines = &Lines{ahead: t.lines.Ahead(), err: errors.ErrUnsupported} // so that it reads no further
	for row := range ahead.Rows {
		if row.Err == nil {
			row.Cells = slices.Clone(row.Cells)
			rows = append(rows, row)
		}
	}
	return rows
}

// Rows yields all but empty rows, comments and repeats of the header. The slice
// of cells is reused.
func (t *Table) Rows(yield func(Row) bool) {
	var row Row
	for t.lines.Next() {
		row.Line = t.lines.Number
		text, width := string(t.lines.Text), len(t.Header.Cells)
		if trimmed := strings.TrimLeft(text, ` "`); strings.HasPrefix(trimmed, "# ") {
			continue
		}
		remark := strings.HasPrefix(strings.TrimLeft(text, " "), "#")
		if row.Cells, row.Err = split(row.Cells[:0], text, t.Separator); errors.Is(row.Err, errOpenQuote) && !remark {
			t.continueRow(&row, text)
		}
		row.Cells = trimEnd(row.Cells, width)
		switch {
		case t.lines.TooLong:
			row.Err = t.lines.errTooLong()
		case remark && len(row.Cells) != width:
			continue
		case remark:
			row.Err = errors.New(`this may be a row or a comment; put the first cell in quotes, or a space after the #`)
		case row.Err != nil:
		case filled(row.Cells) == 0, slices.EqualFunc(row.Cells, t.Header.Cells, strings.EqualFold):
			continue
		default:
			row.Err = checkCells(row.Cells, width, t.Separator)
		}
		if !yield(row) {
			return
		}
	}
}

func checkCells(cells []string, width int, separator byte) error {
	switch {
	case len(cells) < width:
		return fmt.Errorf("the header has %d cells and this row %d; %w", width, len(cells), ErrShortRow)
	case len(cells) > width:
		return fmt.Errorf("the header has %d cells and this row %d; a cell that holds %q needs quotes", width, len(cells), separator)
	case slices.ContainsFunc(cells, func(cell string) bool { return !utf8.ValidString(cell) }):
		return errNotUTF8
	}
	return nil
}

// continueRow takes further lines into a row that ends within quotes, but only
// if that makes it whole.
func (t *Table) continueRow(row *Row, text string) {
	ahead := t.lines.peek(cellLines)
	for i, line := range ahead[:min(len(ahead), cellLines)] {
		if len(text)+len(line.Text) > cellBytes {
			return
		}
		text += "\n" + string(line.Text)
		cells, err := split(nil, text, t.Separator)
		if errors.Is(err, errOpenQuote) {
			continue
		}
		if width := len(t.Header.Cells); err == nil && len(trimEnd(cells, width)) == width {
			row.Cells, row.Err, t.lines.ahead = cells, nil, ahead[i+1:]
		}
		return
	}
}

// split returns the cells of text, without blanks around them.
func split(dst []string, text string, separator byte) ([]string, error) {
	for c := (cut{rest: text, more: true}); c.more; {
		if err := c.next(separator, true); err != nil {
			return dst, err
		}
		dst = append(dst, strings.TrimSpace(c.cell))
	}
	return dst, nil
}

// A cut is a cell, and the text after its separator.
type cut struct {
	cell, rest   string
	quoted, more bool
}

// next follows RFC 4180, but unlike encoding/csv allows blanks around quotes.
// After errOpenQuote it may be called again with a longer rest.
func (c *cut) next(separator byte, quotes bool) error {
	inner, opens := strings.CutPrefix(strings.TrimLeft(c.rest, " "), `"`)
	if c.quoted = opens && quotes; !c.quoted {
		c.cutAt(c.rest, separator)
		return nil
	}
	end := closingQuote(inner)
	if end < 0 {
		return errOpenQuote
	}
	if c.cutAt(inner[end+1:], separator); strings.TrimSpace(c.cell) != "" {
		return errAfterQuote
	}
	c.cell = strings.ReplaceAll(inner[:end], `""`, `"`)
	return nil
}

func (c *cut) cutAt(text string, separator byte) {
	c.cell, c.rest, c.more = text, "", false
	if i := strings.IndexByte(text, separator); i >= 0 {
		c.cell, c.rest, c.more = text[:i], text[i+1:], true
	}
}

func closingQuote(text string) int {
	for i := 0; i < len(text); i++ {
		if text[i] == '"' {
			if i++; i == len(text) || text[i] != '"' {
				return i - 1
			}
		}
	}
	return -1
}

// trimEnd drops empty cells from the end, down to width.
func trimEnd(cells []string, width int) []string {
	for len(cells) > width && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func filled(cells []string) (n int) {
	for _, cell := range cells {
		if cell != "" {
			n++
		}
	}
	return n
}
