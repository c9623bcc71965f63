package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize/english"
)

// A Report holds the figures of one workload.
type Report struct {
	Workload string `json:"workload"`
	Series   int    `json:"series,omitempty"`
	Samples  int    `json:"samples,omitempty"`
	// Tables describe the data of a workload that has rows in place of series.
	Tables   []string   `json:"tables,omitempty"`
	Servers  []string   `json:"servers"`
	Sections []*Section `json:"sections"`
	// Problems are failed runs, missing samples and wrong answers. A run with any has failed.
	Problems []string `json:"problems,omitempty"`
}

// A Section is a table of figures.
type Section struct {
	Title string `json:"title"`
	// Columns name the values. Ratios compare the first with each of the others.
	Columns []string `json:"columns"`
	Rows    []*Row   `json:"rows"`
}

// A Row is one figure, by column. A figure that could not be measured is absent.
type Row struct {
	Name   string             `json:"name"`
	Unit   string             `json:"unit,omitempty"`
	Values map[string]float64 `json:"values,omitempty"`
	// Ratios hold each column's value divided by the first column's.
	Ratios map[string]float64 `json:"ratios,omitempty"`
}

func (r *Report) problem(format string, args ...any) {
	r.Problems = append(r.Problems, fmt.Sprintf(format, args...))
}

// section finds or adds a section.
func (r *Report) section(title string, columns []string) *Section {
	if i := slices.IndexFunc(r.Sections, func(s *Section) bool { return s.Title == title }); i >= 0 {
		return r.Sections[i]
	}
	s := &Section{Title: title, Columns: columns}
	r.Sections = append(r.Sections, s)
	return s
}

// row finds or adds a row.
func (s *Section) row(name, unit string) *Row {
	if i := slices.IndexFunc(s.Rows, func(r *Row) bool { return r.Name == name }); i >= 0 {
		return s.Rows[i]
	}
	row := &Row{Name: name, Unit: unit, Values: map[string]float64{}, Ratios: map[string]float64{}}
	s.Rows = append(s.Rows, row)
	return row
}

// set enters a value and its ratio. The first column must be set before the others.
func (s *Section) set(name, unit, column string, value float64) {
	row := s.row(name, unit)
	row.Values[column] = value
	if base := row.Values[s.Columns[0]]; column != s.Columns[0] && base > 0 && value > 0 {
		row.Ratios[column] = value / base
	}
}

// WriteText writes the report as aligned tables.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	data, verdict := fmt.Sprintf("%d series, %d samples", r.Series, r.Samples), "Every sample is held by"
	if len(r.Tables) > 0 {
		data, verdict = strings.Join(r.Tables, "; "), "Every read was answered rightly by"
	}
	fmt.Fprintf(&text, "\n== %s: %s\n", r.Workload, data)
	for _, s := range r.Sections {
		s.writeText(&text)
	}
	text.WriteString("\n")
	for _, problem := range r.Problems {
		fmt.Fprintf(&text, "PROBLEM: %s\n", problem)
	}
	if len(r.Problems) == 0 {
		fmt.Fprintf(&text, "%s %s.\n", verdict, english.WordSeries(r.Servers, "and"))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (s *Section) writeText(text *strings.Builder) {
	// The table aligns to the right, so names are padded to make them align to the left.
	names, width := make([]string, len(s.Rows)), len(s.Title)
	for i, row := range s.Rows {
		names[i] = strings.TrimSuffix(row.Name+", "+row.Unit, ", ")
		width = max(width, len(names[i]))
	}
	table := tabwriter.NewWriter(text, 0, 0, 2, ' ', tabwriter.AlignRight)
	fmt.Fprintf(table, "\n%-*s\t%s\t", width, s.Title, s.Columns[0])
	for _, column := range s.Columns[1:] {
		fmt.Fprintf(table, "%s\tratio\t", column)
	}
	for i, row := range s.Rows {
		fmt.Fprintf(table, "\n%-*s\t%s\t", width, names[i], cell(row.Values, s.Columns[0]))
		for _, column := range s.Columns[1:] {
			fmt.Fprintf(table, "%s\t%s\t", cell(row.Values, column), cell(row.Ratios, column))
		}
	}
	fmt.Fprintln(table)
	_ = table.Flush() // a Builder takes every write
}

// cell shows three significant digits, and all that stand before the point.
func cell(figures map[string]float64, column string) string {
	v, ok := figures[column]
	switch {
	case !ok:
		return "-"
	case v == 0:
		return "0"
	}
	return strconv.FormatFloat(v, 'f', max(0, 2-int(math.Floor(math.Log10(v)))), 64)
}
