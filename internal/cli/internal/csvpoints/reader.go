// Package csvpoints reads samples from a table, long (a metric and a value in
// each row) or wide (a column for each metric).
//
// Invariants:
//   - A file has one decimal mark and one date order. They come from an option
//     or from a cell that can be read in only one way.
//   - If the first rows leave open how to read the file, none of it is read.
//   - A bad value costs no other; a bad time, metric or tag costs its row.
//   - A sample does not replace another that the ledger holds, unless Options ask for it.
package csvpoints

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/textfile"
)

// Options say what a file cannot. All may be left out.
type Options struct {
	Metric                  string         // for rows that name none; in a wide file, a prefix
	Zone                    *time.Location // of times that name none; nil is UTC
	DateOrder               string         // dmy, mdy or ymd
	Decimal                 string         // point or comma
	TimeColumn              string
	TagColumns, SkipColumns []string
	KeepCase                bool // of headings
}

// A Point is a sample, or the fault that took its place.
type Point struct {
	Line   int
	Series labels.Labels
	Time   int64 // ms
	Value  column.Number
	Err    error
	Final  bool // the rest of the file cannot be read
}

// An ambiguity is text with two readings, between which an option decides.
type ambiguity struct{ error }

// A Reader turns the rows of one table into points.
type Reader struct {
	Options
	// Missing counts the cells so far that had no value.
	Missing int64

	table        *textfile.Table
	long         bool
	roles        []role
	names        []string // of each column's tag or metric
	when, values []int    // columns
	numbers      numbers
	times        times
	zones        []int // at most one column
	seen         ledger
	tags         map[string]string
	series       labels.ScratchBuilder
}

// NewReader studies the header and first rows of table. With an error comes its line.
func NewReader(table *textfile.Table, o Options) (_ *Reader, line int, _ error) {
	r := &Reader{Options: o, table: table, times: times{zone: o.Zone, order: o.DateOrder}, tags: map[string]string{}}
	r.numbers = numbers{map[string]*notation{"point": pointNotation, "comma": commaNotation}[o.Decimal], table.Separator == ','}
	sample := table.Sample()
	if err := cmp.Or(table.Header.Err, r.assignRoles(sample)); err != nil {
		return nil, table.Header.Line, err
	}
	// A cell may be settled by a later one, so those in doubt are read again.
	var doubtful []textfile.Row
	for _, row := range sample {
		if r.doubt(row) != nil {
			doubtful = append(doubtful, row)
		}
	}
	for _, row := range doubtful {
		if err := r.doubt(row); err != nil {
			return nil, row.Line, err
		}
	}
	if line, err := r.findHiddenTag(sample); err != nil {
		return nil, line, err
	}
	return r, 0, nil
}

// doubt learns from a row, and returns its first ambiguity.
func (r *Reader) doubt(row textfile.Row) (first error) {
	note := func(_ any, err error) {
		if first == nil && errors.As(err, new(ambiguity)) {
			first = err
		}
	}
	note(r.timeOf(row))
	for _, i := range r.values {
		note(r.numbers.parse(row.Cells[i]))
	}
	return first
}

// findHiddenTag reads sample on trial, so that a file that would stop early is not begun.
func (r *Reader) findHiddenTag(sample []textfile.Row) (line int, err error) {
	if !r.mayHideTag() {
		return 0, nil
	}
	for _, row := range sample {
		if !r.readRow(row, func(p Point) bool { line, err = p.Line, p.Err; return true }) {
			return line, err
		}
	}
	r.Missing, r.seen = 0, ledger{}
	return 0, nil
}

// AssumedUTC reports whether a time so far named no zone, and Options did not either.
func (r *Reader) AssumedUTC() bool { return r.times.usedUTC }

// Points yields the samples and faults of all rows, in order, up to a fault that is Final.
func (r *Reader) Points(yield func(Point) bool) {
	for row := range r.table.Rows {
		if !r.readRow(row, yield) {
			return
		}
	}
}

// readRow reports whether to go on.
func (r *Reader) readRow(row textfile.Row, yield func(Point) bool) bool {
	p, metric := Point{Line: row.Line, Err: row.Err}, ""
	if p.Err == nil {
		p.Time, p.Err = r.timeOf(row)
	}
	if p.Err == nil {
		metric, p.Err = r.readSeries(row)
	}
	if p.Err != nil {
		return yield(p)
	}
	for _, i := range r.values {
		if isMissing(row.Cells[i]) {
			r.Missing++
			continue
		}
		p.Series = r.seriesOf(metric, r.names[i])
		if p.Value, p.Err = r.numbers.parse(row.Cells[i]); p.Err != nil {
			p.Err = fmt.Errorf("in column %.40q: %w", r.table.Header.Cells[i], p.Err)
		} else {
			r.checkConflict(&p)
		}
		if !yield(p) || p.Final {
			return false
		}
	}
	return true
}

func (r *Reader) timeOf(row textfile.Row) (int64, error) {
	text := row.Cells[r.when[0]]
	if len(r.when) == 2 {
		if row.Cells[r.when[1]] == "" {
			return 0, errors.New("the time of day is missing")
		}
		text += " " + row.Cells[r.when[1]]
	}
	if len(r.zones) > 0 {
		r.times.setRowZone(row.Cells[r.zones[0]])
	}
	return r.times.parse(text)
}

// readSeries sets r.tags.
func (r *Reader) readSeries(row textfile.Row) (metric string, err error) {
	clear(r.tags)
	metric = r.Metric
	for i, cell := range row.Cells {
		switch role := r.roles[i]; {
		case role != skipped && strings.ContainsFunc(cell, isUnprintable):
			err = fmt.Errorf("%.40q has a control character", cell)
		case role == metricRole:
			if metric = cmp.Or(cell, metric); metric == "" {
				err = errors.New("the metric is missing")
			}
		case role == tagRole:
			err = r.addTag(r.names[i], cell)
		case role == pairsRole:
			err = r.addPairs(cell)
		case role == unnamed && cell != "":
			err = fmt.Errorf("%.40q is in column %d, which has no name", cell, i+1)
		}
		if err != nil {
			return "", err
		}
	}
	return metric, nil
}

func isUnprintable(c rune) bool { return c < ' ' && c != '\t' && c != '\n' }

func (r *Reader) addTag(name, value string) error {
	if old := r.tags[name]; old != "" && value != "" && old != value {
		return fmt.Errorf("the tag %.40q is both %.40q and %.40q", name, old, value)
	}
	if value != "" {
		r.tags[name] = value
	}
	return nil
}

// firstPair matches a key and a value that is quoted, or else runs up to the next key.
var firstPair = regexp.MustCompile(`^([^\s=,;|"]+)=(?:"([^"]*)"|([^="]*?))(?:[\s,;|]*$|[\s,;|]+([^\s=,;|"]+=))`)

func (r *Reader) addPairs(cell string) error {
	rest := strings.ReplaceAll(cell, "\u00a0", " ")
	if strings.HasPrefix(rest, "{") && strings.HasSuffix(rest, "}") {
		rest = strings.TrimSpace(rest[1 : len(rest)-1])
	}
	for rest != "" {
		m := firstPair.FindStringSubmatch(rest)
		if m == nil || strings.ContainsAny(m[3], " \t\n,;|") {
			return fmt.Errorf(`the tags %.60q are not pairs such as host=a rack="row 1"`, cell)
		}
		if err := r.addTag(m[1], m[2]+m[3]); err != nil {
			return err
		}
		rest = rest[len(m[0])-len(m[4]):]
	}
	return nil
}

func (r *Reader) seriesOf(metric, column string) labels.Labels {
	if metric != "" && column != "" {
		metric += "."
	}
	r.series.Reset()
	r.series.Add(model.MetricNameLabel, metric+column)
	for name, value := range r.tags {
		r.series.Add(name, value)
	}
	r.series.Sort()
	return r.series.Labels()
}
