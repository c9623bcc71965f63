package window

import (
	"math"

	"github.com/prometheus/prometheus/util/kahansum"
)

// Integers whose magnitudes add up to less than twice this are summed exactly,
// and so to the same result in any order.
const smallInteger = 1 << 52

func isSmallInteger(v float64) bool { return math.Abs(v) < smallInteger && v == float64(int64(v)) }

// exactPrefixSums returns the sum of the values before each index, up to
// len(values). It returns nil unless all sums of these values are exact.
func (e *Evaluator) exactPrefixSums(values []float64) []int64 {
	before := resize(&e.keys, len(values)+1)
	before[0] = 0
	after := before[1:][:len(values)]
	var sum, magnitudes int64 // the latter has every bit that any has
	for i, v := range values {
		whole := int64(v)
		if float64(whole) != v {
			return nil
		}
		sum, magnitudes = sum+whole, magnitudes|(whole^whole>>63)
		after[i] = sum
	}
	if (float64(magnitudes)+1)*float64(len(values)) >= smallInteger {
		return nil
	}
	return before
}

func compensatedSum(values []float64) (sum, correction float64) {
	for _, v := range values {
		sum, correction = kahansum.Inc(v, sum, correction)
	}
	return sum, correction
}

func sumOverTime(e *Evaluator, values, out []float64) {
	if before := e.exactPrefixSums(values); before != nil {
		e.eachWindow(out, 1, func(w bounds) float64 { return float64(before[w.hi] - before[w.lo]) })
		return
	}
	e.scanWindows(values, out, func(window []float64) float64 {
		sum, correction := compensatedSum(window)
		return sum + correction
	})
}

func avgOverTime(e *Evaluator, values, out []float64) {
	if before := e.exactPrefixSums(values); before != nil {
		e.eachWindow(out, 1, func(w bounds) float64 { return float64(before[w.hi]-before[w.lo]) / float64(w.len()) })
		return
	}
	overflowed := false
	e.scanWindows(values, out, func(window []float64) float64 {
		sum, correction := compensatedSum(window)
		overflowed = overflowed || !IsFinite(sum)
		n := float64(len(window))
		return sum/n + correction/n
	})
	if overflowed {
		// The mean may be finite all the same.
		e.applyPrometheus("avg_over_time", values, out)
	}
}
