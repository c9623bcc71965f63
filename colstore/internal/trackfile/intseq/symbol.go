package intseq

import "math/bits"

// A symbol stands for a range of integers. The symbols from -maxExact to
// maxExact stand for themselves; each further one covers half an octave.
const (
	maxExact  = 7
	maxSymbol = 21
	maxRanged = 1023 // the largest magnitude that a symbol covers
	// escape stands for any integer, which then follows in plain bits.
	escape = maxSymbol + 1

	// escapeWidthBits is the size of the field that gives an escaped width.
	escapeWidthBits = 6
	// maxShift keeps the plain bits of any symbol but escape within one word.
	maxShift = wordBits - 8
)

// bySymbol is a table with a place for each symbol.
type bySymbol[T any] [64]T

func (t *bySymbol[T]) at(symbol int8) *T { return &t[symbol&63] }

// symbolRange is the 1<<width integers from lowest.
type symbolRange struct {
	lowest int16
	width  uint8
}

var symbols, symbolRanges = listSymbols()

func listSymbols() (symbols [2*maxRanged + 2]int8, ranges bySymbol[symbolRange]) {
	for v, symbol := 0, int8(0); v <= maxRanged; symbol++ {
		width := 0
		if v > maxExact {
			width = bits.Len(uint(v)) - 2
		}
		end := v + 1<<width
		*ranges.at(symbol) = symbolRange{int16(v), uint8(width)}
		*ranges.at(-symbol) = symbolRange{int16(1 - end), uint8(width)}
		for ; v < end; v++ {
			symbols[maxRanged+v], symbols[maxRanged-v] = symbol, -symbol
		}
	}
	symbols[len(symbols)-1] = escape
	return symbols, ranges
}

func symbolOf(v int64) int8 { return symbols[min(uint64(v+maxRanged), uint64(len(symbols)-1))] }

// plainRule is a symbolRange under some shift, ready for a decoder.
type plainRule struct {
	lowest int64
	mask   uint64
	width  uint
}

// take returns the integer whose plain bits begin word, and the rest of word.
func (r *plainRule) take(word uint64) (int64, uint64) {
	return r.lowest + int64(word&r.mask), word >> (r.width & 63)
}

// plainRules is indexed by shift. The width of escape is one that no word holds.
var plainRules = func() (rules [maxShift + 1]bySymbol[plainRule]) {
	for shift := range rules {
		for i, r := range symbolRanges {
			width := uint(r.width) + uint(shift)
			rules[shift][i] = plainRule{int64(r.lowest) << shift, 1<<width - 1, width}
		}
		rules[shift].at(escape).width = wordBits + 1
	}
	return rules
}()
