package window

import "math"

// finiteSum is Prometheus's compensated sum without its branches. The two agree to the
// last bit, since both keep the exact error of each addition, unless one is not finite.
type finiteSum struct{ sum, lost float64 }

func (s finiteSum) plus(v float64) finiteSum {
	v = float64(v) // keeps a product from being fused with the addition
	sum := s.sum + v
	taken := sum - s.sum
	return finiteSum{sum, s.lost + ((s.sum - (sum - taken)) + (v - taken))}
}

func (s finiteSum) value() float64 { return s.sum + s.lost }

// IsFinite reports whether v is neither infinite nor NaN.
func IsFinite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func total(values []float64) float64 {
	var s finiteSum
	for _, v := range values {
		s = s.plus(v)
	}
	return s.value()
}

func dotProduct(xs, ys []float64) float64 {
	var s finiteSum
	for i, y := range ys[:len(xs)] {
		s = s.plus(xs[i] * y)
	}
	return s.value()
}
