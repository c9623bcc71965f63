package promengine

import (
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
)

// This file has the aggregations that no partial result can stand for, and so hold their operand.

// quantile evaluates the aggregation of that name.
func (ev *evaluation) quantile(node *parser.AggregateExpr, by projection, in *vector) (*vector, error) {
	q, ok := constantQuantile(node.Param)
	if !ok {
		return nil, errDeclined
	}
	if err := ev.collect(in); err != nil {
		return nil, err
	}
	out := &vector{grid: in.grid, dropsName: in.dropsName}
	builder := labels.NewBuilder(labels.EmptyLabels())
	present, scratch := make([]float64, 0, len(in.rows)), make([]float64, len(in.rows))
	for _, members := range by.group(in.labels).Members() {
		row, err := ev.newRow(in.extent(members))
		if err != nil {
			return nil, err
		}
		for i := range row.Values {
			if present = in.appendStep(present[:0], members, row.First+i); len(present) > 0 {
				row.Values[i] = window.Quantile(q, present, scratch)
			}
			if err := ev.ctx.Err(); err != nil {
				return nil, err
			}
		}
		out.add(by.apply(builder, in.labels[members[0]]), row)
	}
	return out, nil
}

// countValues evaluates count_values.
func (ev *evaluation) countValues(node *parser.AggregateExpr, by projection, in *vector) (*vector, error) {
	name := unwrap(node.Param).(*parser.StringLiteral).Val
	isPlain := model.UTF8Validation.IsValidLabelName(name) && !slices.Contains(nameLabels, name) && !slices.Contains(node.Grouping, name)
	if !isPlain || ev.keepsNames {
		return nil, errDeclined
	}
	if err := ev.collect(in); err != nil {
		return nil, err
	}
	if node.Without {
		by = newProjection(false, append(slices.Clip(node.Grouping), name)) // the value takes that label's place
	}
	out := &vector{grid: in.grid}
	builder := labels.NewBuilder(labels.EmptyLabels())
	for _, members := range by.group(in.labels).Members() {
		values, counts, err := ev.tally(in, members)
		if err != nil {
			return nil, err
		}
		builder.Reset(by.apply(builder, in.labels[members[0]]))
		for i, v := range values {
			ls := builder.Set(name, strconv.FormatFloat(v, 'f', -1, 64)).Labels()
			if err := ev.memory.allowance.Spend(int(ls.ByteSize())); err != nil {
				return nil, err
			}
			out.add(ls, counts[i])
		}
	}
	return out, nil
}

// maxTallied bounds the rows of a tally, which are as long as the group's. With more
// distinct values they are mostly empty, and Prometheus's engine needs less memory.
const maxTallied = 256

// tally returns the distinct values of some series, and how many have each at each step.
func (ev *evaluation) tally(in *vector, members []int) (values []float64, counts []window.Row, err error) {
	places := map[uint64]int{}
	for _, series := range members {
		row := in.rows[series]
		for i, v := range row.Values {
			if window.IsAbsent(v) {
				continue
			} else if math.IsNaN(v) {
				v = math.NaN() // all read the same
			}
			place, ok := places[math.Float64bits(v)]
			if !ok {
				if place = len(values); place == maxTallied {
					return nil, nil, errDeclined
				}
				count, err := ev.newRow(in.extent(members))
				if err != nil {
					return nil, nil, err
				}
				places[math.Float64bits(v)], values, counts = place, append(values, v), append(counts, count)
			}
			if count := &counts[place].Values[row.First+i-counts[place].First]; window.IsAbsent(*count) {
				*count = 1
			} else {
				*count++
			}
		}
	}
	return values, counts, ev.ctx.Err()
}

// appendStep adds to dst the values that some series of a collected vector have at one step.
func (v *vector) appendStep(dst []float64, series []int, step int) []float64 {
	for _, i := range series {
		if value := v.rows[i].At(step); !window.IsAbsent(value) {
			dst = append(dst, value)
		}
	}
	return dst
}
