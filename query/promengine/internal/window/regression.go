package window

import (
	"math"
	"slices"
)

func deriv(e *Evaluator, values, out []float64) {
	origin := func(i int) int64 { return e.times[e.windows[i].lo] }
	if !e.fitLines(values, out, origin, func(slope, _ float64) float64 { return slope }) {
		e.applyPrometheus("deriv", values, out)
	}
}

func predictLinear(e *Evaluator, values, out []float64) {
	origin := func(i int) int64 { return e.call.Grid.Time(e.first + i) }
	if !e.fitLines(values, out, origin, func(slope, intercept float64) float64 { return slope*e.call.Param + intercept }) {
		e.applyPrometheus("predict_linear", values, out)
	}
}

// fitLines sets out from the least-squares line through each window, whose time
// is counted from origin. It gives up on sums that are not finite.
func (e *Evaluator) fitLines(values, out []float64, origin func(window int) int64, result func(slope, intercept float64) float64) bool {
	before := e.exactPrefixSums(values)
	for i, w := range e.windows {
		if out[i] = Absent(); w.len() < 2 || e.abandons(w) {
			continue
		}
		ys := values[w.lo:w.hi]
		if !math.IsInf(ys[0], 0) && !slices.ContainsFunc(ys, func(y float64) bool { return y != ys[0] }) {
			out[i] = result(0, ys[0])
			continue
		}
		x := e.axis.at(e.times[w.lo:w.hi], origin(i))
		var sumY float64
		if before != nil {
			sumY = float64(before[w.hi] - before[w.lo])
		} else {
			sumY = total(ys)
		}
		sumXY, n := dotProduct(x.seconds, ys), float64(len(ys))
		if !IsFinite(sumY) || !IsFinite(sumXY) {
			return false
		}
		slope := (sumXY - x.sum*sumY/n) / (x.squares - x.sum*x.sum/n)
		out[i] = result(slope, sumY/n-slope*x.sum/n)
	}
	return true
}

// timeAxis is the part of a fit that follows from a window's times alone.
// Steady scrapes give one window after another the same.
type timeAxis struct {
	offsets      []int64 // from the origin, in ms
	seconds      []float64
	sum, squares float64
}

// at returns the axis, moved to these times.
func (x *timeAxis) at(times []int64, origin int64) *timeAxis {
	if slices.EqualFunc(times, x.offsets, func(t, offset int64) bool { return t-origin == offset }) {
		return x
	}
	offsets, secs := resize(&x.offsets, len(times)), resize(&x.seconds, len(times))
	for i, t := range times {
		offsets[i], secs[i] = t-origin, seconds(t-origin)
	}
	x.sum, x.squares = total(secs), dotProduct(secs, secs)
	return x
}
