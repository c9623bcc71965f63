package intseq

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/halitedb/halite/colstore/internal/wire"
)

// Encoder holds the scratch space for encoding. The zero value is ready for use
// by one goroutine.
type Encoder struct {
	differences, residuals []int64
	gaps, others           []int64
	rival, part            []byte
	entropy                entropyEncoder
	inner                  *Encoder
	depth                  int
}

// Append adds the coded form of values to dst.
func (e *Encoder) Append(dst []byte, values []int64) []byte {
	h := header{factor: 1}
	if len(values) == 0 {
		return dst
	}
	if isConstant(values) {
		if h.center = values[0]; h.center == 0 {
			return dst
		}
		return h.append(dst)
	}
	h.order = chooseOrder(values)
	h.seeds = [maxOrder]int64{values[0], values[1] - values[0]}
	differences := e.difference(values, h.order)
	s := survey(differences)
	if s.lowest == s.highest {
		h.center = s.lowest
		return h.append(dst)
	}

	// One common value pays for the sparse coding if it is nearly all there is,
	// or if the others are so spread out that no model has a peak for it.
	n, common := len(differences), s.commonCount
	maybeSparse := e.depth < maxDepth && common > minSparseCount &&
		(4*common >= 3*n || 8*common >= n && uint64(s.highest-s.lowest) > 4*maxExact)
	if !maybeSparse {
		return e.appendDense(dst, h, differences, &s)
	}
	start := len(dst)
	dst = e.appendSparse(dst, h, differences, s.common)
	if 10*common >= 9*n && 8*(len(dst)-start) < n {
		return dst
	}
	if e.rival = e.appendDense(e.rival[:0], h, differences, &s); len(e.rival) < len(dst)-start {
		return append(dst[:start], e.rival...)
	}
	return dst
}

// AppendSized is Append with the size in front, as wire.AppendBytes writes it.
func (e *Encoder) AppendSized(dst []byte, values []int64) []byte {
	e.part = e.Append(e.part[:0], values)
	return wire.AppendBytes(dst, e.part)
}

// minSparseCount is the fewest common values that can outweigh two headers.
const minSparseCount = 3

func (e *Encoder) difference(values []int64, order int) []int64 {
	e.differences = Resize(e.differences, len(values))
	for range order {
		previous, out := values[0], e.differences[:len(values)-1]
		for i, v := range values[1:] {
			out[i], previous = v-previous, v
		}
		values = out
	}
	return values
}

func (e *Encoder) appendSparse(dst []byte, h header, differences []int64, common int64) []byte {
	gaps, others := Resize(e.gaps, len(differences)), Resize(e.others, len(differences))
	e.gaps, e.others = gaps, others
	count, next := 0, 0
	for i, d := range differences {
		if d != common {
			gaps[count], others[count] = int64(i-next), d-common
			count, next = count+1, i+1
		}
	}
	if e.inner == nil {
		e.inner = &Encoder{depth: e.depth + 1}
	}
	h.coding, h.center = sparse, common
	dst = binary.AppendUvarint(h.append(dst), uint64(count))
	return e.inner.Append(e.inner.AppendSized(dst, gaps[:count]), others[:count])
}

// appendDense takes the smaller of the packed and the entropy coding.
func (e *Encoder) appendDense(dst []byte, h header, differences []int64, s *summary) []byte {
	// From here on the differences count from the lowest, in units of the factor.
	base, factor := s.lowest, commonFactor(differences, s.lowest)
	highest, median, spread := uint64(s.highest-base)/factor, uint64(s.median-base)/factor, s.spread/factor
	h.center, h.factor = base, int64(factor)
	if factor > 1 {
		e.residuals = Resize(e.residuals, len(differences))
		for i, d := range differences {
			e.residuals[i] = int64(uint64(d-base) / factor)
		}
		differences, base = e.residuals, 0
	}
	width := uint(bits.Len64(highest))
	if len(differences) >= minEntropyCount &&
		e.entropy.plan(differences, base+int64(median), spread) < len(differences)*int(width) {
		h.coding, h.center = e.entropy.coding(), h.center+(e.entropy.center-base)*h.factor
		return e.entropy.append(h.append(dst), differences)
	}
	h.coding = packed
	w := bitWriter{buf: append(h.append(dst), byte(width))}
	for _, d := range differences {
		w.put(uint64(d-base), width)
	}
	return w.finish()
}

func isConstant(values []int64) bool {
	first := values[0]
	return !slices.ContainsFunc(values, func(v int64) bool { return v != first })
}
