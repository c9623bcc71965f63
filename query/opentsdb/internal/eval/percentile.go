package eval

import (
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// Percentiles and positions are in thousandths, so that they are exact.
const thousand = 1000

// An estimator gives the position, counted from 1, of percentile p among n
// sorted values. The names are Hyndman and Fan's.
type estimator func(n, p int64) int64

func upperMiddle(n, _ int64) int64 { return (n/2 + 1) * thousand }
func estimateR6(n, p int64) int64  { return p * (n + 1) }
func estimateR7(n, p int64) int64  { return thousand + p*(n-1) }
func estimateR3(n, p int64) int64  { return int64(math.RoundToEven(float64(n*p)/thousand)) * thousand }

// population keeps every value.
type population struct {
	floats []float64
	ints   []int64
}

func percentileRule(estimate estimator, p int64) *rule[population] {
	return &rule[population]{
		keepsValues: true,
		form:        populationForm,
		add: func(all *population, n column.Number, _ int32) {
			if n.Kind == column.Int {
				all.ints = append(all.ints, int64(n.Bits))
			} else {
				all.floats = append(all.floats, n.Float())
			}
		},
		merge: func(all, other *population) {
			all.floats, all.ints = append(all.floats, other.floats...), append(all.ints, other.ints...)
		},
		result: func(all *population) column.Number {
			if len(all.floats) == 0 {
				return percentile(all.ints, estimate, p, column.IntNumber)
			}
			for _, i := range all.ints {
				all.floats = append(all.floats, float64(i))
			}
			return percentile(all.floats, estimate, p, column.FloatNumber)
		},
		reduce: func(values []float64) float64 {
			if slices.ContainsFunc(values, math.IsNaN) {
				return math.NaN()
			}
			return percentile(values, estimate, p, column.FloatNumber).Float()
		},
	}
}

// percentile sorts values, and interpolates at the estimated position.
func percentile[T int64 | float64](values []T, estimate estimator, p int64, number func(T) column.Number) column.Number {
	n := int64(len(values))
	if n == 0 {
		return noValue
	}
	slices.Sort(values)
	position := min(max(estimate(n, p), thousand), n*thousand) - thousand
	i := position / thousand
	return between(number(values[i]), number(values[min(i+1, n-1)]), position%thousand, thousand)
}
