package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/shell/internal/syntax"
)

// reading is what the options of get, scan and count ask for.
type reading struct {
	service.Scan
	start, stop, prefix []byte

	formatter Formatter
	byColumn  map[string]converter // of values, by "family:qualifier"
	maxLength int
}

// cellOptions choose the cells of a row.
func (q *reading) cellOptions() options {
	return options{
		"COLUMN":  each(q.addColumn),
		"COLUMNS": each(q.addColumn),
		"TIMESTAMP": scalar(func(s string) error {
			t, err := parseTimestamp(s)
			q.Times = &column.Span{From: t, To: t}
			return err
		}),
		"TIMERANGE": q.setTimeRange,
		"VERSIONS":  positive(&q.Versions),
		"FILTER": scalar(func(s string) error {
			q.Filter = syntax.StraightenQuotes(s)
			return nil
		}),
		"CACHE_BLOCKS":   toggle(&q.Uncached, false),
		"AUTHORIZATIONS": labelList(&q.Authorizations.Labels),
	}
}

// withRows adds the options that choose rows.
func (q *reading) withRows(o options) options {
	o["STARTROW"], o["STOPROW"], o["ENDROW"], o["ROWPREFIXFILTER"] = text(&q.start), text(&q.stop), text(&q.stop), text(&q.prefix)
	o["LIMIT"], o["REVERSED"] = positive(&q.Limit), toggle(&q.Reversed, true)
	// These size HBase's round trips. Here a scan is one stream.
	o["CACHE"], o["BATCH"] = positive(new(int)), positive(new(int))
	o["RAW"] = onlyFalse("raw scans do not exist in Halite, where deleted cells are gone for good")
	return o
}

// withDisplay adds the options that say how cells are shown.
func (q *reading) withDisplay(o options) options {
	o["MAXLENGTH"] = positive(&q.maxLength)
	o["FORMATTER"] = scalar(func(name string) error {
		c, err := findConverter(name)
		q.formatter = c.format
		return err
	})
	return o
}

// addColumn takes "family", "family:qualifier" or "family:qualifier:converter".
func (q *reading) addColumn(name string) error {
	if last := strings.LastIndexByte(name, ':'); last > strings.IndexByte(name, ':') {
		if c, err := findConverter(name[last+1:]); err == nil {
			if name = name[:last]; q.byColumn == nil {
				q.byColumn = map[string]converter{}
			}
			q.byColumn[name] = c
		}
	}
	if strings.HasPrefix(name, ":") || name == "" {
		return colstore.ErrNoFamily
	}
	q.Columns = append(q.Columns, service.ParseColumns([]byte(name)))
	return nil
}

func (q *reading) setTimeRange(v syntax.Value) error {
	var bounds []int64
	err := each(func(s string) error {
		t, err := parseTimestamp(s)
		bounds = append(bounds, t)
		return err
	})(v)
	if err != nil {
		return err
	}
	if len(bounds) != 2 || bounds[0] > bounds[1] {
		return errors.New("expected [from, until], the earlier first")
	}
	q.Times = &column.Span{From: bounds[0], To: bounds[1] - 1}
	return nil
}

func (q *reading) scan() service.Scan {
	keys := service.Between(q.start, q.stop, q.Reversed)
	if len(q.prefix) > 0 {
		keys = colstore.Prefix(q.prefix)
	}
	return within(q.Scan, keys)
}

func within(scan service.Scan, keys colstore.KeyRange) service.Scan {
	scan.Ranges = []colstore.KeyRange{keys}
	return scan
}

// tally is what a scan has returned.
type tally struct{ rows, cells, bytes int64 }

// visitor sees a cell, which the tally includes, and whether it starts a row.
type visitor func(c *colstore.Cell, startsRow bool, sofar tally) error

// walk streams a scan to visit, which may be nil.
func (s *Shell) walk(ctx context.Context, table string, scan service.Scan, visit visitor) (t tally, _ error) {
	scanner, err := s.svc.Scan(ctx, table, scan)
	if err != nil {
		return t, err
	}
	defer scanner.Close()
	var row []byte
	for ctx.Err() == nil && scanner.Next() {
		c := scanner.Cell()
		startsRow := !bytes.Equal(c.Row, row)
		if startsRow {
			row, t.rows = append(row[:0], c.Row...), t.rows+1
		}
		t.cells++
		t.bytes += int64(len(c.Row) + len(c.Family) + len(c.Qualifier) + len(c.Value))
		if visit != nil {
			if err := visit(c, startsRow, t); err != nil {
				return t, err
			}
		}
	}
	return t, errors.Join(scanner.Err(), ctx.Err())
}

// layout is how get or scan arranges cells in two columns.
type layout struct {
	left, right string
	arrange     func(row, column, cell string) (left, right string)
}

var (
	getLayout  = layout{"COLUMN", "CELL", func(_, column, cell string) (string, string) { return column, cell }}
	scanLayout = layout{"ROW", "COLUMN+CELL", func(row, column, cell string) (string, string) {
		return row, "column=" + column + ", " + cell
	}}
)

func (s *Shell) show(ctx context.Context, table string, q *reading, scan service.Scan, l layout) (tally, error) {
	if own := s.opts.Formatters[table]; q.formatter == nil && own != nil {
		q.formatter = own(ctx)
	} else if q.formatter == nil {
		q.formatter = converter(Binary).format
	}
	width := s.opts.Width()
	// The heading waits for a cell, so that a scan that is refused prints none.
	heading := func() error { return s.sayPair(width, "", l.left, l.right) }
	t, err := s.walk(ctx, table, scan, func(c *colstore.Cell, _ bool, sofar tally) error {
		shown, err := q.spell(c)
		if err == nil && sofar.cells == 1 {
			err = heading()
		}
		if err != nil {
			return err
		}
		about := "timestamp=" + decimal(c.Timestamp)
		if c.Visibility != "" {
			about += ", visibility=" + c.Visibility
		}
		left, right := l.arrange(shown.Row, c.Family+":"+shown.Qualifier, about+", value="+shown.Value)
		return s.sayPair(width, " ", left, right)
	})
	if err == nil && t.cells == 0 {
		err = heading()
	}
	if err == nil {
		s.say("%d row(s)", t.rows)
	}
	return t, err
}

func (q *reading) spell(c *colstore.Cell) (CellText, error) {
	shown, err := q.formatter(c)
	if convert := q.byColumn[c.Family+":"+string(c.Qualifier)]; convert != nil {
		shown.Value = convert(c.Value)
	}
	if q.maxLength > 0 && len(shown.Value) > q.maxLength {
		shown.Value = fmt.Sprintf("%.*s", q.maxLength, shown.Value)
	}
	return shown, err
}

func rowKey(key string) ([]byte, error) {
	if key == "" {
		return nil, errors.New("a row key cannot be empty")
	}
	return []byte(key), nil
}

// get scans its row, so that a wide one streams.
func (s *Shell) get(ctx context.Context, r *request) error {
	row, err := rowKey(r.args["ROW"])
	if err != nil {
		return err
	}
	var q reading
	for _, v := range r.rest {
		if _, isHash := v.(syntax.Hash); isHash {
			err = q.withDisplay(q.cellOptions()).read(v)
		} else {
			err = each(q.addColumn)(v)
		}
		if err != nil {
			return err
		}
	}
	_, err = s.show(ctx, r.table, &q, within(q.Scan, colstore.Row(row)), getLayout)
	return err
}

func (s *Shell) scan(ctx context.Context, r *request) error {
	var q reading
	var withMetrics bool
	o := q.withDisplay(q.withRows(q.cellOptions()))
	o["ALL_METRICS"] = toggle(&withMetrics, true)
	if err := o.read(r.rest...); err != nil {
		return err
	}
	t, err := s.show(ctx, r.table, &q, q.scan(), scanLayout)
	if err == nil && withMetrics {
		s.sayTable([][]string{
			{"METRIC", "VALUE"},
			{"BYTES_IN_RESULTS", decimal(t.bytes)}, {"CELLS_IN_RESULTS", decimal(t.cells)}, {"ROWS_IN_RESULTS", decimal(t.rows)},
		})
	}
	return err
}

func (s *Shell) count(ctx context.Context, r *request) error {
	var q reading
	q.Uncached, q.Filter = true, "FirstKeyOnlyFilter() AND KeyOnlyFilter()"
	interval := 1000
	o := q.withRows(q.cellOptions())
	o["INTERVAL"] = positive(&interval)
	if err := o.read(r.rest...); err != nil {
		return err
	}
	t, err := s.walk(ctx, r.table, q.scan(), func(c *colstore.Cell, startsRow bool, sofar tally) error {
		if !startsRow || sofar.rows%int64(interval) != 0 {
			return nil
		}
		s.say("Current count: %d, row: %s", sofar.rows, Binary(c.Row))
		return s.out.Flush()
	})
	if err == nil {
		s.say("%d row(s)", t.rows)
	}
	return err
}
