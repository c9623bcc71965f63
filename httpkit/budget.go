package httpkit

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// ErrBusy means that the server has no memory for a request now. The client may send it again.
var ErrBusy = errors.New("the server is busy with other requests; send this one again")

// MaxWait is how long a request waits for memory. It is well within the 30 s after which Prometheus gives up.
const MaxWait = 10 * time.Second

// A Budget bounds the memory of the requests in flight, on all doors together.
// A nil Budget admits everything.
//
// A request takes memory in two steps: for its body as sent, and for the work on
// it. Each step has a lane for small requests, which large ones cannot block. Nobody
// waits for a lane while holding any of it, so there is no deadlock.
type Budget struct {
	smallBodies, largeBodies lane // taken as a body arrives, if that needs no waiting
	wholeBodies              lane // for a body that found its own lane full
	smallWork, largeWork     lane

	// These are beyond the budget's size: see [Answer].
	smallAnswers, largeAnswers lane
	answerLimit                int

	senders           senders
	maxWait, sendTime time.Duration
	refused           atomic.Int64
}

// NewBudget returns a Budget of size bytes.
func NewBudget(size int64) *Budget {
	b := &Budget{maxWait: MaxWait, sendTime: sendTime, senders: senders{patience: sendPatience}}
	b.smallBodies.init(size / 8)
	b.largeBodies.init(size / 8)
	b.wholeBodies.init(size / 8)
	b.smallWork.init(size / 4)
	b.largeWork.init(size / 8 * 3)
	b.answerLimit = int(min(max(size/4, lowestAnswerLimit), highestAnswerLimit))
	b.smallAnswers.init(size / 4)
	b.largeAnswers.init((answerExpansion + 1) * int64(b.answerLimit)) // the largest is built while others are sent
	return b
}

// Used returns the bytes that are reserved.
func (b *Budget) Used() (used int64) {
	for _, l := range []*lane{&b.smallBodies, &b.largeBodies, &b.wholeBodies, &b.smallWork, &b.largeWork, &b.smallAnswers, &b.largeAnswers} {
		used += l.used.Load()
	}
	return used
}

// Refused returns how many requests were turned away for want of memory.
func (b *Budget) Refused() int64 { return b.refused.Load() }

// Reserve waits its turn for size bytes to work with, and fails only if ctx ends.
// The caller must hold no other lease from Reserve.
func (b *Budget) Reserve(ctx context.Context, size int) (Lease, error) {
	if b == nil {
		return Lease{}, nil
	}
	return b.workLane(size).wait(ctx, size)
}

func (b *Budget) workLane(size int) *lane {
	if int64(size) <= b.smallWork.size/4 {
		return &b.smallWork
	}
	return &b.largeWork
}

// A lane serves requests in order of arrival. One that needs more than all of it runs alone.
type lane struct {
	size int64
	free *semaphore.Weighted
	used atomic.Int64
}

func (l *lane) init(size int64) { l.size, l.free = size, semaphore.NewWeighted(size) }

func (l *lane) wait(ctx context.Context, size int) (Lease, error) {
	n := min(int64(size), l.size)
	if err := l.free.Acquire(ctx, n); err != nil {
		return Lease{}, err
	}
	l.used.Add(n)
	return Lease{l, n}, nil
}

// A Lease is memory that was reserved. The zero value stands for no budget.
type Lease struct {
	lane *lane
	size int64
}

// Grow makes the lease at least size bytes, if that needs no waiting.
func (l *Lease) Grow(size int) bool {
	more := int64(size) - l.size
	if l.lane == nil || more <= 0 {
		return true
	}
	if !l.lane.free.TryAcquire(more) {
		return false
	}
	l.lane.used.Add(more)
	l.size += more
	return true
}

// shrink gives back all but size bytes.
func (l *Lease) shrink(size int) {
	if less := l.size - int64(size); less > 0 {
		l.lane.used.Add(-less)
		l.lane.free.Release(less)
		l.size -= less
	}
}

// isPlentiful reports whether half of the lane would be free after size more bytes.
func (l *Lease) isPlentiful(size int) bool {
	return l.lane == nil || l.lane.used.Load()+int64(size) <= l.lane.size/2
}

// Release gives the memory back. A second call does nothing.
func (l *Lease) Release() {
	if l.lane != nil {
		l.lane.used.Add(-l.size)
		l.lane.free.Release(l.size)
	}
	*l = Lease{}
}
