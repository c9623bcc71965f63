package textfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Faults of a whole Sheet, which SheetOptions can mend.
var (
	ErrSeparator = errors.New("the separator is in doubt")
	ErrHeader    = errors.New("the header is in doubt")
)

// SheetOptions say what a file cannot. The zero value of each has it found out.
type SheetOptions struct {
	Separator byte
	Quotes    *bool
	// HeaderLine is the number of the header's line.
	HeaderLine int
	// Width is the number of columns of a file that needs no header.
	Width int
	// ShortRows lets a row leave out its last cells.
	ShortRows bool
	// IsHeader, which must be set, reports whether cells are surely headings.
	IsHeader func(cells []string) bool
}

var (
	separatorLine = regexp.MustCompile(`^"?sep=([\t;,|])"?$`) // as Excel reads it
	lineEnd       = regexp.MustCompile(`\r\n?|\n`)
	bareComma     = regexp.MustCompile(`(^|\D),|,(\D|$)`)
)

// OpenSheet finds the separator and the header, and moves past the latter.
func OpenSheet(lines *Lines, o SheetOptions) (*Sheet, error) {
	s := &Sheet{Separator: o.Separator, Quotes: o.Quotes, lines: lines, shortRows: o.ShortRows}
	if head := lines.peek(1); len(head) > 0 && separatorLine.Match(head[0].Text) {
		s.Separator = cmp.Or(s.Separator, separatorLine.FindSubmatch(head[0].Text)[1][0])
		lines.Next()
	}
	s.skipTo(o.HeaderLine)
	if !slices.ContainsFunc(lines.Ahead(), func(l Line) bool { return len(bytes.TrimSpace(l.Text)) > 0 }) && !lines.More() {
		if o.HeaderLine > 1 {
			return nil, fmt.Errorf("%w: the file ends before line %d", ErrHeader, o.HeaderLine)
		}
		return nil, ErrEmpty
	}
	if s.Separator == 0 {
		if err := s.findSeparator(o.Width); err != nil {
			return nil, err
		}
	}
	if s.Quotes == nil && s.Separator != '\t' {
		s.Quotes = new(true)
	}
	line, err := s.findHeader(o)
	if err == nil && line > 0 {
		s.skipTo(line)
		err = s.readHeader()
	}
	s.width = cmp.Or(o.Width, len(s.Header.Cells))
	return s, err
}

func (s *Sheet) skipTo(line int) {
	for len(s.lines.peek(1)) > 0 && s.lines.ahead[0].Number < line && s.lines.Next() {
		if hasCells(s.lines.Line) {
			s.Skipped++
		}
	}
}

// head returns the first records that are well formed.
func (s *Sheet) head() (records []record) {
	ahead := s.preview(s.lines.Ahead())
	for r := (record{}); len(records) < headerLines && ahead.next(&r); r = (record{}) {
		if r.Err == nil {
			records = append(records, r)
		}
	}
	return records
}

// findSeparator takes the one whose rows cover the most lines, and then that parts them most
// evenly. Counting rows would favour one that only occurs in the lines of a quoted cell.
func (s *Sheet) findSeparator(width int) error {
	var best []byte
	most := []int{1, 0}
	for _, separator := range []byte(separators) {
		trial := *s
		if trial.Separator = separator; separator != '\t' {
			trial.Quotes = cmp.Or(s.Quotes, new(true))
		}
		var widths []int
		lines := 0
		for _, r := range trial.head() {
			if text := strings.Join(r.Cells, ","); len(r.Cells) > 1 && (separator != ',' || !hasOnlyDecimalCommas(text)) {
				widths, lines = append(widths, len(r.Cells)), lines+1+len(lineEnd.FindAllStringIndex(text, -1))
			}
		}
		score := []int{lines, occurrences(widths, cmp.Or(width, commonest(widths)))}
		switch order := slices.Compare(score, most); {
		case order > 0:
			best, most = []byte{separator}, score
		case order == 0:
			best = append(best, separator)
		}
	}
	switch {
	case len(best) == 0:
		return fmt.Errorf("%w: no line has cells parted by a tab, comma, semicolon or bar", ErrSeparator)
	case len(best) > 1 && best[0] != '\t': // hardly any value holds a tab
		return fmt.Errorf("%w: both %q and %q part every row", ErrSeparator, best[0], best[1])
	}
	s.Separator = best[0]
	return nil
}

func hasOnlyDecimalCommas(text string) bool {
	return strings.ContainsAny(text, ";\t") && !bareComma.MatchString(text)
}

// findHeader returns the line of the first row that is surely a header or else,
// if one is needed, of the first that is as wide as most.
func (s *Sheet) findHeader(o SheetOptions) (line int, _ error) {
	if o.HeaderLine > 0 {
		return o.HeaderLine, nil
	}
	head := s.head()
	var widths []int
	for i := range head {
		if head[i].Cells = headings(head[i].Cells); len(head[i].Cells) > 1 {
			widths = append(widths, len(head[i].Cells))
		}
	}
	width, rival := max(commonest(widths), 2), record{}
	for _, r := range head {
		switch {
		case len(r.Cells) == 0:
			rival = record{} // an empty row ends the titles
		case len(r.Cells) > 1 && o.IsHeader(r.Cells):
			return r.Line, nil
		case r.comment && len(r.Cells) != width, filled(r.Cells) < 2 && r.Cells[0] != "":
		case o.Width > 0:
			return 0, nil
		case r.comment || len(r.Cells) < width:
			if filled(r.Cells) > 1 {
				rival = r
			}
		case rival.Line > 0:
			return 0, fmt.Errorf("%w: it may be line %d, with %d cells, or line %d, with %d", ErrHeader, rival.Line, len(rival.Cells), r.Line, len(r.Cells))
		default:
			return r.Line, nil
		}
	}
	if o.Width > 0 {
		return 0, nil
	}
	return 0, fmt.Errorf("%w: none of the first lines has two headings parted by %q", ErrHeader, s.Separator)
}

func (s *Sheet) readHeader() error {
	var r record
	s.next(&r)
	s.Padded = len(r.Cells) > 1 && !slices.ContainsFunc(r.Cells[1:], func(cell string) bool { return !strings.HasPrefix(cell, " ") })
	s.Header = Row{Cells: headings(r.Cells), Line: r.Line}
	if err := cmp.Or(r.Err, checkCells(r.Cells, len(r.Cells), s.Separator)); err != nil {
		return fmt.Errorf("the header on line %d: %w", r.Line, err)
	}
	return nil
}

func headings(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return trimEnd(cells, 0)
}

// commonest returns the number that occurs most, and of several the first.
func commonest(numbers []int) (most int) {
	for _, n := range numbers {
		if occurrences(numbers, n) > occurrences(numbers, most) {
			most = n
		}
	}
	return most
}

func occurrences(numbers []int, of int) (count int) {
	for _, n := range numbers {
		if n == of {
			count++
		}
	}
	return count
}
