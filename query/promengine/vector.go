package promengine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/wire"
)

// vector is the value of an instant-vector expression at every step of a grid.
//
// It is lazy: a source of rows, and stages that each row is yet to pass
// through. An aggregation can thus stream it, one series at a time. Once it has
// been collected, rows holds its values, trimmed, none empty, in the order that
// Prometheus's engine would have them.
type vector struct {
	grid      window.Grid
	labels    []labels.Labels // of each series; no two are equal; shared, so read-only
	dropsName bool            // the names are gone, or go at the end of the query

	stored *selection // the source, if not nil
	rows   []window.Row
	stages []stage
}

// selection is stored series, with the call that makes rows of their samples.
type selection struct {
	series      []tsdb.Series
	span        column.Span
	call        window.Call
	readsStarts bool  // start timestamps, which are not modelled, would count
	unfit       error // errHistograms or errStarts, from an earlier run
}

// len returns the number of series, which an owner knows without their labels.
func (v *vector) len() int {
	if v.stored != nil {
		return len(v.stored.series)
	}
	return len(v.rows)
}

// then returns a vector like v with one more stage.
func (v *vector) then(s stage) *vector {
	next := *v
	next.stages = append(slices.Clip(v.stages), s)
	return &next
}

// repeated returns v, which has one step, at every step of a grid.
func (v *vector) repeated(grid window.Grid) *vector {
	next := v.then(repetition{grid})
	next.grid = grid
	return next
}

func fill(values []float64, with float64) {
	for i := range values {
		values[i] = with
	}
}

// compare orders two series as Prometheus's engine would meet them.
func (v *vector) compare(i, j int) int {
	if v.stored == nil {
		return cmp.Compare(i, j)
	}
	return labels.Compare(v.stored.series[i].Labels, v.stored.series[j].Labels)
}

// add appends a series to a collected vector, unless it has no value.
func (v *vector) add(ls labels.Labels, row window.Row) {
	if row = row.Trim(); !row.IsEmpty() {
		v.labels, v.rows = append(v.labels, ls), append(v.rows, row)
	}
}

// newRow returns a row that has no value yet at the steps from first up to end.
func (ev *evaluation) newRow(first, end int) (window.Row, error) {
	values, err := allocate(ev.memory, &ev.memory.floats, end-first, 0)
	fill(values, window.Absent())
	return window.Row{First: first, Values: values}, err
}

// collect computes and holds all of v's rows. Its meaning stays the same.
func (ev *evaluation) collect(v *vector) error {
	if v.stored == nil && len(v.stages) == 0 {
		return nil
	}
	copies, err := ev.newPass(v, collecting).rows()
	if err != nil {
		return err
	}
	order := make([]int, 0, len(copies))
	for i := range copies {
		if copies[i] != nil {
			order = append(order, i)
		}
	}
	slices.SortFunc(order, v.compare)
	collected := vector{
		grid:      v.grid,
		dropsName: v.dropsName,
		labels:    make([]labels.Labels, len(order)),
		rows:      make([]window.Row, len(order)),
	}
	for i, series := range order {
		collected.labels[i], collected.rows[i] = v.labels[series], copies[series].row
	}
	*v = collected
	return nil
}

// rowCopy is the fold of a series that is a group by itself.
type rowCopy struct {
	*pass
	row window.Row
}

func (c *rowCopy) Add(_ int, row window.Row) error {
	values, err := allocate(c.memory, &c.memory.floats, len(row.Values), 0)
	copy(values, row.Values)
	c.row = window.Row{First: row.First, Values: values}
	return err
}

func (*rowCopy) Merge(*rowCopy) error { return errors.New("one series was read by two shards") }

func (c *rowCopy) AppendTo(dst []byte) []byte {
	return wire.AppendFloats(wire.AppendInt(wire.AppendInt(dst, c.row.First), len(c.row.Values)), c.row.Values)
}

func (c *rowCopy) Decode(d *wire.Decoder) error {
	first, n := decodeSteps(d, c.in.grid)
	values, err := allocate(c.memory, &c.memory.floats, n, 0)
	if c.row = (window.Row{First: first, Values: d.Floats(values)}); len(c.row.Values) != n {
		d.Fail()
	}
	return err
}

// decodeSteps reads the first and the number of some steps of a grid, each of
// which takes a byte at least.
func decodeSteps(d *wire.Decoder, grid window.Grid) (first, n int) {
	if first, n = d.Int(grid.Len), d.Len(); n == 0 || first+n > grid.Len {
		d.Fail()
		return 0, 0
	}
	return first, n
}

// extent returns the steps that some series of a collected vector cover.
func (v *vector) extent(series []int) (first, end int) {
	first = v.grid.Len
	for _, i := range series {
		first, end = min(first, v.rows[i].First), max(end, v.rows[i].End())
	}
	return first, end
}
