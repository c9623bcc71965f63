package eval

import (
	"math"
	"sync/atomic"

	"github.com/halitedb/halite/tsdb/wire"
)

// workingBytesPerPoint sizes the memory for tallies by the points allowed.
const workingBytesPerPoint = 64

// Budget bounds what the queries of one request may produce and hold together.
type Budget struct {
	maxPoints int64
	points    atomic.Int64 // in finished results
	working   atomic.Int64 // bytes in unfinished ones
}

// NewBudget returns a budget for an answer of at most maxPoints points.
func NewBudget(maxPoints int) *Budget { return &Budget{maxPoints: int64(maxPoints)} }

// appendTo adds the budget as it stands, for an owner to draw on a copy.
func (b *Budget) appendTo(dst []byte) []byte {
	return wire.AppendInt(wire.AppendInt(wire.AppendInt(dst, int(b.maxPoints)), int(b.points.Load())), int(b.working.Load()))
}

func decodeBudget(d *wire.Decoder) *Budget {
	b := NewBudget(d.Int(math.MaxInt))
	b.points.Store(int64(d.Int(math.MaxInt)))
	b.working.Store(int64(d.Int(math.MaxInt)))
	return b
}

func (b *Budget) spendPoints(n int) error { return b.allowPoints(b.points.Add(int64(n))) }

func (b *Budget) allowPoints(n int64) error {
	if n > b.maxPoints {
		return Limitf("The answer would have more than %d points: downsample, or narrow the range or the filters", b.maxPoints)
	}
	return nil
}

// hold takes n bytes of working memory, or gives them back if n is negative.
func (b *Budget) hold(n int64) error {
	if b.working.Add(n) > b.maxWorking() && n > 0 {
		return b.errWorking()
	}
	return nil
}

func (b *Budget) maxWorking() int64 { return b.maxPoints * workingBytesPerPoint }

func (b *Budget) errWorking() error {
	return Limitf("The aggregation would hold more than %d bytes: downsample, or narrow the range or the filters", b.maxWorking())
}
