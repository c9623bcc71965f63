package admission

import (
	"context"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/semaphore"
)

const maxWaiting = 1000 // in each lane

// ErrBusy refuses a query at once, because too many are waiting already.
var ErrBusy = fmt.Errorf("the server is busy: %d queries are waiting already; try again later", maxWaiting)

// A lane is a number of equal places, given out in order of arrival.
type lane struct {
	places  *semaphore.Weighted
	memory  int64 // bytes for each
	waiting atomic.Int64
}

func newLane(places, memory int64) *lane {
	return &lane{places: semaphore.NewWeighted(places), memory: memory}
}

func (l *lane) enter(ctx context.Context) error {
	if l.places.TryAcquire(1) {
		return nil
	}
	defer l.waiting.Add(-1)
	if l.waiting.Add(1) > maxWaiting {
		return ErrBusy
	}
	if err := l.places.Acquire(ctx, 1); err != nil {
		return fmt.Errorf("waiting for other queries to finish: %w", err)
	}
	return nil
}

func (l *lane) leave() { l.places.Release(1) }
