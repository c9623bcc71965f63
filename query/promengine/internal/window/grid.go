package window

import (
	"math"

	"github.com/prometheus/prometheus/model/value"
)

// MaxSteps bounds the scratch of one Evaluator, which no limit on values counts.
const MaxSteps = 1 << 20

// Grid is the evenly spaced times, in ms, at which an expression is evaluated.
type Grid struct {
	Start, Step int64
	Len         int
}

// NewGrid returns the times from start up to end. step must be positive.
func NewGrid(start, end, step int64) Grid {
	if end < start {
		return Grid{Start: start, Step: step}
	}
	return Grid{Start: start, Step: step, Len: int((end-start)/step) + 1}
}

// Time returns the time of step i.
func (g Grid) Time(i int) int64 { return g.Start + int64(i)*g.Step }

// Last returns the time of the last step.
func (g Grid) Last() int64 { return g.Time(g.Len - 1) }

// StepsBefore returns how many steps lie before t.
func (g Grid) StepsBefore(t int64) int {
	if t <= g.Start {
		return 0
	}
	return int(min((t-g.Start-1)/g.Step+1, int64(g.Len)))
}

// Absent returns what stands for "no value" in a Row. It is the stale marker,
// which PromQL never yields as a value.
func Absent() float64 { return math.Float64frombits(value.StaleNaN) }

// IsAbsent reports whether v is Absent.
func IsAbsent(v float64) bool { return math.Float64bits(v) == value.StaleNaN }

// Row is the values of one series at consecutive steps of a grid. It covers
// only part of the grid, so that a short-lived series costs little.
type Row struct {
	First  int // the step of Values[0]
	Values []float64
}

// End returns the step after the last.
func (r Row) End() int { return r.First + len(r.Values) }

// IsEmpty reports whether the row covers no step.
func (r Row) IsEmpty() bool { return len(r.Values) == 0 }

// At returns the value at any step of the grid.
func (r Row) At(step int) float64 {
	if i := step - r.First; uint(i) < uint(len(r.Values)) {
		return r.Values[i]
	}
	return Absent()
}

// Trim cuts off the absent values at both ends.
func (r Row) Trim() Row {
	first, end := 0, len(r.Values)
	for first < end && IsAbsent(r.Values[first]) {
		first++
	}
	for first < end && IsAbsent(r.Values[end-1]) {
		end--
	}
	return Row{First: r.First + first, Values: r.Values[first:end]}
}
