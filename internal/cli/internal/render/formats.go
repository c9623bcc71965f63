package render

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/rivo/uniseg"
)

// Formats holds the ways to print a result, by name.
var Formats = map[string]func(io.Writer, Result) error{"table": writeTable, "json": writeJSON, "csv": writeCSV}

func writeJSON(w io.Writer, r Result) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// Text returns s, in quotes and with escapes if it has anything unprintable.
func Text(s string) string {
	if strings.ContainsFunc(s, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(s)
	}
	return s
}

func writeTable(w io.Writer, r Result) error {
	g, err := newGrid(r)
	if err != nil {
		return err
	}
	// Widths are a terminal's, in which some characters take two columns. The
	// last column needs none.
	widths := make([]int, len(g.labels)+1)
	for row := range g.rows(Text) {
		for i := range widths {
			widths[i] = max(widths[i], uniseg.StringWidth(row[i]))
		}
	}
	out := bufio.NewWriter(w)
	for row := range g.rows(Text) {
		for i, width := range widths {
			out.WriteString(row[i] + strings.Repeat(" ", width+2-uniseg.StringWidth(row[i])))
		}
		out.WriteString(row[len(widths)] + "\n")
	}
	return out.Flush()
}

var (
	formula      = regexp.MustCompile(`^(?:[\t\r]|\s*[-+=@＝＋－＠])`)
	signedNumber = regexp.MustCompile(`^[-+]\d+(?:\.\d+)?$`)
)

// CellText puts an apostrophe before text that a spreadsheet would evaluate.
func CellText(s string) string {
	if formula.MatchString(s) && !signedNumber.MatchString(s) {
		return "'" + s
	}
	return s
}

func writeCSV(w io.Writer, r Result) error {
	g, err := newGrid(r)
	if err != nil {
		return err
	}
	out := csv.NewWriter(w)
	for row := range g.rows(CellText) {
		if err := out.Write(row); err != nil {
			return err
		}
	}
	out.Flush()
	return out.Error()
}
