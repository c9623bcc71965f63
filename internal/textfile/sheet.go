package textfile

import (
	"errors"
	"slices"
	"strings"
)

// sheetCellLines is how many lines a row of a Sheet may span.
const sheetCellLines = 100_000

// codeFence ends a table that was copied out of Markdown.
const codeFence = "```"

var errMaybeComment = errors.New("this may be a row or a comment; put its first cell in quotes, or remove it")

// A Sheet is separated values that stay exactly the text that the file holds,
// with the blanks around them and the line ends within them.
type Sheet struct {
	Header    Row // with no blanks around its cells; the zero Row if there is none
	Separator byte
	// Padded means that the header has blanks after each separator, so that those
	// around a cell without quotes are layout, and are dropped.
	Padded bool
	// Skipped counts titles, comments and repeats of the header so far.
	Skipped int
	// Quotes says whether quotes enclose cells. With tabs, it is nil until one is met.
	Quotes *bool

	lines     *Lines
	width     int
	shortRows bool
}

// A record is a row as it was written.
type record struct {
	Row
	comment bool // it starts with "# "
	// Signs that the writer put cells in quotes, and that it did not.
	quoting, notQuoting int
}

// Rows yields all but empty rows, comments and repeats of the header. The slice
// of cells is reused.
func (s *Sheet) Rows(yield func(Row) bool) {
	for r := (record{}); s.next(&r); {
		r.Cells = trimEnd(r.Cells, s.width)
		switch {
		case r.comment && (len(r.Cells) != s.width || r.Err != nil), s.isHeader(r.Cells), len(r.Cells) == 1 && r.Cells[0] == codeFence:
			s.Skipped++
			continue
		case r.Err != nil:
		case isBlank(r.Cells):
			continue
		case r.comment && s.Separator != '\t':
			r.Err = errMaybeComment
		default:
			if s.shortRows && len(r.Cells) < s.width {
				r.Cells = append(r.Cells, make([]string, s.width-len(r.Cells))...)
			}
			r.Err = checkCells(r.Cells, s.width, s.Separator)
		}
		if !yield(r.Row) {
			return
		}
	}
}

// Sample returns the first good rows without consuming them.
func (s *Sheet) Sample() (rows []Row) {
	for row := range s.preview(s.lines.Ahead()).Rows {
		if row.Cells = slices.Clone(row.Cells); row.Err == nil {
			if rows = append(rows, row); len(rows) == headerLines {
				break
			}
		}
	}
	return rows
}

// preview returns a Sheet like s that reads only the given lines.
func (s *Sheet) preview(lines []Line) *Sheet {
	ahead := *s
	ahead.lines = s.lines.replay(lines)
	return &ahead
}

func (s *Sheet) isHeader(cells []string) bool {
	return s.Header.Line > 0 && slices.EqualFunc(cells, s.Header.Cells, func(cell, heading string) bool {
		return strings.TrimSpace(cell) == heading
	})
}

// next reads a record. One that is faulty takes only its first line.
func (s *Sheet) next(r *record) bool {
	if !s.lines.Next() {
		return false
	}
	text := string(s.lines.Text)
	*r = record{Row: Row{Cells: r.Cells[:0], Line: s.lines.Number}, comment: strings.HasPrefix(text, "# ")}
	if s.lines.TooLong {
		r.Err = s.lines.TooLongError()
		return true
	}
	if s.Quotes == nil && strings.Contains(text, `"`) {
		s.judgeQuotes(Line{Text: []byte(text)})
	}
	spanned := 0
	for c := (cut{rest: text, more: true}); c.more && r.Err == nil; {
		r.Err = c.next(s.Separator, s.Quotes != nil && *s.Quotes)
		if r.Err != nil && !r.comment && errors.Is(r.Err, errOpenQuote) && (s.width == 0 || len(r.Cells) < s.width) && s.extend(&c, &spanned) {
			r.Err = c.next(s.Separator, true)
		}
		switch {
		case r.Err != nil, !c.quoted && s.Separator == '\t' && strings.Contains(c.cell, `"`):
			r.notQuoting++
		case c.quoted && (c.cell == "" || c.cell[0] == ' ' || strings.ContainsAny(c.cell, "\"\t\r\n,")):
			r.quoting++
		}
		if s.Padded && !c.quoted {
			c.cell = strings.Trim(c.cell, " ")
		}
		r.Cells = append(r.Cells, c.cell)
	}
	if spanned > 0 && (r.Err != nil || s.width > 0 && len(trimEnd(r.Cells, s.width)) > s.width) {
		r.Err, spanned = errOpenQuote, 0
	}
	s.lines.ahead = s.lines.ahead[spanned:]
	return true
}

// extend adds to an open cell the lines up to its closing quote. The row has
// taken spanned lines already.
func (s *Sheet) extend(c *cut, spanned *int) (closed bool) {
	text := []byte(c.rest)
	for n := *spanned; n < sheetCellLines && len(text) <= s.lines.limit && len(s.lines.peek(n+1)) > n; n++ {
		line := s.lines.ahead[n]
		if text = append(append(text, line.gap...), line.Text...); line.TooLong {
			break
		}
		if closingQuote(string(line.Text)) >= 0 {
			c.rest, *spanned = string(text), n+1
			return true
		}
	}
	return false
}

// judgeQuotes settles what quotes mean between tabs, from the first line that has
// one and those after it. Spreadsheets quote the cells that need it, and some all
// of them; other programs quote none.
func (s *Sheet) judgeQuotes(first Line) {
	ahead, balance := s.preview(append([]Line{first}, s.lines.Ahead()...)), 0
	ahead.Quotes = new(true)
	for r := (record{}); ahead.next(&r); {
		if !r.comment {
			balance += r.quoting - r.notQuoting
		}
	}
	quotesAll := strings.HasPrefix(string(first.Text), `"`) && s.Header.Line == 0
	s.Quotes = new(balance > 0 || balance == 0 && quotesAll)
}

func isBlank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return strings.TrimSpace(cell) != "" })
}
