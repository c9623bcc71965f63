package window

import (
	"math"
	"time"
)

// extrapolation stretches the change between a window's first and last samples
// to the whole window. Durations are in seconds.
type extrapolation struct {
	sampled, toStart, toEnd float64
	factor                  float64
	// A counter is not extrapolated back below zero. That can only matter if its
	// first value is at most this share of its increase.
	nearZero float64
}

func (x *extrapolation) factorFrom(toStart, divisor float64) float64 {
	return (x.sampled + toStart + x.toEnd) / x.sampled / divisor
}

// extrapolate returns the extrapolation of each window with two samples or more.
func (e *Evaluator) extrapolate(divisor float64) []extrapolation {
	if len(e.extrapolations) > 0 {
		return e.extrapolations
	}
	all, ends := resize(&e.extrapolations, len(e.windows)), e.call.Ends()

	// Steady scrapes give one window after another the same shape.
	type shape struct{ lead, sampled, gaps int64 }
	var known shape
	var x extrapolation
	for i, w := range e.windows {
		if w.len() < 2 {
			continue
		}
		start, first := ends.Time(e.first+i)-e.call.Width, e.times[w.lo]
		if s := (shape{first - start, e.times[w.hi-1] - first, int64(w.len() - 1)}); s != known {
			known = s
			x.sampled = seconds(s.sampled)
			gap := x.sampled / float64(s.gaps)
			x.toStart, x.toEnd = reach(s.lead, gap), reach(e.call.Width-s.lead-s.sampled, gap)
			x.factor = x.factorFrom(x.toStart, divisor)
			x.nearZero = x.toStart / x.sampled * (1 + 1e-9) // errs towards the exact test
		}
		all[i] = x
	}
	return all
}

// reach returns how far to extrapolate towards an edge that is ms away. A series
// that stops well short of it is taken to last half its usual gap longer.
func reach(ms int64, gap float64) float64 {
	if distance := seconds(ms); distance < gap*1.1 {
		return distance
	}
	return gap / 2
}

func delta(e *Evaluator, values, out []float64) {
	extrapolations := e.extrapolate(1)
	for i, w := range e.windows {
		out[i] = Absent()
		if w.len() >= 2 {
			out[i] = (values[w.hi-1] - values[w.lo]) * extrapolations[i].factor
		}
	}
}

func rate(e *Evaluator, values, out []float64) {
	e.counterIncrease(values, out, (time.Duration(e.call.Width) * time.Millisecond).Seconds())
}

func increase(e *Evaluator, values, out []float64) { e.counterIncrease(values, out, 1) }

func (e *Evaluator) counterIncrease(values, out []float64, divisor float64) {
	extrapolations := e.extrapolate(divisor)
	lost, resetsUpTo := e.findResets(values)
	lostBefore := e.exactPrefixSums(lost)
	for i, w := range e.windows {
		if w.len() < 2 {
			out[i] = Absent()
			continue
		}
		first := values[w.lo]
		rise := values[w.hi-1] - first
		if len(lost) > 0 {
			from, to := resetsUpTo[w.lo], resetsUpTo[w.hi-1]
			if lostBefore != nil && isSmallInteger(rise) {
				rise += float64(lostBefore[to] - lostBefore[from])
			} else if !e.abandons(w) {
				for _, v := range lost[from:to] {
					rise += v
				}
			}
		}
		x := &extrapolations[i]
		factor := x.factor
		if first <= rise*x.nearZero && rise > 0 && first >= 0 {
			if toZero := x.sampled * (first / rise); toZero < x.toStart {
				factor = x.factorFrom(toZero, divisor)
			}
		}
		out[i] = rise * factor
	}
}

// findResets returns the value before each fall of a counter and, if there is
// one, how many falls there are up to each sample.
func (e *Evaluator) findResets(values []float64) (lost []float64, resetsUpTo []int32) {
	if !falls(values) {
		return nil, nil
	}
	lost, resetsUpTo = resize(&e.floats, len(values)), resize(&e.counts, len(values))
	n, previous := 0, values[0]
	for i, v := range values {
		// Without a branch, since a gauge falls at random.
		lost[n] = previous
		n += oneIf(v < previous)
		resetsUpTo[i], previous = int32(n), v
	}
	return lost[:n], resetsUpTo
}

func falls(v []float64) bool {
	for ; len(v) > 4; v = v[4:] {
		if v[1] < v[0] || v[2] < v[1] || v[3] < v[2] || v[4] < v[3] {
			return true
		}
	}
	for i := 1; i < len(v); i++ {
		if v[i] < v[i-1] {
			return true
		}
	}
	return false
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

func irate(e *Evaluator, values, out []float64) {
	e.eachWindow(out, 2, func(w bounds) float64 {
		previous, rise := values[w.hi-2], values[w.hi-1]
		if reset := rise < previous; !reset {
			rise -= previous
		}
		return rise / seconds(e.times[w.hi-1]-e.times[w.hi-2])
	})
}

func idelta(e *Evaluator, values, out []float64) {
	e.eachWindow(out, 2, func(w bounds) float64 { return values[w.hi-1] - values[w.hi-2] })
}

func resets(e *Evaluator, values, out []float64) {
	e.countPairs(values, out, func(previous, v float64) bool { return v < previous })
}

func changes(e *Evaluator, values, out []float64) {
	e.countPairs(values, out, func(previous, v float64) bool {
		return v != previous && (!math.IsNaN(v) || !math.IsNaN(previous))
	})
}

// countPairs counts the neighbouring samples in each window that pass a test.
func (e *Evaluator) countPairs(values, out []float64, test func(previous, v float64) bool) {
	upTo := resize(&e.counts, len(values))
	n, previous := 0, values[0]
	for i, v := range values {
		n += oneIf(test(previous, v))
		upTo[i], previous = int32(n), v
	}
	e.eachWindow(out, 1, func(w bounds) float64 { return float64(upTo[w.hi-1] - upTo[w.lo]) })
}
