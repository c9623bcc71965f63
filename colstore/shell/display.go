package shell

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/halitedb/halite/colstore"
)

// CellText is a cell as it is shown. The shell escapes what is not printable.
type CellText struct{ Row, Qualifier, Value string }

// Formatter spells out a cell.
type Formatter func(*colstore.Cell) (CellText, error)

// Binary is HBase's toStringBinary: \xNN for the backslash and for all that is not
// printable ASCII.
func Binary(b []byte) string {
	text := make([]byte, 0, len(b))
	for _, c := range b {
		if c < ' ' || c > '~' || c == '\\' {
			text = appendEscaped(text, c)
		} else {
			text = append(text, c)
		}
	}
	return string(text)
}

func appendEscaped(dst []byte, c byte) []byte {
	const digits = "0123456789ABCDEF"
	return append(dst, '\\', 'x', digits[c>>4], digits[c&15])
}

// printable escapes all that a terminal would obey rather than show: controls,
// changes of direction, and bytes that are not UTF-8.
func printable(s string) string {
	text := make([]byte, 0, len(s))
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		isJoiner := r == '\u200c' || r == '\u200d' // Persian and emoji need them
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) || isJoiner {
			text = append(text, s[:size]...)
		} else {
			for i := range size {
				text = appendEscaped(text, s[i])
			}
		}
		s = s[size:]
	}
	return string(text)
}

type converter func([]byte) string

var converters = map[string]converter{
	"toStringBinary": Binary,
	"toString":       func(b []byte) string { return string(b) },
	"toHex":          hex.EncodeToString,
	"toBoolean":      fixedSize(1, func(n uint64) any { return n != 0 }),
	"toShort":        fixedSize(2, func(n uint64) any { return int16(n) }),
	"toInt":          fixedSize(4, func(n uint64) any { return int32(n) }),
	"toLong":         fixedSize(8, func(n uint64) any { return int64(n) }),
	"toFloat":        fixedSize(4, func(n uint64) any { return math.Float32frombits(uint32(n)) }),
	"toDouble":       fixedSize(8, func(n uint64) any { return math.Float64frombits(n) }),
}

// fixedSize converts big-endian numbers, and leaves other lengths as bytes.
func fixedSize(size int, convert func(uint64) any) converter {
	return func(b []byte) string {
		if len(b) != size {
			return Binary(b)
		}
		var padded [8]byte
		copy(padded[8-size:], b)
		return fmt.Sprint(convert(binary.BigEndian.Uint64(padded[:])))
	}
}

func findConverter(name string) (converter, error) {
	if c := converters[strings.TrimPrefix(name, "c(org.apache.hadoop.hbase.util.Bytes).")]; c != nil {
		return c, nil
	}
	return nil, fmt.Errorf("unknown converter %s; use %s", name, strings.Join(slices.Sorted(maps.Keys(converters)), ", "))
}

func (c converter) format(cell *colstore.Cell) (CellText, error) {
	return CellText{c(cell.Row), c(cell.Qualifier), c(cell.Value)}, nil
}

// narrowest is the least terminal width that is laid out in columns.
const narrowest = 20

// sayPair prints two columns. On a terminal the left one takes a quarter of the
// width, both wrap, and the line shows at once.
func (s *Shell) sayPair(width int, indent, left, right string) error {
	left, right = printable(left), printable(right)
	if width < narrowest {
		_, err := s.out.WriteString(indent + left + "  "[len(indent):] + right + "\n")
		return err
	}
	leftWidth := width/4 - len(indent)
	for left != "" || right != "" {
		var l, r string
		l, left = cutLine(left, leftWidth)
		r, right = cutLine(right, width-width/4-2)
		padding := strings.Repeat(" ", max(leftWidth-uniseg.StringWidth(l), 0)+1)
		s.out.WriteString(strings.TrimRight(indent+l+padding+r, " ") + "\n")
	}
	return s.out.Flush()
}

// cutLine takes up to width columns of text, ending after a space if it can.
func cutLine(text string, width int) (line, rest string) {
	end, afterSpace := 0, 0
	for state := -1; end < len(text); {
		cluster, _, columns, next := uniseg.FirstGraphemeClusterInString(text[end:], state)
		if width -= columns; width < 0 && end > 0 {
			if afterSpace > 0 {
				end = afterSpace
			}
			break
		}
		if end, state = end+len(cluster), next; cluster == " " {
			afterSpace = end
		}
	}
	return text[:end], text[end:]
}

// sayList prints a heading, a line for each item and their number.
func (s *Shell) sayList(heading string, items []string) {
	s.say("%s", heading)
	for _, item := range items {
		s.say("%s", item)
	}
	s.say("%d row(s)", len(items))
}

// sayTable is sayList for rows of aligned fields, the first being the heading.
func (s *Shell) sayTable(rows [][]string) {
	lines := make([]string, len(rows))
	for field := range rows[0] {
		width := 0
		for _, row := range rows {
			width = max(width, uniseg.StringWidth(row[field]))
		}
		for i, row := range rows {
			lines[i] += row[field]
			if field < len(row)-1 {
				lines[i] += strings.Repeat(" ", width-uniseg.StringWidth(row[field])+2)
			}
		}
	}
	s.sayList(lines[0], lines[1:])
}

func decimal[N int | int64](n N) string { return strconv.FormatInt(int64(n), 10) }
