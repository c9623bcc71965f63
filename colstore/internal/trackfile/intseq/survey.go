package intseq

import (
	"math/bits"
	"slices"

	"github.com/halitedb/halite/colstore/internal/wire"
)

// chooseOrder returns how often values should be differenced.
func chooseOrder(values []int64) int {
	const samples = 64
	pairs := (len(values) - maxOrder) / 2
	if pairs < 1 {
		return 0
	}
	stride := pairs/samples | 1
	spreads := measureSpreads(values, pairs, stride)
	if stride > 1 && 2*slices.Min(spreads[:]) < pairs/stride {
		// The cost lies in rare events, which a sample misses.
		stride = 1
		spreads = measureSpreads(values, pairs, stride)
	}
	// Most series are random walks, so the others must win by more than noise.
	spreads[1] -= min(pairs/stride/16, spreads[1]/16)
	order := 1
	if spreads[0] <= spreads[order] {
		order = 0
	}
	if spreads[2] < spreads[order] {
		order = 2
	}
	return order
}

// measureSpreads estimates each order's cost without knowing its center: it sums
// the widths of the gaps between differences at mirrored positions.
func measureSpreads(values []int64, pairs, stride int) (spreads [maxOrder + 1]int) {
	var s0, s1, s2 int
	for i := 0; i < pairs; i += stride {
		left, right := (*[3]int64)(values[i:]), (*[3]int64)(values[len(values)-3-i:])
		a, b, c := left[0]-right[0], left[1]-right[1], left[2]-right[2]
		s0 += signedWidth(c)
		s1 += signedWidth(c - b)
		s2 += signedWidth(c - 2*b + a)
	}
	return [...]int{s0, s1, s2}
}

func signedWidth(v int64) int { return bits.Len64(wire.Zigzag(v)) }

// summary describes a sequence of differences.
type summary struct {
	lowest, highest int64
	median          int64  // of a sample
	spread          uint64 // between the sample's quartiles
	common          int64  // the more frequent of zero and the median
	commonCount     int
}

func survey(differences []int64) summary {
	var buf [31]int64
	n := len(differences)
	sample := buf[:min(n/24*2+3, n, len(buf))]
	stride := n / len(sample)
	for i := range sample {
		// The offset keeps a sample from falling in step with a period.
		sample[i] = differences[i*stride+i*i%stride]
	}
	slices.Sort(sample)
	quarter := len(sample) / 4
	median := sample[len(sample)/2]

	lowest, highest := median, median
	var zeros, medians int
	for _, d := range differences {
		lowest, highest = min(lowest, d), max(highest, d)
		zeros += oneIf(d == 0)
		medians += oneIf(d == median)
	}
	s := summary{lowest, highest, median, uint64(sample[len(sample)-1-quarter] - sample[quarter]), median, medians}
	if zeros > medians {
		s.common, s.commonCount = 0, zeros
	}
	return s
}

func oneIf(b bool) int {
	if b {
		return 1
	}
	return 0
}

// commonFactor returns the greatest common divisor of the values' distances from
// the lowest of them. They must not all be equal.
func commonFactor(values []int64, lowest int64) uint64 {
	var factor uint64
	for _, v := range values {
		for rest := uint64(v - lowest); rest != 0; {
			if factor != 0 {
				rest %= factor
			}
			if rest != 0 {
				factor, rest = rest, factor
			}
		}
		if factor == 1 {
			break
		}
	}
	return factor
}
