package eval

import (
	"math"

	"github.com/halitedb/halite/colstore/column"
)

// sum adds integers and floats apart, so that the integers' total is exact
// whatever their order.
type sum struct {
	floats         float64
	ints           int64
	wraps          int32 // the integers' total is ints + wraps * 2^64
	nFloats, nInts int32
}

func sumRule(result func(*sum) column.Number, reduce func([]float64) float64) *rule[sum] {
	return &rule[sum]{add: (*sum).add, merge: (*sum).merge, result: result, form: sumForm, addEach: addToSums, reduce: reduce}
}

var squareSumRule = &rule[sum]{
	add:    func(s *sum, n column.Number, rank int32) { s.add(Times(n, n), rank) },
	merge:  (*sum).merge,
	result: (*sum).total,
	form:   sumForm,
}

func (s *sum) add(n column.Number, _ int32) {
	if n.Kind == column.Int {
		s.addInts(int64(n.Bits), 1)
	} else {
		s.addFloat(n.Float())
	}
}

func (s *sum) addFloat(v float64) {
	if !math.IsNaN(v) {
		s.floats += v
		s.nFloats++
	}
}

func (s *sum) addInts(total int64, n int32) {
	if (s.ints+total < s.ints) != (total < 0) {
		s.wraps += int32(total>>63 | 1)
	}
	s.ints += total
	s.nInts += n
}

func addToSums(sums []sum, values *column.Run) {
	if len(values.Kinds) == 0 {
		for i, v := range values.Values[:len(sums)] {
			sums[i].addFloat(v)
		}
		return
	}
	for i, kind := range values.Kinds[:len(sums)] {
		if v := values.Values[i]; kind == column.Int {
			sums[i].addInts(int64(math.Float64bits(v)), 1)
		} else {
			sums[i].addFloat(v)
		}
	}
}

func (s *sum) merge(other *sum) {
	s.addInts(other.ints, other.nInts)
	s.wraps += other.wraps
	s.floats += other.floats
	s.nFloats += other.nFloats
}

func (s *sum) total() column.Number {
	switch {
	case s.nFloats+s.nInts == 0:
		return noValue
	case s.nFloats == 0 && s.wraps == 0:
		return column.IntNumber(s.ints)
	}
	return column.FloatNumber(float64(s.wraps)*0x1p64 + float64(s.ints) + s.floats)
}

func (s *sum) mean() column.Number {
	total, n := s.total(), int64(s.nFloats+s.nInts)
	if total.Kind == column.Int && s.ints%n == 0 {
		return column.IntNumber(s.ints / n)
	}
	return column.FloatNumber(total.Float() / float64(n))
}

func (s *sum) count() column.Number {
	if s.nInts > 0 && s.nFloats == 0 {
		return column.IntNumber(int64(s.nInts))
	}
	return column.FloatNumber(float64(s.nFloats + s.nInts))
}

func sumOf(values []float64) (total float64) {
	for _, v := range values {
		total += v
	}
	return total
}

func meanOf(values []float64) float64 { return sumOf(values) / float64(len(values)) }

func countOf(values []float64) float64 {
	n := 0
	for _, v := range values {
		if !math.IsNaN(v) {
			n++
		}
	}
	return float64(n)
}

// running is the outcome so far of an operation on two numbers.
type running struct {
	value column.Number
	seen  bool
}

func runningRule(combine func(a, b column.Number) column.Number) *rule[running] {
	add := func(r *running, n column.Number, _ int32) {
		if r.seen {
			n = combine(r.value, n)
		}
		*r = running{n, true}
	}
	return &rule[running]{
		form: runningForm,
		add:  add,
		merge: func(r, other *running) {
			if other.seen {
				add(r, other.value, 0)
			}
		},
		result: func(r *running) column.Number {
			if !r.seen {
				return noValue
			}
			return r.value
		},
	}
}

var productRule = runningRule(Times)

// extremeRule keeps the greatest value if sign is 1, and the least if it is -1.
func extremeRule(sign float64, reduce func([]float64) float64) *rule[running] {
	r := runningRule(func(a, b column.Number) column.Number {
		if sign > 0 && less(a, b) || sign < 0 && less(b, a) {
			return b
		}
		return a
	})
	r.reduce = reduce
	r.addEach = func(extremes []running, values *column.Run) {
		for i := range extremes {
			e, n := &extremes[i], values.At(i)
			if beaten := e.seen && sign*n.Float() < sign*e.value.Float(); !beaten && !isNaN(n) {
				r.add(e, n, 0)
			}
		}
	}
	return r
}

// ends holds the values of lowest and of highest rank.
type ends struct {
	first, last         column.Number
	firstRank, lastRank int32
	seen                bool
}

func endsRule(result func(*ends) column.Number, reduce func([]float64) float64) *rule[ends] {
	return &rule[ends]{
		form: endsForm,
		add:  (*ends).add,
		merge: func(e, other *ends) {
			if other.seen {
				e.add(other.first, other.firstRank)
				e.add(other.last, other.lastRank)
			}
		},
		result: func(e *ends) column.Number {
			if !e.seen {
				return noValue
			}
			return result(e)
		},
		reduce: reduce,
	}
}

func (e *ends) add(n column.Number, rank int32) {
	if !e.seen || rank < e.firstRank {
		e.first, e.firstRank = n, rank
	}
	if !e.seen || rank > e.lastRank {
		e.last, e.lastRank = n, rank
	}
	e.seen = true
}

// spread holds the sum of squared distances from the mean, which, unlike a
// plain sum of squares, stays accurate when the values are large and close.
type spread struct{ n, mean, squares float64 }

var deviationRule = &rule[spread]{
	add:    func(s *spread, n column.Number, _ int32) { s.merge(&spread{n: 1, mean: n.Float()}) },
	merge:  (*spread).merge,
	form:   spreadForm,
	result: func(s *spread) column.Number { return column.FloatNumber(math.Sqrt(s.squares / s.n)) },
}

func (s *spread) merge(other *spread) {
	switch {
	case s.n == 0:
		*s = *other
	case other.n > 0:
		distance, share := other.mean-s.mean, other.n/(s.n+other.n)
		s.squares += other.squares + distance*distance*s.n*share
		s.mean += distance * share
		s.n += other.n
	}
}
