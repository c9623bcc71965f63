package textfile

import (
	"errors"
	"slices"
	"strings"
	"unicode/utf8"
)

// A quoted cell of a Table may span this many lines and bytes. The bounds keep a stray quote cheap.
const (
	cellLines = 32
	cellBytes = 64 << 10
)

// A Table is separated values under a header.
type Table struct {
	Header    Row // without empty cells at its end
	Separator byte
	Titles    int // lines above the header that are neither empty nor comments

	lines *Lines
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
				score += maxLine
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
		if !lines.IsRemark() && hasCells(lines.Line) {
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
	ahead.lines = t.lines.replay(t.lines.Ahead())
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
			row.Err = t.lines.TooLongError()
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
