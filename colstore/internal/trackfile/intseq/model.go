package intseq

import (
	"math"
	"sync"
	"sync/atomic"
)

// The models are Student's t distributions with a scale on each side of the
// peak, moved so that the median is zero. They are part of the format.
const (
	scaleCount = 16
	skewCount  = 8
	tailCount  = 4
	modelBits  = 9

	symmetric = 3 // the skew with equal sides
)

var (
	// rightShares is the right side's part, in eighths, of the two scales' sum.
	rightShares = [skewCount]float64{0, 2, 3, 4, 5, 6, 7, 8}
	// freedoms is the degrees of freedom, from almost normal to very heavy tails.
	freedoms = [tailCount]float64{31, 3, 1, 0.5}
)

// shape names a model by its place on three axes.
type shape struct{ tail, skew, scale int }

func shapeOf(id uint64) shape {
	return shape{int(id / (skewCount * scaleCount) % tailCount), int(id / scaleCount % skewCount), int(id % scaleCount)}
}

func (s shape) id() int { return (s.tail*skewCount+s.skew)*scaleCount + s.scale }

func (s shape) exists() bool {
	return uint(s.tail) < tailCount && uint(s.skew) < skewCount && uint(s.scale) < scaleCount
}

// weight returns the relative frequency of integers at distance x from the peak.
// It gives the same result everywhere: IEEE 754 fixes each operation used, and
// none of them can be fused.
func (s shape) weight(x int) uint64 {
	const peak = 1 << 36
	share := rightShares[s.skew]
	if x < 0 {
		share = 8 - share
	}
	if x == 0 {
		return peak
	} else if share == 0 {
		return 0
	}
	u := float64(48*x) / (share * float64((4+s.scale%4)<<(s.scale/4)))
	w := 1 / (1 + u*u/freedoms[s.tail])
	switch s.tail { // w to the power of (freedom+1)/2
	case 0:
		for range 4 {
			w *= w
		}
	case 1:
		w *= w
	case 3:
		w = math.Sqrt(w * math.Sqrt(w))
	}
	return uint64(w * peak)
}

// weights returns the frequency of each symbol, in parts of weightSum.
func (s shape) weights() (weights bySymbol[uint64]) {
	var points [2*maxRanged + 1]uint64
	var total uint64
	for i := range points {
		points[i] = s.weight(i - maxRanged)
		total += points[i]
	}
	median := 0
	for below := points[0]; 2*below < total; below += points[median] {
		median++
	}
	for i, w := range points {
		*weights.at(symbolOf(int64(i - median))) += w
	}
	for i := range weights {
		weights[i] = weights[i] * weightSum / total
	}
	return weights
}

const (
	weightSum = 1 << 16
	// minWeight is what the outermost symbols of a model must have.
	minWeight = 8
	// Smaller tables stay in the processor's cache, but pairs have many letters.
	singleStateBits = 9
	pairStateBits   = maxStateBits
	// costUnit is the fraction of a bit in which costs are counted.
	costUnit = 256
)

// model is a shape's tables. Each is built on first use and then kept.
type model struct {
	lowest, highest int8 // the symbols that need no escape
	costs           bySymbol[uint16]
	// A letter of singles is a symbol, and its text begins with that symbol. A
	// letter of pairs is two exact symbols, and its text is each plus pairBias.
	singles, pairs func() *coder
}

// pairBias makes an exact symbol an unsigned half of a byte.
const pairBias = maxExact

func pairLetter(first, second int8) byte { return byte(first+pairBias)<<4 | byte(second+pairBias) }

var models [1 << modelBits]atomic.Pointer[model]

func (s shape) model() *model {
	known := &models[s.id()]
	if known.Load() == nil {
		known.CompareAndSwap(nil, newModel(s.weights()))
	}
	return known.Load()
}

func newModel(weights bySymbol[uint64]) *model {
	m := &model{lowest: -maxSymbol, highest: maxSymbol}
	for *weights.at(m.lowest) < minWeight {
		m.lowest++
	}
	for *weights.at(m.highest) < minWeight {
		m.highest--
	}
	for i := range m.costs {
		// An escaped integer also spells out its width, sign and leading bits.
		m.costs[i] = (singleStateBits + escapeWidthBits + 4) * costUnit
	}
	for symbol := m.lowest; symbol <= m.highest; symbol++ {
		*weights.at(symbol) = max(*weights.at(symbol), 1)
		*m.costs.at(symbol) = uint16(min(math.Log2(weightSum/float64(*weights.at(symbol))), maxStateBits) * costUnit)
	}
	m.singles = sync.OnceValue(func() *coder {
		letters := [letterCount]uint64{escape: 1}
		for symbol := m.lowest; symbol <= m.highest; symbol++ {
			letters[byte(symbol)] = *weights.at(symbol)
		}
		return newCoder(singleStateBits, &letters, func(letter byte) uint16 { return uint16(letter) })
	})
	m.pairs = sync.OnceValue(func() *coder {
		var letters [letterCount]uint64
		lowest, highest := m.exactRange()
		for a := lowest; a <= highest; a++ {
			for b := lowest; b <= highest; b++ {
				letters[pairLetter(a, b)] = *weights.at(a) * *weights.at(b)
			}
		}
		return newCoder(pairStateBits, &letters, func(letter byte) uint16 { return uint16(letter>>4) | uint16(letter&15)<<8 })
	})
	return m
}

// exactRange returns the symbols that can be part of a pair.
func (m *model) exactRange() (lowest, highest int8) {
	return max(m.lowest, -maxExact), min(m.highest, maxExact)
}
