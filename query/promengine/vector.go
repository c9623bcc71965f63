package promengine

import (
	"cmp"
	"errors"
	"runtime"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
)

// vector is the value of an instant-vector expression at every step of a grid.
//
// It is lazy: a source of rows, and transforms that each row is yet to pass
// through. An aggregation can thus stream it, one series at a time. Once it has
// been collected, rows holds its values, trimmed, none empty, in the order that
// Prometheus's engine would have them.
type vector struct {
	grid      window.Grid
	labels    []labels.Labels // of each series; no two are equal; shared, so read-only
	dropsName bool            // the names are gone, or go at the end of the query

	stored     *selection // the source, if not nil
	rows       []window.Row
	transforms []func(*kernel) transform
	scratch    int // steps that a kernel has buffers for, in all the transforms
}

// selection is stored series, with the call that makes rows of their samples.
type selection struct {
	series      []tsdb.Series
	span        column.Span
	call        window.Call
	readsStarts bool  // start timestamps, which are not modelled, would count
	unfit       error // errHistograms or errStarts, from an earlier run
}

// transform maps a row, which is not empty and which it may overwrite, to a
// trimmed one. It belongs to one worker.
type transform func(series int, row window.Row) window.Row

// then returns a vector like v with one more transform.
func (v *vector) then(newTransform func(*kernel) transform) *vector {
	next := *v
	next.transforms = append(slices.Clip(v.transforms), newTransform)
	return &next
}

// mapped returns v with f applied to each value. f may return Absent.
func (v *vector) mapped(f func(float64) float64) *vector {
	return v.then(func(*kernel) transform {
		return func(_ int, row window.Row) window.Row {
			for i, x := range row.Values {
				if !window.IsAbsent(x) {
					row.Values[i] = f(x)
				}
			}
			return row.Trim()
		}
	})
}

// repeated returns v, which has one step, at every step of a grid.
func (v *vector) repeated(grid window.Grid) *vector {
	next := v.then(func(*kernel) transform {
		values := make([]float64, grid.Len)
		return func(_ int, row window.Row) window.Row {
			fill(values, row.Values[0])
			return window.Row{Values: values}
		}
	})
	next.grid, next.scratch = grid, v.scratch+grid.Len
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

// collect computes and holds all of v's rows. Its meaning stays the same.
func (ev *evaluation) collect(v *vector) error {
	if v.stored == nil && len(v.transforms) == 0 {
		return nil
	}
	copies := make([]rowCopy, len(v.labels))
	_, err := foldVector(ev, v, nil, func(series int) *rowCopy {
		copies[series].memory = ev.memory
		return &copies[series]
	})
	if err != nil {
		return err
	}
	order := make([]int, 0, len(copies))
	for i := range copies {
		if !copies[i].row.IsEmpty() {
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
	memory *memory
	row    window.Row
}

func (c *rowCopy) Add(_ int, row window.Row) error {
	values, err := allocate(c.memory, &c.memory.floats, len(row.Values), 0)
	copy(values, row.Values)
	c.row = window.Row{First: row.First, Values: values}
	return err
}

func (*rowCopy) Merge(*rowCopy) error { return errors.New("one series was read by two shards") }

// stepBytes is the scratch of a kernel for one step of one function.
const stepBytes = 32

// foldVector streams v's rows into one fold a group, as executor.Run does.
func foldVector[F executor.Fold[window.Row, F]](ev *evaluation, v *vector, groups *executor.Groups, newFold func(group int) F) ([]F, error) {
	scratch := v.scratch * stepBytes
	if v.stored != nil {
		scratch = (scratch + v.stored.call.Grid.Len*stepBytes) * min(len(v.labels), runtime.GOMAXPROCS(0))
	}
	defer ev.memory.allowance.Refund(scratch)
	if err := ev.memory.allowance.Spend(scratch); err != nil {
		return nil, err
	}
	if v.stored == nil {
		k := newKernel(ev.ctx, v)
		defer k.Close()
		return executor.FoldComputed(ev.ctx, len(v.rows), groups, newFold, func(series int) (window.Row, bool) {
			return k.applyToRow(series, v.rows[series])
		})
	}
	if v.stored.unfit != nil {
		return nil, v.stored.unfit
	}
	folds, err := executor.Run(ev.ctx, ev.db, executor.Plan[window.Row, F]{
		Series:    v.stored.series,
		Span:      v.stored.span,
		Groups:    groups,
		NewKernel: func() executor.Kernel[window.Row] { return newKernel(ev.ctx, v) },
		NewFold:   newFold,
	})
	if errors.Is(err, errHistograms) || errors.Is(err, errStarts) {
		v.stored.unfit = err
	}
	return folds, err
}

// extent returns the steps that some series of a collected vector cover.
func (v *vector) extent(series []int) (first, end int) {
	first = v.grid.Len
	for _, i := range series {
		first, end = min(first, v.rows[i].First), max(end, v.rows[i].End())
	}
	return first, end
}
