package codec

import (
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"github.com/halitedb/halite/colstore/internal/wire"
)

// maxScale is the last power of ten that a float64 holds exactly.
const maxScale = 22

var powersOfTen = [maxScale + 1]float64{
	1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11,
	1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
}

func bitsOf(v float64) int64   { return int64(math.Float64bits(v)) }
func withBits(b int64) float64 { return math.Float64frombits(uint64(b)) }

// asBits views values as their bits, which saves a pass over each column of Ints.
func asBits(values []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(values))), len(values))
}

// toWhole stores values in dst if each is a whole number that comes back exactly.
func toWhole(dst []int64, values []float64) bool {
	dst = dst[:len(values)]
	for i, v := range values {
		if dst[i] = int64(v); bitsOf(float64(dst[i])) != bitsOf(v) {
			return false
		}
	}
	return true
}

// toDecimal returns the digits for which digits/power is nearest to v, or the
// fallback if there are none, and what the quotient's bits lack to be v's.
func toDecimal(v, power float64, fallback int64) (digits, correction int64) {
	digits = fallback
	if scaled := v * power; math.Abs(scaled) < 1<<62 {
		digits = int64(scaled + math.Copysign(0.5, scaled))
	}
	return digits, bitsOf(v) - bitsOf(float64(digits)/power)
}

// toDecimals applies toDecimal to values, and reports whether any needs a
// correction. A NaN or an infinity repeats the digits before it.
func toDecimals(digits, corrections []int64, values []float64, scale form) bool {
	var last, corrected int64
	power := powersOfTen[scale]
	for i, v := range values {
		last, corrections[i] = toDecimal(v, power, last)
		digits[i] = last
		corrected |= corrections[i]
	}
	return corrected != 0
}

// chooseScale returns the number of decimal places at which a sample of values
// takes the fewest bits, or floatBits if they are no shorter as decimals.
func chooseScale(values []float64) form {
	var buf [8]float64
	sample := sampleChanges(buf[:0:min(len(buf), 3+len(values)/16)], values)
	if len(sample) == 0 {
		return 0
	}
	// Decimals must beat a float's 53 bits clearly, since they take longer to
	// decode. A widened float32 ends in 29 zeros, which cost nothing.
	best, bestCost := floatBits, 51*len(sample)
	if !slices.ContainsFunc(sample, func(v float64) bool { return float64(float32(v)) != v }) {
		bestCost = 26 * len(sample)
	}
	for scale := form(0); scale <= maxScale; scale++ {
		var digitBits, correctionBits int
		for _, v := range sample {
			digits, correction := toDecimal(math.Abs(v), powersOfTen[scale], math.MaxInt64)
			digitBits += bits.Len64(uint64(digits))
			correctionBits += bits.Len64(wire.Zigzag(correction))
		}
		if digitBits+correctionBits < bestCost {
			best, bestCost = scale, digitBits+correctionBits
		}
		if digitBits >= bestCost {
			break
		}
	}
	return best
}

// sampleChanges fills dst's capacity from all over values. It passes over
// repeats, zeros, NaNs and infinities, which say nothing about the scale.
func sampleChanges(dst, values []float64) []float64 {
	stride := (len(values) + cap(dst) - 1) / cap(dst)
	var last float64
	for i := 0; i < len(values) && len(dst) < cap(dst); i++ {
		if v := values[i]; v != last && v != 0 && math.Abs(v) <= math.MaxFloat64 {
			dst, last = append(dst, v), v
			i += stride - 1
		}
	}
	return dst
}
