package promengine

import (
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb/wire"
)

func (ev *evaluation) aggregate(node *parser.AggregateExpr, in *vector) (*vector, error) {
	by := newProjection(!node.Without, node.Grouping)
	switch node.Op {
	case parser.TOPK, parser.BOTTOMK:
		return ev.topK(node, by, in)
	case parser.QUANTILE:
		return ev.quantile(node, by, in)
	case parser.COUNT_VALUES:
		return ev.countValues(node, by, in)
	}
	reducer := reducers[node.Op]
	if reducer == nil {
		return nil, errDeclined
	}
	groups := by.group(in.labels)
	if reducer.alone != nil && len(groups.First) == len(in.labels) {
		return aggregateAlone(in.then(loneMember{node.Op}), by), nil
	}
	return ev.reduce(node.Op, in, by, groups)
}

// aggregateAlone is an aggregation in which every series is alone in its group.
func aggregateAlone(in *vector, by projection) *vector {
	out := *in
	out.labels = make([]labels.Labels, len(in.labels))
	builder := labels.NewBuilder(labels.EmptyLabels())
	for i, ls := range in.labels {
		out.labels[i] = by.apply(builder, ls)
	}
	return &out
}

func (ev *evaluation) reduce(op parser.ItemType, in *vector, by projection, groups *executor.Groups) (*vector, error) {
	p := ev.newPass(in, reducing)
	p.op = op
	folds, err := p.cells(groups)
	if err != nil {
		return nil, err
	}
	out := &vector{grid: in.grid, dropsName: in.dropsName}
	builder := labels.NewBuilder(labels.EmptyLabels())
	for _, leader := range p.leaders(groups) {
		row, err := folds[groups.Of[leader]].finish()
		if err != nil {
			return nil, err
		}
		out.add(by.apply(builder, in.labels[leader]), row)
	}
	return out, nil
}

// groupFold is the partial result of one group, over the steps that its series
// have reached so far.
type groupFold struct {
	*pass
	reducer *reducer
	first   int // the step of cells[0]
	cells   []cell
}

func (f *groupFold) Add(series int, row window.Row) error {
	f.added[series] = true
	cells, err := f.admit(row.First, row.End())
	if err != nil {
		return err
	}
	return f.reducer.add(cells, row.Values)
}

func (f *groupFold) Merge(other *groupFold) error {
	cells, err := f.admit(other.first, other.first+len(other.cells))
	if err != nil {
		return err
	}
	for i, c := range other.cells {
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

// AppendTo leaves out what an empty cell holds besides its count.
func (f *groupFold) AppendTo(dst []byte) []byte {
	dst = wire.AppendInt(wire.AppendInt(dst, f.first), len(f.cells))
	for _, c := range f.cells {
		if dst = wire.AppendInt(dst, int(c.count)); c.count > 0 {
			dst = wire.AppendFloat(wire.AppendFloat(dst, c.value), c.extra)
		}
	}
	return dst
}

func (f *groupFold) Decode(d *wire.Decoder) error {
	first, n := decodeSteps(d, f.in.grid)
	cells, err := f.admit(first, first+n)
	for i := range cells {
		if count := d.Uvarint(); count > 0 {
			cells[i] = cell{count: float64(count), value: d.Float(), extra: d.Float()}
		}
	}
	return err
}

// admit returns the cells of some steps.
func (f *groupFold) admit(first, end int) ([]cell, error) {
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
