package promengine

import (
	"slices"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
)

// setOperation applies and, or or unless. It overwrites the rows of an operand.
func (ev *evaluation) setOperation(node *parser.BinaryExpr, left, right *vector) (*vector, error) {
	if err := ev.collect(left); err != nil {
		return nil, err
	}
	if err := ev.collect(right); err != nil {
		return nil, err
	}
	on := newProjection(node.VectorMatching.On, node.VectorMatching.MatchingLabels)
	if node.Op != parser.LOR {
		out := &vector{grid: left.grid, dropsName: left.dropsName}
		out.addMatching(left, right, on, node.Op == parser.LAND)
		return out, nil
	}
	// The engine joins a series that is on both sides into one.
	if ev.keepsNames && left.dropsName != right.dropsName || mayRepeat(slices.Concat(left.labels, right.labels)) {
		return nil, errDeclined
	}
	out := &vector{grid: left.grid, dropsName: left.dropsName && right.dropsName, labels: slices.Clip(left.labels), rows: slices.Clip(left.rows)}
	out.addMatching(right, left, on, false)
	return out, nil
}

// addMatching adds the values of from at the steps where others has, or lacks, a
// series with the same projection.
func (v *vector) addMatching(from, others *vector, on projection, wanted bool) {
	byKey := make(map[string]int, len(others.rows))
	var groups [][]int
	var key []byte
	for i, ls := range others.labels {
		key = on.key(key, ls)
		if group, ok := byKey[string(key)]; ok {
			groups[group] = append(groups[group], i)
		} else {
			byKey[string(key)], groups = len(groups), append(groups, []int{i})
		}
	}
	present := make([]window.Row, len(groups)) // worked out when first matched
	for i, row := range from.rows {
		key = on.key(key, from.labels[i])
		var other window.Row
		if group, ok := byKey[string(key)]; ok {
			if present[group].IsEmpty() {
				present[group] = others.anyOf(groups[group])
			}
			other = present[group]
		}
		for j := range row.Values {
			if window.IsAbsent(other.At(row.First+j)) == wanted {
				row.Values[j] = window.Absent()
			}
		}
		v.add(from.labels[i], row)
	}
}

// anyOf returns a row that has a value wherever one of the series has.
func (v *vector) anyOf(series []int) window.Row {
	if len(series) == 1 {
		return v.rows[series[0]]
	}
	first, end := v.extent(series)
	union := window.Row{First: first, Values: make([]float64, end-first)}
	fill(union.Values, window.Absent())
	for _, i := range series {
		for j, value := range v.rows[i].Values {
			if !window.IsAbsent(value) {
				union.Values[v.rows[i].First-first+j] = 0
			}
		}
	}
	return union
}
