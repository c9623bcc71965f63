package window

import "math"

// direction maps values to integers, of which the greatest is wanted. Integers
// compare without a branch, which a wandering gauge would often mispredict.
type direction int64

const (
	upwards   direction = 0
	downwards direction = -1

	// nanKey loses to any number, and maps back to a NaN in both directions.
	nanKey = math.MinInt64
)

func (d direction) key(v float64) int64 {
	key := reflectNegative(int64(math.Float64bits(v))) ^ int64(d)
	if math.IsNaN(v) {
		key = nanKey
	}
	return key
}

func (d direction) value(key int64) float64 {
	return math.Float64frombits(uint64(reflectNegative(key ^ int64(d))))
}

// reflectNegative turns sign and magnitude into an order of signed integers, and back.
func reflectNegative(bits int64) int64 { return bits ^ (bits>>63)&math.MaxInt64 }

func minOverTime(e *Evaluator, values, out []float64) { e.extremes(downwards, values, out) }
func maxOverTime(e *Evaluator, values, out []float64) { e.extremes(upwards, values, out) }

// extremes visits a sample at most twice, however far windows overlap. It splits
// each window at a pivot: the extremes from every index up to the pivot were
// stored when that was set, and the extreme after it grows with the window.
func (e *Evaluator) extremes(d direction, values, out []float64) {
	if e.call.Width <= e.call.Grid.Step && !mayHoldNaN(values) {
		e.eachWindow(out, 1, func(w bounds) float64 { return d.extreme(values[w.lo:w.hi]) })
		return
	}
	upToPivot := resize(&e.keys, len(values))
	var pivot, seen int
	var afterPivot int64 // of values[pivot:seen]
	for i, w := range e.windows {
		if w.len() == 0 {
			out[i] = Absent()
			continue
		}
		if w.lo >= pivot {
			d.suffixExtremes(upToPivot[w.lo:w.hi], values[w.lo:w.hi])
			pivot, seen, afterPivot = w.hi, w.hi, nanKey
		}
		for _, v := range values[seen:w.hi] {
			afterPivot = max(afterPivot, d.key(v))
		}
		seen = w.hi
		out[i] = d.value(max(upToPivot[w.lo], afterPivot))
	}
}

func (d direction) suffixExtremes(dst []int64, values []float64) {
	dst = dst[:len(values)]
	best := int64(nanKey)
	for i := len(values) - 1; i >= 0; i-- {
		best = max(best, d.key(values[i]))
		dst[i] = best
	}
}

// extreme serves windows that do not overlap, of values without a NaN.
func (d direction) extreme(values []float64) float64 {
	key := func(v float64) int64 { return reflectNegative(int64(math.Float64bits(v))) ^ int64(d) }
	a, b := key(values[0]), key(values[len(values)-1])
	for i := 1; i < len(values)-1; i += 2 {
		a, b = max(a, key(values[i])), max(b, key(values[i+1]))
	}
	return d.value(max(a, b))
}
