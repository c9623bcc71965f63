// Package column holds the in-memory form of packed cells: numbers, runs of
// them in time order, and spans of time.
package column

import "math"

// Kind tells how a Number's bits are read.
type Kind uint8

// The kinds of value that a packed cell can hold.
const (
	Float Kind = iota // an IEEE 754 double
	Int               // a two's-complement int64
	Empty             // no value; the bits are zero
)

// Number is the value of a packed cell. Every bit pattern is kept as it is.
type Number struct {
	Kind Kind
	Bits uint64
}

// FloatNumber returns f as a Number.
func FloatNumber(f float64) Number { return Number{Float, math.Float64bits(f)} }

// IntNumber returns i as a Number.
func IntNumber(i int64) Number { return Number{Int, uint64(i)} }

// Float returns the nearest float64. An Empty number gives zero.
func (n Number) Float() float64 {
	if n.Kind == Int {
		return float64(int64(n.Bits))
	}
	return math.Float64frombits(n.Bits)
}
