package intseq

import (
	"math/bits"

	"github.com/halitedb/halite/colstore/internal/wire"
)

// minEntropyCount is the length below which a model is not worth looking for.
const minEntropyCount = 40

// entropyEncoder writes the narrow and wide codings: plan, then append.
type entropyEncoder struct {
	center          int64
	shift           uint  // low bits of every residual that are left plain
	shape           shape // outlives a plan, since neighbours are often alike
	symbols         []int8
	counts          bySymbol[int32]
	lowest, highest int8 // of the symbols that occur, escape aside
	letters         []byte
	fields          []uint32
	coded, plain    []byte
}

// plan fits a model to values, given rough figures for their median and the
// distance between their quartiles. It returns the coded size in bits.
func (e *entropyEncoder) plan(values []int64, median int64, spread uint64) int {
	// The shift leaves a spread of 3 to 5, which the models resolve well.
	e.shift = uint(min(bits.Len64(spread/6), maxShift))
	e.center = median - 1<<e.shift/2
	e.count(values)
	if symbol := e.quantile(len(values) / 2); symbol != 0 {
		e.center += int64(symbolRanges.at(symbol).lowest) << e.shift
		e.count(values)
	}
	size := e.chooseShape()/costUnit + modelBits + lanes*maxStateBits + len(values)*int(e.shift)
	for symbol := e.lowest; symbol <= e.highest; symbol++ {
		size += int(*e.counts.at(symbol)) * int(symbolRanges.at(symbol).width)
	}
	if *e.counts.at(escape) > 0 {
		for i, symbol := range e.symbols {
			if symbol == escape {
				size += signedWidth((values[i] - e.center) >> e.shift)
			}
		}
	}
	return size
}

func (e *entropyEncoder) count(values []int64) {
	e.symbols = Resize(e.symbols, len(values))
	symbols, counts, center, shift := e.symbols[:len(values)], &e.counts, e.center, e.shift&63
	clear(counts[:])
	for i, v := range values {
		symbol := symbolOf((v - center) >> shift)
		symbols[i] = symbol
		*counts.at(symbol)++
	}
	e.lowest, e.highest = -maxSymbol, maxSymbol
	for e.lowest < 0 && *counts.at(e.lowest) == 0 {
		e.lowest++
	}
	for e.highest > 0 && *counts.at(e.highest) == 0 {
		e.highest--
	}
}

// quantile returns the symbol of the given rank. Escapes count half on each side.
func (e *entropyEncoder) quantile(rank int) int8 {
	rank -= int(*e.counts.at(escape)) / 2
	symbol := e.lowest
	for ; symbol < e.highest; symbol++ {
		if rank -= int(*e.counts.at(symbol)); rank < 0 {
			break
		}
	}
	return symbol
}

// moves lead from a shape to those most like it. A heavier tail takes mass from
// the middle, so it often fits only together with a smaller scale.
var moves = [...]shape{
	{scale: 1}, {scale: -1}, {skew: 1}, {skew: -1},
	{tail: 1, scale: -1}, {tail: -1, scale: 1}, {tail: 1}, {tail: -1},
}

// chooseShape walks downhill from the better of the last shape and a middling
// one, and returns the cost of the symbols where it ends.
func (e *entropyEncoder) chooseShape() int {
	best := e.cost(e.shape)
	try := func(s shape) bool {
		if !s.exists() {
			return false
		}
		cost := e.cost(s)
		if cost >= best {
			return false
		}
		e.shape, best = s, cost
		return true
	}
	try(shape{tail: 1, skew: symmetric, scale: scaleCount / 2})
	for i, untried := 0, len(moves); untried > 0; i, untried = i+1, untried-1 {
		m := moves[i%len(moves)]
		for try(shape{e.shape.tail + m.tail, e.shape.skew + m.skew, e.shape.scale + m.scale}) {
			untried = len(moves)
		}
	}
	return best
}

func (e *entropyEncoder) cost(s shape) int {
	costs := &s.model().costs
	sum := int(*e.counts.at(escape)) * int(*costs.at(escape))
	for symbol := e.lowest; symbol <= e.highest; symbol++ {
		sum += int(*e.counts.at(symbol)) * int(*costs.at(symbol))
	}
	return sum
}

func (e *entropyEncoder) coding() coding {
	lowest, highest := e.shape.model().exactRange()
	if e.shift == 0 && *e.counts.at(escape) == 0 && e.lowest >= lowest && e.highest <= highest {
		return narrow
	}
	return wide
}

// append writes the values that were planned for.
func (e *entropyEncoder) append(dst []byte, values []int64) []byte {
	if e.coding() == narrow {
		return e.appendNarrow(dst)
	}
	return e.appendWide(dst, values)
}

func (e *entropyEncoder) appendNarrow(dst []byte) []byte {
	e.letters = Resize(e.letters, (len(e.symbols)+1)/2)
	e.symbols = append(e.symbols, 0) // completes an odd last pair
	letters, symbols := e.letters, e.symbols
	for i := range letters {
		letters[i] = pairLetter(symbols[2*i], symbols[2*i+1])
	}
	return e.appendLetters(dst, e.shape.model().pairs())
}

func (e *entropyEncoder) appendWide(dst []byte, values []int64) []byte {
	e.letters = Resize(e.letters, len(values))
	m, center, shift := e.shape.model(), e.center, e.shift&63
	plain := bitWriter{buf: e.plain[:0]}
	for i, symbol := range e.symbols {
		residual := values[i] - center
		if symbol < m.lowest || symbol > m.highest {
			symbol = escape
			width := uint(max(signedWidth(residual), 1))
			plain.put(uint64(width-1), escapeWidthBits)
			plain.put(wire.Zigzag(residual), width)
		} else {
			r := symbolRanges.at(symbol)
			plain.put(uint64(residual-int64(r.lowest)<<shift), uint(r.width)+shift)
		}
		e.letters[i] = byte(symbol)
	}
	e.plain, e.coded = plain.finish(), e.appendLetters(e.coded[:0], m.singles())
	return append(wire.AppendBytes(append(dst, byte(shift)), e.coded), e.plain...)
}

func (e *entropyEncoder) appendLetters(dst []byte, c *coder) []byte {
	e.fields = Resize(e.fields, len(e.letters)+groupLen)
	w := bitWriter{buf: dst}
	w.put(uint64(e.shape.id()), modelBits)
	c.encode(&w, e.letters, e.fields)
	return w.finish()
}
