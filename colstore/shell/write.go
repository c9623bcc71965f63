package shell

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/shell/internal/syntax"
	"github.com/halitedb/halite/colstore/visibility"
)

const (
	counterSize = 8
	// deleteBatch is how many rows of a prefix are deleted in one request.
	deleteBatch = 1000
)

// cell starts a mutation of the ROW, and cuts the COLUMN.
func (r *request) cell() (m *colstore.Mutation, family string, qualifier []byte) {
	family, qualifier, _ = service.CutColumn([]byte(r.args["COLUMN"]))
	return colstore.NewMutation([]byte(r.args["ROW"])), family, qualifier
}

// writeOptions are those of every write.
func writeOptions(expression *string) options {
	return options{"VISIBILITY": scalar(func(text string) error {
		parsed, err := visibility.Parse(text)
		if err == nil {
			*expression = parsed.String()
		}
		return err
	})}
}

func (s *Shell) put(ctx context.Context, r *request) error {
	timestamp := int64(math.MaxInt64) // the server's clock
	setTimestamp := scalar(func(s string) (err error) {
		timestamp, err = parseTimestamp(s)
		return err
	})
	m, family, qualifier := r.cell()
	o := writeOptions(&m.Visibility)
	o["TIMESTAMP"], o["TTL"] = setTimestamp, refused("a cell cannot have its own in Halite; set TTL on its family")
	err := o.read(r.rest...)
	if err == nil && r.has("TIMESTAMP") {
		err = setTimestamp(r.args["TIMESTAMP"])
	}
	if err != nil {
		return err
	}
	if timestamp == math.MaxInt64 {
		return s.svc.Mutate(ctx, r.table, m.Put(family, qualifier, []byte(r.args["VALUE"])))
	}
	return s.svc.Mutate(ctx, r.table, m.PutAt(family, qualifier, timestamp, []byte(r.args["VALUE"])))
}

func (s *Shell) increment(ctx context.Context, r *request) (err error) {
	amount := int64(1)
	if r.has("AMOUNT") {
		if amount, err = parseInteger(r.args["AMOUNT"], math.MinInt64); err != nil {
			return err
		}
	}
	m, family, qualifier := r.cell()
	cells, err := s.readAndWrite(ctx, r, m.Increment(family, qualifier, amount))
	if len(cells) == 0 {
		return err
	}
	return s.sayCounter(cells)
}

// readAndWrite applies an increment or append, and returns the new cell if the user may read it.
func (s *Shell) readAndWrite(ctx context.Context, r *request, m *colstore.Mutation) ([]colstore.Cell, error) {
	if err := writeOptions(&m.Visibility).read(r.rest...); err != nil {
		return nil, err
	}
	result, err := s.svc.Apply(ctx, r.table, nil, m)
	if errors.Is(err, access.ErrDenied) {
		return nil, s.svc.Mutate(ctx, r.table, m)
	}
	return result.Cells, err
}

func (s *Shell) getCounter(ctx context.Context, r *request) error {
	m, family, qualifier := r.cell()
	var read service.Read
	read.Columns = []colstore.Columns{colstore.Column(family, qualifier)}
	rows, err := s.svc.Get(ctx, r.table, read, m.Row)
	if err != nil {
		return err
	}
	return s.sayCounter(rows[0])
}

func (s *Shell) sayCounter(cells []colstore.Cell) error {
	switch {
	case len(cells) == 0:
		s.say("No counter found at specified coordinates")
	case len(cells[0].Value) != counterSize:
		return fmt.Errorf("the value has %d bytes, and a counter has %d", len(cells[0].Value), counterSize)
	default:
		s.say("COUNTER VALUE = %s", converters["toLong"](cells[0].Value))
	}
	return nil
}

func (s *Shell) appendValue(ctx context.Context, r *request) error {
	m, family, qualifier := r.cell()
	cells, err := s.readAndWrite(ctx, r, m.Append(family, qualifier, []byte(r.args["VALUE"])))
	for _, c := range cells {
		s.say("CURRENT VALUE = %s", Binary(c.Value))
	}
	return err
}

func (s *Shell) deleteVersion(ctx context.Context, r *request) error {
	row, err := rowKey(r.args["ROW"])
	if err != nil {
		return err
	}
	family, qualifier, isColumn := service.CutColumn([]byte(r.args["COLUMN"]))
	if family == "" {
		return colstore.ErrNoFamily
	}
	d := colstore.Deletion{Columns: service.ParseColumns([]byte(r.args["COLUMN"]))}
	m := colstore.NewMutation(row)
	if err := writeOptions(&m.Visibility).read(r.rest...); err != nil {
		return err
	}
	switch {
	case r.has("TIMESTAMP"):
		t, err := parseTimestamp(r.args["TIMESTAMP"])
		if err != nil {
			return err
		}
		d.Times = &column.Span{From: t, To: t}
		m.Delete(d)
	case isColumn:
		m.DeleteNewest(family, qualifier)
	default:
		return fmt.Errorf("delete takes one version of a column, such as '%s:q'; deleteall takes a whole family", family)
	}
	_, err = s.deleteInRow(ctx, r.table, d, m)
	return err
}

func (s *Shell) deleteAll(ctx context.Context, r *request) error {
	var expression string
	if last := len(r.rest) - 1; last > 0 {
		if _, isHash := r.rest[last].(syntax.Hash); isHash {
			if err := writeOptions(&expression).read(r.rest[last]); err != nil {
				return err
			}
			r.rest = r.rest[:last]
		}
	}
	if len(r.rest) == 0 || len(r.rest) > 3 {
		return errors.New("usage: deleteall TABLE, ROW or {ROWPREFIXFILTER => PREFIX}, [COLUMN], [TIMESTAMP], [OPTIONS]")
	}
	var key string
	var d colstore.Deletion
	_, byPrefix := r.rest[0].(syntax.Hash)
	params := []option{text(&key), scalar(func(s string) error {
		// No family means all of them, which ':q' must not.
		if d.Columns = service.ParseColumns([]byte(s)); d.Columns.Family == "" && s != "" {
			return colstore.ErrNoFamily
		}
		return nil
	}), scalar(func(s string) error {
		t, err := parseTimestamp(s)
		d.Times = &column.Span{From: math.MinInt64, To: t}
		return err
	})}
	if byPrefix {
		params[0] = func(v syntax.Value) error {
			o := writeOptions(&expression)
			o["ROWPREFIXFILTER"], o["CACHE"] = text(&key), positive(new(int))
			return o.read(v)
		}
	}
	for i, v := range r.rest {
		if err := params[i](v); err != nil {
			return err
		}
	}
	if key == "" {
		return errors.New("the row or prefix is empty; truncate empties a whole table")
	}

	var left int64
	var err error
	m := colstore.NewMutation([]byte(key)).Delete(d)
	if m.Visibility = expression; byPrefix {
		left, err = s.deletePrefix(ctx, r.table, d, m)
	} else {
		left, err = s.deleteInRow(ctx, r.table, d, m)
	}
	if left > 0 && d.Times == nil {
		s.say("%d cell(s) with later timestamps remain", left)
	}
	return err
}

// reach is a scan of every version that d could delete.
func reach(d colstore.Deletion, keys colstore.KeyRange) service.Scan {
	var scan service.Scan
	scan.Times, scan.Versions, scan.Filter = d.Times, math.MaxInt32, "KeyOnlyFilter()"
	if d.Columns.Family != "" {
		scan.Columns = []colstore.Columns{d.Columns}
	}
	return within(scan, keys)
}

// deleteInRow applies m, which deletes no more than d names.
func (s *Shell) deleteInRow(ctx context.Context, table string, d colstore.Deletion, m *colstore.Mutation) (left int64, _ error) {
	scan := reach(d, colstore.Row(m.Row))
	before, err := s.walk(ctx, table, scan, nil)
	if errors.Is(err, access.ErrDenied) { // a user who may only write gets no count
		return 0, s.svc.Mutate(ctx, table, m)
	}
	if err != nil {
		return 0, err
	}
	return s.finishDelete(ctx, table, scan, before, m.Visibility, m)
}

// deletePrefix applies m, which is d, to every row that starts with m's.
func (s *Shell) deletePrefix(ctx context.Context, table string, d colstore.Deletion, m *colstore.Mutation) (left int64, _ error) {
	scan := reach(d, colstore.Prefix(m.Row))
	var batch []*colstore.Mutation
	before, err := s.walk(ctx, table, scan, func(c *colstore.Cell, startsRow bool, _ tally) (err error) {
		if !startsRow {
			return nil
		}
		if len(batch) == deleteBatch {
			batch, err = nil, s.svc.Mutate(ctx, table, batch...)
		}
		batch = append(batch, &colstore.Mutation{Row: slices.Clone(c.Row), Changes: m.Changes, Visibility: m.Visibility})
		return err
	})
	if err != nil {
		return 0, err
	}
	return s.finishDelete(ctx, table, scan, before, m.Visibility, batch...)
}

// finishDelete applies the last mutations, and says how many of scan's cells went.
// It returns how many are left that have the mutations' expression.
func (s *Shell) finishDelete(ctx context.Context, table string, scan service.Scan, before tally, expression string, last ...*colstore.Mutation) (left int64, _ error) {
	if err := s.svc.Mutate(ctx, table, last...); err != nil {
		return 0, err
	}
	after, err := s.walk(ctx, table, scan, func(c *colstore.Cell, _ bool, _ tally) error {
		if c.Visibility == expression {
			left++
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	s.say("%d cell(s) deleted", max(before.cells-after.cells, 0))
	if after.cells > left {
		s.say("%d cell(s) with another VISIBILITY remain", after.cells-left)
	}
	return left, nil
}
