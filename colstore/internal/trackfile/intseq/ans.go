package intseq

import (
	"cmp"
	"math/bits"
	"slices"
)

const (
	stateBits  = 10
	stateCount = 1 << stateBits
	stateMask  = stateCount - 1
	// lanes is the number of states that take symbols in turn, so that a
	// decoder's table look-ups overlap.
	lanes = 4
)

// coder is a tabled asymmetric numeral system (tANS) for one model.
type coder struct {
	decoding [stateCount]transition
	encoding bySymbol[encodingRule]
	states   [stateCount]uint16 // stateCount + each symbol's states, in order
}

// transition gives a state's symbol. The next state is base plus width bits.
type transition struct {
	base, mask uint16
	width      uint16
	symbol     int8
}

// encodingRule finds the transition that leads to a state.
type encodingRule struct {
	widthBias uint32 // added to a state, it has the width in its top half
	offset    uint32 // into states, for a state without those bits
}

// build spreads each symbol's slots evenly over the states.
func (c *coder) build(slots *bySymbol[uint16]) {
	type slot struct{ index, rank, of uint32 }
	var spread [stateCount]slot
	var first uint32
	for i, n := range slots {
		of := uint32(n)
		for rank := range of {
			spread[first+rank] = slot{uint32(i), rank, of}
		}
		if of > 0 {
			width := uint32(stateBits + 1 - bits.Len32(of))
			c.encoding[i] = encodingRule{widthBias: width<<16 - of<<width, offset: first - of}
		}
		first += of
	}
	slices.SortFunc(spread[:], func(a, b slot) int {
		return cmp.Or(cmp.Compare((2*a.rank+1)*b.of, (2*b.rank+1)*a.of), cmp.Compare(a.index, b.index))
	})
	for state, s := range spread {
		x := s.of + s.rank
		width := stateBits + 1 - bits.Len32(x)
		c.decoding[state] = transition{
			base: uint16(x<<width - stateCount), mask: 1<<width - 1, width: uint16(width),
			symbol: int8(s.index<<2) >> 2,
		}
		c.states[c.encoding[s.index].offset+x] = uint16(stateCount + state)
	}
}

// encode writes the lanes' first states and then the bits of each transition.
// The symbols are coded last to first, so the bits wait in fields, which is as
// long as symbols. There must be a symbol for each lane.
func (c *coder) encode(w *bitWriter, symbols []int8, fields []uint32) {
	fields = fields[:len(symbols)]
	var s0, s1, s2, s3 uint32 = stateCount, stateCount, stateCount, stateCount
	for i, symbol := range slices.Backward(symbols) {
		rule := c.encoding.at(symbol)
		width := (s3 + rule.widthBias) >> 16 & 15
		kept := s3 >> width
		fields[i] = (s3-kept<<width)<<8 | width
		s0, s1, s2, s3 = uint32(c.states[(kept+rule.offset)&stateMask]), s0, s1, s2
	}
	for _, state := range [lanes]uint32{s0, s1, s2, s3} {
		w.put(uint64(state-stateCount), stateBits)
	}
	fields = fields[:len(fields)-lanes] // nothing follows a lane's last symbol
	for group := range slices.Chunk(fields, wordBits/stateBits) {
		var word uint64
		var width uint32
		for _, field := range group {
			word |= uint64(field>>8) << (width & 63)
			width += field & 15
		}
		w.put(word, uint(width))
	}
}

// decode fills dst, whose length is a multiple of lanes, from bit position at.
func (c *coder) decode(dst []int8, in bitStream, at uint) {
	word := in.word(at)
	at += lanes * stateBits
	s0, s1, s2, s3 := word, word>>stateBits, word>>(2*stateBits), word>>(3*stateBits)
	table := &c.decoding
	for i := 0; i+lanes <= len(dst); i += lanes {
		out := (*[lanes]int8)(dst[i:])
		word = in.word(at)
		t := &table[s0&stateMask]
		out[0], s0, word, at = t.symbol, t.next(word), word>>(t.width&63), at+uint(t.width)
		t = &table[s1&stateMask]
		out[1], s1, word, at = t.symbol, t.next(word), word>>(t.width&63), at+uint(t.width)
		t = &table[s2&stateMask]
		out[2], s2, word, at = t.symbol, t.next(word), word>>(t.width&63), at+uint(t.width)
		t = &table[s3&stateMask]
		out[3], s3, at = t.symbol, t.next(word), at+uint(t.width)
	}
}

func (t *transition) next(word uint64) uint64 { return uint64(t.base) + word&uint64(t.mask) }
