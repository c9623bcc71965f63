package window

import "math"

// lanes is how many windows are worked on side by side. Each step of one waits
// for the step before, division and all, which would leave the processor idle.
const lanes = 8

// spread is the state of Welford's method.
type spread struct{ mean, squares finiteSum }

// add takes in the count-th value.
func (s *spread) add(v, count float64) {
	delta := v - s.mean.value()
	s.mean = s.mean.plus(delta / count)
	s.squares = s.squares.plus(delta * (v - s.mean.value()))
}

func stdvarOverTime(e *Evaluator, values, out []float64) {
	for first := 0; first < len(e.windows); first += lanes {
		windows := e.windows[first:min(first+lanes, len(e.windows))]
		if e.abandons(bounds{windows[0].lo, windows[len(windows)-1].hi}) {
			windows = make([]bounds, len(windows))
		}
		spreads := spreadsOf(windows, values)
		for i, w := range windows {
			variance := Absent()
			if w.len() > 0 {
				if variance = spreads[i].squares.value() / float64(w.len()); !IsFinite(variance) {
					e.applyPrometheus("stdvar_over_time", values, out)
					return
				}
			}
			out[first+i] = variance
		}
	}
}

// spreadsOf takes at most lanes windows.
func spreadsOf(windows []bounds, values []float64) (spreads [lanes]spread) {
	longest := 0
	for _, w := range windows {
		longest = max(longest, w.len())
	}
	for n := range longest {
		count := float64(n + 1)
		for i, w := range windows {
			if at := w.lo + n; at < w.hi {
				spreads[i].add(values[at], count)
			}
		}
	}
	return spreads
}

func stddevOverTime(e *Evaluator, values, out []float64) {
	stdvarOverTime(e, values, out)
	for i, variance := range out {
		if !IsAbsent(variance) {
			out[i] = math.Sqrt(variance)
		}
	}
}
