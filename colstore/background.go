package colstore

import (
	"context"
	"errors"
	"time"

	"github.com/halitedb/halite/colstore/internal/wake"
)

// retryDelay is the pause after a flush or compaction has failed.
const retryDelay = time.Second

func (s *Store) startBackground() {
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.background.Go(func() { s.repeat(ctx, "flush", s.flushDue, s.flushInBackground) })
	s.background.Go(func() { s.repeat(ctx, "compaction", s.compactionDue, s.compactInBackground) })
	s.background.Go(func() { s.repeat(ctx, "region check", s.regionsDue, s.checkRegions) })
	if shared := s.shared; shared != nil {
		s.background.Go(func() { s.repeat(ctx, "settling a manifest", shared.settleDue, s.settle) })
		s.background.Go(func() { s.repeat(ctx, "deleting a log", shared.deleteDue, s.deleteFlushedLogs) })
	}
	s.compactionDue.Raise()
}

// repeat runs job when it is due, and at every check interval.
func (s *Store) repeat(ctx context.Context, name string, due wake.Signal, job func(context.Context) error) {
	ticker := time.NewTicker(s.options.CheckInterval)
	defer ticker.Stop()
	maxDelay := 30 * retryDelay
	if s.shared != nil && due != s.compactionDue {
		maxDelay = retryDelay // writers wait for these, and a bucket comes back unaided
	}
	for {
		select {
		case <-ctx.Done():
			return
		case <-due:
		case <-ticker.C:
		}
		for delay := retryDelay; ; delay = min(2*delay, maxDelay) {
			err := job(ctx)
			if err == nil || ctx.Err() != nil || errors.Is(err, errFenced) {
				break
			}
			s.counters.backgroundErrors.Add(1)
			s.options.Logger.Error(name+" failed", "err", err, "retry_in", delay)
			select {
			case <-ctx.Done():
				return
			case <-time.After(delay):
			}
		}
	}
}
