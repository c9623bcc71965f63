package promengine

import (
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/promengine/internal/window"
)

func (ev *evaluation) aggregate(node *parser.AggregateExpr, in *vector) (*vector, error) {
	by := newProjection(!node.Without, node.Grouping)
	if node.Op == parser.TOPK || node.Op == parser.BOTTOMK {
		return ev.topK(node, by, in)
	}
	reducer := reducers[node.Op]
	if reducer == nil {
		return nil, errDeclined
	}
	groups := by.group(in.labels)
	if reducer.alone != nil && len(groups.First) == len(in.labels) {
		return relabel(in, by, reducer.alone), nil
	}
	return ev.reduce(reducer, in, by, groups)
}

// relabel is an aggregation in which every series is alone in its group.
func relabel(in *vector, by projection, alone transform) *vector {
	out := in.then(func(*kernel) transform { return alone })
	out.labels = make([]labels.Labels, len(in.labels))
	builder := labels.NewBuilder(labels.EmptyLabels())
	for i, ls := range in.labels {
		out.labels[i] = by.apply(builder, ls)
	}
	return out
}

func (ev *evaluation) reduce(reducer *reducer, in *vector, by projection, groups *executor.Groups) (*vector, error) {
	job := &aggregation{reducer: reducer, in: in, memory: ev.memory}
	folds, err := foldVector(ev, in, groups, func(int) *groupFold { return &groupFold{aggregation: job} })
	if err != nil {
		return nil, err
	}
	folds = slices.DeleteFunc(folds, func(f *groupFold) bool { return f == nil })
	slices.SortFunc(folds, func(a, b *groupFold) int { return in.compare(a.leader, b.leader) })

	out := &vector{grid: in.grid, dropsName: in.dropsName}
	builder := labels.NewBuilder(labels.EmptyLabels())
	for _, fold := range folds {
		row, err := fold.finish()
		if err != nil {
			return nil, err
		}
		out.add(by.apply(builder, in.labels[fold.leader]), row)
	}
	return out, nil
}

// aggregation is what the folds of one aggregating node share.
type aggregation struct {
	reducer *reducer
	in      *vector
	memory  *memory
}

// groupFold is the partial result of one group, over the steps that its series
// have reached so far.
type groupFold struct {
	*aggregation
	leader int // the series that the engine would meet first
	first  int // the step of cells[0]
	cells  []cell
}

func (f *groupFold) Add(series int, row window.Row) error {
	cells, err := f.admit(series, row.First, row.End())
	if err != nil {
		return err
	}
	return f.reducer.add(cells, row.Values)
}

func (f *groupFold) Merge(later *groupFold) error {
	cells, err := f.admit(later.leader, later.first, later.first+len(later.cells))
	if err != nil {
		return err
	}
	for i, c := range later.cells {
		switch {
		case c.count == 0:
		case cells[i].count == 0:
			cells[i] = c
		default:
			f.reducer.merge(&cells[i], c)
		}
	}
	return nil
}

// admit takes a series into the group, and returns the cells of its steps.
func (f *groupFold) admit(series, first, end int) ([]cell, error) {
	if f.cells == nil || f.in.compare(series, f.leader) < 0 {
		f.leader = series
	}
	if f.cells == nil {
		f.first = first
	}
	if first < f.first || end > f.first+len(f.cells) {
		if err := f.grow(first, end); err != nil {
			return nil, err
		}
	}
	return f.cells[first-f.first : end-f.first], nil
}

// grow makes room for more steps. It at least doubles, up to the ends of the
// grid, so that a run of short-lived series does not copy over and over.
func (f *groupFold) grow(first, end int) error {
	newFirst, newEnd := f.first, f.first+len(f.cells)
	if first < newFirst {
		newFirst = max(0, min(first, newFirst-len(f.cells)))
	}
	if end > newEnd {
		newEnd = min(f.in.grid.Len, max(end, newEnd+len(f.cells)))
	}
	cells, err := allocate(f.memory, &f.memory.cells, newEnd-newFirst, len(f.cells))
	if err != nil {
		return err
	}
	clear(cells)
	copy(cells[f.first-newFirst:], f.cells)
	f.first, f.cells = newFirst, cells
	return nil
}

func (f *groupFold) finish() (window.Row, error) {
	values, err := allocate(f.memory, &f.memory.floats, len(f.cells), len(f.cells))
	if err != nil {
		return window.Row{}, err
	}
	for i, c := range f.cells {
		if c.count == 0 {
			values[i] = window.Absent()
		} else if values[i], err = f.reducer.finish(c); err != nil {
			return window.Row{}, err
		}
	}
	return window.Row{First: f.first, Values: values}, nil
}
