// Package window evaluates PromQL's selectors and range functions over the
// samples of one series, for all steps of a query at once.
//
// Invariants:
//   - A window holds the samples after its start, up to and including its end.
//   - Results equal Prometheus's to the last bit, zero's sign aside. Comparisons
//     and differences further up a query would magnify any rounding of our own,
//     so a shortcut is taken only where it is exact.
package window

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/promql"
)

// Call is a function with all that it needs but the samples.
type Call struct {
	Function *Function
	Param    float64 // the scalar argument, if the function has one
	Grid     Grid
	Offset   int64 // ms from the end of a window to its step
	Width    int64 // ms
}

// Ends returns the ends of the windows.
func (c *Call) Ends() Grid {
	return Grid{Start: c.Grid.Start - c.Offset, Step: c.Grid.Step, Len: c.Grid.Len}
}

// bounds is a window as indexes of samples, hi excluded.
type bounds struct{ lo, hi int }

func (b bounds) len() int { return b.hi - b.lo }

// Evaluator applies one Call to one series after another, on one goroutine.
type Evaluator struct {
	ctx     context.Context
	call    Call
	scanned int // samples since ctx was last seen alive

	// These follow from the times alone, and are kept while series share them.
	times          []int64
	first          int // the step of windows[0]
	windows        []bounds
	extrapolations []extrapolation // empty until needed

	out []float64

	// Scratch for the functions.
	floats []float64
	counts []int32
	keys   []int64
	points []promql.FPoint
	spare  []*histogram.FloatHistogram
	axis   timeAxis

	// The samples of a Row.
	rowTimes  []int64
	rowValues []float64
}

var evaluators = sync.Pool{New: func() any { return new(Evaluator) }}

// NewEvaluator returns an evaluator, which should be closed. Once ctx has ended,
// its results are incomplete.
func NewEvaluator(ctx context.Context, call Call) *Evaluator {
	e := evaluators.Get().(*Evaluator)
	e.ctx, e.call, e.times, e.scanned = ctx, call, e.times[:0], samplesPerCheck
	return e
}

// Close recycles the evaluator and the last row that it returned.
func (e *Evaluator) Close() {
	e.ctx, e.spare = nil, nil
	evaluators.Put(e)
}

const samplesPerCheck = 4096

// abandons reports whether to skip a window that would be scanned. Many windows
// over one series can otherwise outlast any timeout.
func (e *Evaluator) abandons(w bounds) bool {
	if e.scanned += w.len(); e.scanned < samplesPerCheck {
		return false
	}
	if e.ctx.Err() != nil {
		return true
	}
	e.scanned = 0
	return false
}

// Apply evaluates the call over samples in time order, which it may overwrite.
// The row is trimmed, and is the caller's until the evaluator is next used.
func (e *Evaluator) Apply(times []int64, values []float64) Row {
	if !e.call.Function.seesStale && mayHoldNaN(values) {
		times, values = dropStale(times, values)
	}
	return e.apply(times, values)
}

// ApplyToRow is Apply for a subquery, whose samples are a row of another grid.
func (e *Evaluator) ApplyToRow(grid Grid, row Row) Row {
	times, values := resize(&e.rowTimes, len(row.Values)), resize(&e.rowValues, len(row.Values))
	n, t := 0, grid.Time(row.First)
	for _, v := range row.Values {
		if !IsAbsent(v) {
			times[n], values[n] = t, v
			n++
		}
		t += grid.Step
	}
	return e.apply(times[:n], values[:n])
}

func (e *Evaluator) apply(times []int64, values []float64) Row {
	if len(times) == 0 {
		return Row{}
	}
	if !equalTimes(e.times, times) {
		e.placeWindows(times)
	}
	out := resize(&e.out, len(e.windows))
	e.call.Function.apply(e, values, out)
	return Row{First: e.first, Values: out}.Trim()
}

// mayHoldNaN adds the values up, which is faster than looking at each.
func mayHoldNaN(values []float64) bool {
	var a, b float64
	for ; len(values) >= 8; values = values[8:] {
		a += (values[0] + values[1]) + (values[2] + values[3])
		b += (values[4] + values[5]) + (values[6] + values[7])
	}
	for _, v := range values {
		a += v
	}
	return math.IsNaN(a + b)
}

func dropStale(times []int64, values []float64) ([]int64, []float64) {
	n := 0
	for i, v := range values {
		if !IsAbsent(v) {
			times[n], values[n] = times[i], v
			n++
		}
	}
	return times[:n], values[:n]
}

// equalTimes is slices.Equal, but arrays are compared with vector instructions.
func equalTimes(a, b []int64) bool {
	const block = 32
	if len(a) != len(b) {
		return false
	}
	for ; len(a) >= block; a, b = a[block:], b[block:] {
		if *(*[block]int64)(a) != *(*[block]int64)(b) {
			return false
		}
	}
	return slices.Equal(a, b)
}

// placeWindows finds the bounds of the windows from the first that can hold one
// of the times to the last.
func (e *Evaluator) placeWindows(times []int64) {
	e.times = append(e.times[:0], times...)
	e.extrapolations = e.extrapolations[:0]
	ends, width := e.call.Ends(), e.call.Width
	e.first = ends.StepsBefore(times[0])
	windows := resize(&e.windows, max(0, ends.StepsBefore(times[len(times)-1]+width)-e.first))

	// Samples mostly come at a steady pace, so a window moves as far as the last did.
	var last, move bounds
	for i := range windows {
		end := ends.Time(e.first + i)
		w := bounds{firstAfter(times, end-width, last.lo+move.lo), firstAfter(times, end, last.hi+move.hi)}
		windows[i], last, move = w, w, bounds{w.lo - last.lo, w.hi - last.hi}
	}
}

// firstAfter returns the index of the first time after t, searching from a guess.
func firstAfter(times []int64, t int64, guess int) int {
	i := min(guess, len(times))
	for i < len(times) && times[i] <= t {
		i++
	}
	for i > 0 && times[i-1] > t {
		i--
	}
	return i
}

// resize sets the length of a scratch buffer, whose content is then undefined.
func resize[T any](buf *[]T, n int) []T {
	*buf = slices.Grow((*buf)[:0], n)[:n]
	return *buf
}
