package eval

import (
	"math"
	"math/bits"

	"github.com/halitedb/halite/colstore/column"
)

// The arithmetic here gives an integer if the operands are integers and the
// outcome is an exact int64, and otherwise a float.

var noValue = column.FloatNumber(math.NaN())

func isNaN(n column.Number) bool {
	return n.Kind == column.Float && math.IsNaN(math.Float64frombits(n.Bits))
}

func bothInts(a, b column.Number) (x, y int64, ok bool) {
	return int64(a.Bits), int64(b.Bits), a.Kind == column.Int && b.Kind == column.Int
}

func less(a, b column.Number) bool {
	if x, y, ok := bothInts(a, b); ok {
		return x < y
	}
	return a.Float() < b.Float()
}

func plus(a, b column.Number) column.Number {
	if x, y, ok := bothInts(a, b); ok && (x+y < x) == (y < 0) {
		return column.IntNumber(x + y)
	}
	return column.FloatNumber(a.Float() + b.Float())
}

// Minus returns a - b, as an integer if it is one exactly.
func Minus(a, b column.Number) column.Number {
	if x, y, ok := bothInts(a, b); ok && (x-y > x) == (y < 0) {
		return column.IntNumber(x - y)
	}
	return column.FloatNumber(a.Float() - b.Float())
}

// Times returns a * b, as an integer if it is one exactly.
func Times(a, b column.Number) column.Number {
	if x, y, ok := bothInts(a, b); ok && (x == 0 || x*y/x == y && (x != -1 || y != math.MinInt64)) {
		return column.IntNumber(x * y)
	}
	return column.FloatNumber(a.Float() * b.Float())
}

// between returns the value part/whole of the way from a to b, for part in [0, whole).
func between(a, b column.Number, part, whole int64) column.Number {
	if part == 0 || a == b {
		return a
	}
	if x, y, ok := bothInts(a, b); ok {
		hi, lo := bits.Mul64(uint64(max(x, y)-min(x, y)), uint64(part))
		if step, remainder := bits.Div64(hi, lo, uint64(whole)); remainder == 0 {
			if y < x {
				step = -step
			}
			return column.IntNumber(x + int64(step))
		}
	}
	return column.FloatNumber(floatBetween(a.Float(), b.Float(), part, whole))
}

func floatBetween(a, b float64, part, whole int64) float64 {
	if a == b { // also if they are infinite
		return a
	}
	return a + float64(part)*(b-a)/float64(whole)
}

// floorDiv divides by a positive d, rounding down.
func floorDiv(n, d int64) int64 {
	if n < 0 {
		n -= d - 1
	}
	return n / d
}
