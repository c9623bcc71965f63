package window

import "math"

func minOverTime(e *Evaluator, values, out []float64) {
	for i, v := range values {
		values[i] = -v
	}
	maxOverTime(e, values, out)
	for i, v := range out {
		if !IsAbsent(v) {
			out[i] = -v
		}
	}
}

// greater prefers any number to NaN, and the earlier of two equal values.
func greater(earlier, later float64) float64 {
	if later > earlier || math.IsNaN(earlier) {
		return later
	}
	return earlier
}

// maxOverTime visits a sample at most twice, however far windows overlap. It
// splits each window at a pivot: the maxima from every index up to the pivot
// were stored when that was set, and the maximum after it grows with the window.
func maxOverTime(e *Evaluator, values, out []float64) {
	upToPivot := resize(&e.floats, len(values))
	var pivot, seen int
	var afterPivot float64 // of values[pivot:seen]
	e.eachWindow(out, 1, func(w bounds) float64 {
		if w.lo >= pivot {
			best := math.NaN()
			for i := w.hi - 1; i >= w.lo; i-- {
				best = greater(values[i], best)
				upToPivot[i] = best
			}
			pivot, seen, afterPivot = w.hi, w.hi, math.NaN()
		}
		for _, v := range values[seen:w.hi] {
			afterPivot = greater(afterPivot, v)
		}
		seen = w.hi
		return greater(upToPivot[w.lo], afterPivot)
	})
}

// quantileOverTime needs a parameter from 0 to 1.
func quantileOverTime(e *Evaluator, values, out []float64) {
	scratch := resize(&e.floats, len(values))
	e.eachWindow(out, 1, func(w bounds) float64 {
		numbers := scratch[:0]
		for _, v := range values[w.lo:w.hi] {
			if !math.IsNaN(v) {
				numbers = append(numbers, v)
			}
		}
		rank := e.call.Param * float64(w.len()-1)
		below := int(rank)
		weight := rank - float64(below)
		// NaNs rank lowest.
		if below -= w.len() - len(numbers); below < 0 {
			return math.NaN()
		}
		lower, upper := selectPair(numbers, below)
		if weight == 0 {
			return lower
		}
		return lower*(1-weight) + upper*weight
	})
}

// selectPair returns the numbers of ranks k and k+1, the second being +Inf if
// there is none. It reorders the numbers.
func selectPair(numbers []float64, k int) (kth, next float64) {
	next = math.Inf(1)
	// Pivots are drawn at random, so that no shape of series is slow.
	random := uint32(len(numbers))
	for len(numbers) > 1 {
		random = random*1664525 + 1013904223
		pivot := numbers[uint64(random)*uint64(len(numbers))>>32]
		less := partition(numbers, func(v float64) bool { return v < pivot })
		if k < less {
			numbers, next = numbers[:less], pivot
			continue
		}
		upTo := less + partition(numbers[less:], func(v float64) bool { return v <= pivot })
		switch {
		case k >= upTo:
			numbers, k = numbers[upTo:], k-upTo
		case k+1 < upTo:
			return pivot, pivot
		default:
			for _, v := range numbers[upTo:] {
				next = min(next, v)
			}
			return pivot, next
		}
	}
	return numbers[0], next
}

// partition moves the numbers that pass a test to the front, without a branch
// on the outcome, and counts them.
func partition(numbers []float64, test func(float64) bool) int {
	n := 0
	for i, v := range numbers {
		numbers[i], numbers[n] = numbers[n], v
		n += oneIf(test(v))
	}
	return n
}
