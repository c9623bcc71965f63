package eval

import (
	"math"

	"github.com/halitedb/halite/colstore/column"
)

// Rate turns values into their change per second.
type Rate struct {
	// Counter says that a fall is a wrap or a reset. The other fields matter
	// only then.
	Counter bool
	// DropResets leaves out the rate across a fall.
	DropResets bool
	// CounterMax is the value at which the counter wraps.
	CounterMax column.Number
	// ResetValue, if positive, is the highest rate that a wrap can explain.
	// Above it the fall was a reset, and the rate is 0.
	ResetValue column.Number
}

// NewRate returns the plain rate, with OpenTSDB's defaults.
func NewRate() *Rate {
	return &Rate{CounterMax: column.IntNumber(math.MaxInt64), ResetValue: column.IntNumber(0)}
}

// apply puts into dst the rate at each point of src but the first.
func (r *Rate) apply(dst, src *column.Run) {
	dst.Reset()
	if src.Len() < 2 {
		return
	}
	ts, rates := dst.Extend(src.Len() - 1)
	var (
		n       int
		elapsed int64
		seconds float64 // elapsed, converted only when it changes
	)
	for i := 1; i < len(src.Times); i++ {
		if gap := src.Times[i] - src.Times[i-1]; gap != elapsed {
			elapsed, seconds = gap, float64(gap)/float64(second)
		}
		var change float64
		if len(src.Kinds) == 0 {
			change = src.Values[i] - src.Values[i-1]
		} else {
			change = Minus(src.At(i), src.At(i-1)).Float()
		}
		rate := change / seconds
		if r.Counter && change < 0 {
			if r.DropResets {
				continue
			}
			rate = r.acrossFall(src.At(i-1), src.At(i), seconds)
		}
		ts[n], rates[n] = src.Times[i], rate
		n++
	}
	dst.Truncate(n)
}

func (r *Rate) acrossFall(from, to column.Number, seconds float64) float64 {
	rate := plus(Minus(r.CounterMax, from), to).Float() / seconds
	if highest := r.ResetValue.Float(); highest > 0 && rate > highest {
		return 0
	}
	return rate
}
