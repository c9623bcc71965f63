package intseq

import (
	"math"
	"sync"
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
	const peak = 1 << 40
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

// slots shares out the coder's states. A symbol that gets none must be escaped.
func (s shape) slots() (slots bySymbol[uint16], lowest, highest int8) {
	var weights [2*maxRanged + 1]uint64
	var total uint64
	for i := range weights {
		weights[i] = s.weight(i - maxRanged)
		total += weights[i]
	}
	median := 0
	for below := weights[0]; 2*below < total; below += weights[median] {
		median++
	}
	var mass bySymbol[uint64]
	for i, w := range weights {
		*mass.at(symbolOf(int64(i - median))) += w
	}
	lowest, highest = -maxSymbol, maxSymbol
	for *mass.at(lowest)*4*stateCount < total {
		lowest++
	}
	for *mass.at(highest)*4*stateCount < total {
		highest--
	}
	*slots.at(escape) = 1
	left := stateCount - 1
	for symbol := lowest; symbol <= highest; symbol++ {
		*slots.at(symbol) = uint16(max(1, (*mass.at(symbol)*stateCount+total/2)/total))
		left -= int(*slots.at(symbol))
	}
	*slots.at(0) += uint16(left) // which may be negative
	return slots, lowest, highest
}

// costUnit is the fraction of a bit in which costs are counted.
const costUnit = 256

// model is a shape's tables, built on first use and kept for the process's life.
type model struct {
	built           sync.Once
	lowest, highest int8 // the symbols that need no escape
	costs           bySymbol[uint16]
	coder
}

var models [1 << modelBits]model

func (s shape) model() *model {
	m := &models[s.id()]
	m.built.Do(func() { m.build(s) })
	return m
}

func (m *model) build(s shape) {
	var slots bySymbol[uint16]
	slots, m.lowest, m.highest = s.slots()
	for i, n := range slots {
		// An escaped integer also spells out its width, sign and leading bits.
		cost := float64(stateBits + escapeWidthBits + 4)
		if n > 0 && i != escape {
			cost = math.Log2(stateCount / float64(n))
		}
		m.costs[i] = uint16(cost * costUnit)
	}
	m.coder.build(&slots)
}
