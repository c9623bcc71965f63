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
)

// ErrShortRow is the fault of a row with fewer cells than its table has columns.
var ErrShortRow = errors.New("a cell is missing, or the line was cut short")

var (
	errOpenQuote  = errors.New(`a quote (") is opened and not closed`)
	errAfterQuote = errors.New(`text follows a closing quote; write a quote within a cell as ""`)
	errNotUTF8    = errors.New(`the text is not UTF-8; save the file as "CSV UTF-8"`)
)

// A Row has as many cells as the header, or an error. A Table's have no blanks around them.
type Row struct {
	Cells []string
	Line  int // where it begins
	Err   error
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

// hasCells is false for an empty row, whatever its separator.
func hasCells(line Line) bool { return len(bytes.Trim(line.Text, separators+` "`)) > 0 }
