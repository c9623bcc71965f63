// Package expr computes with the results of OpenTSDB queries: the Graphite-like
// functions of /api/query/gexp, and the formulas and joins of /api/query/exp.
//
// Invariants:
//   - Points are never changed in place, so series may share them.
//   - A join pays for its points before it allocates them.
//   - An error that is the request's fault is an eval.ErrInvalid or eval.ErrLimit.
package expr

import (
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// maxDepth bounds the nesting of calls, and of the parts of a formula.
const maxDepth = 64

var errTooDeep = eval.Limitf("An expression may nest at most %d levels deep", maxDepth)

// Series is the result of a query, or of a computation on such results.
type Series struct {
	eval.Result
	// Metrics are those it was computed from, each once, in order of appearance.
	Metrics []string
	// Alias, if set, is shown in place of the metric and the tags.
	Alias string
	// Source is the caller's number for the first query it was computed from.
	Source int
}

// Budget is the number of points that a request may still hold.
type Budget struct{ limit, spent int }

// NewBudget returns a budget of limit points.
func NewBudget(limit int) *Budget { return &Budget{limit: limit} }

// Spend fails once the points exceed the limit.
func (b *Budget) Spend(points int) error {
	if b.spent += points; b.spent > b.limit {
		return eval.Limitf("The expressions would take more than %d points: downsample, or narrow the range or the filters", b.limit)
	}
	return nil
}

// Axis returns every time at which one of the series has a point, in order.
func Axis(series []Series) []int64 {
	switch len(series) {
	case 0:
		return nil
	case 1:
		return series[0].Points.Times
	}
	a, b := Axis(series[:len(series)/2]), Axis(series[len(series)/2:])
	if slices.Equal(a, b) {
		return a
	}
	merged := make([]int64, 0, max(len(a), len(b)))
	for len(a) > 0 && len(b) > 0 {
		t := min(a[0], b[0])
		merged = append(merged, t)
		if a[0] == t {
			a = a[1:]
		}
		if b[0] == t {
			b = b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// Cursor reads a series at the times of an axis that includes all of its own.
type Cursor struct {
	Points column.Run
	// Fill stands in for a missing point, and for NaN.
	Fill float64
	next int
}

// At returns the value at t, which must be the next time of the axis.
func (c *Cursor) At(t int64) float64 {
	if c.next == c.Points.Len() || c.Points.Times[c.next] != t {
		return c.Fill
	}
	c.next++
	if v := c.Points.At(c.next - 1).Float(); !math.IsNaN(v) {
		return v
	}
	return c.Fill
}
