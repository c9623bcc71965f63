package index

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
)

// flusher lets all who wait for a flush share the next one.
type flusher struct {
	failed atomic.Bool // whether the latest flush failed

	mu        sync.Mutex
	started   uint64        // how many flushes have begun
	succeeded uint64        // the number of the last one that succeeded
	running   chan struct{} // closed when the flush under way ends; nil if there is none
}

// flush makes everything that was queued before the call durable and visible.
func (x *Index) flush(ctx context.Context) error {
	f := &x.flusher
	f.mu.Lock()
	needed := f.started + 1
	for f.succeeded < needed && f.running != nil {
		running := f.running
		f.mu.Unlock()
		select {
		case <-running:
		case <-ctx.Done():
			return ctx.Err()
		}
		f.mu.Lock()
	}
	if f.succeeded >= needed {
		f.mu.Unlock()
		return nil
	}
	f.started++
	f.running = make(chan struct{})
	f.mu.Unlock()

	succeeded := false
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if succeeded {
			f.succeeded = f.started
		}
		f.failed.Store(!succeeded)
		close(f.running)
		f.running = nil
	}()
	// Others wait for this flush too, so it outlives a caller who leaves.
	if err := x.writeQueued(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("write the series index: %w", err)
	}
	succeeded = true
	return nil
}

// flushBacklog retries a failed flush. Writers call it before they queue more,
// so that the queues stay bounded while the store refuses writes.
func (x *Index) flushBacklog(ctx context.Context) error {
	if x.flusher.failed.Load() {
		return x.flush(ctx)
	}
	return nil
}

// writeQueued is one flush. It nearly always takes one commit; more if a page has
// filled or very much is queued. It ends however fast others go on queueing.
func (x *Index) writeQueued(ctx context.Context) error {
	owed := make([]int, len(x.buckets)) // marks; every new record comes with one
	for salt, b := range x.buckets {
		b.mu.Lock()
		owed[salt] = len(b.marks)
		b.mu.Unlock()
	}
	defer x.batch.reset()
	for {
		var changes []*change
		for salt, b := range x.buckets {
			if owed[salt] > 0 && !x.batch.isLarge() {
				c := b.nextChange()
				if err := c.write(&x.batch); err != nil {
					return err
				}
				changes, owed[salt] = append(changes, c), owed[salt]-len(c.marks)
			}
		}
		if len(changes) == 0 {
			return nil
		}
		if err := x.batch.commit(ctx); err != nil {
			return err
		}
		for _, c := range changes {
			c.publish()
		}
	}
}
