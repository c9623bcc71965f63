package window

import "math"

func quantileOverTime(e *Evaluator, values, out []float64) {
	scratch := resize(&e.floats, len(values))
	e.scanWindows(values, out, func(window []float64) float64 { return Quantile(e.call.Param, window, scratch) })
}

// Quantile returns PromQL's q-quantile of some values, for q from 0 to 1. NaNs rank
// lowest. scratch must be as long as values.
func Quantile(q float64, values, scratch []float64) float64 {
	rank := q * float64(len(values)-1)
	k := int(rank)
	lower, upper := rankedPair(values, k, scratch)
	weight := rank - float64(k)
	if weight == 0 {
		return lower
	}
	return lower*(1-weight) + upper*weight
}

// rankedPair returns the values of ranks k and, if there is one, k+1.
func rankedPair(values []float64, k int, scratch []float64) (kth, next float64) {
	// High quantiles of short windows, the usual kind, need only the very top.
	if fromTop := len(values) - 1 - k; fromTop < 4 {
		top := greatestKeys(values)
		return upwards.value(top[fromTop]), upwards.value(top[max(0, fromTop-1)])
	}
	numbers := scratch[:0]
	for _, v := range values {
		if !math.IsNaN(v) {
			numbers = append(numbers, v)
		}
	}
	if k -= len(values) - len(numbers); k < 0 {
		return math.NaN(), math.NaN()
	}
	return selectPair(numbers, k)
}

// greatestKeys returns the keys of the four greatest values, in falling order.
func greatestKeys(values []float64) [4]int64 {
	var a, b, c, d int64 = nanKey, nanKey, nanKey, nanKey
	for _, v := range values {
		key := upwards.key(v)
		a, b, c, d = max(a, key), max(b, min(a, key)), max(c, min(b, key)), max(d, min(c, key))
	}
	return [4]int64{a, b, c, d}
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
