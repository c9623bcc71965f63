package server

import (
	"context"
	"sync"
	"time"

	"github.com/halitedb/halite/internal/activity"
)

// startBackground starts the server's periodic work. The function that it returns ends that work, and waits.
func (s *server) startBackground() (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { every(ctx, activity.Interval, s.recordActivity) })
	running.Go(func() { every(ctx, shedInterval, s.shedCaches) })
	if s.opts.SelfScrape > 0 {
		running.Go(func() {
			every(ctx, s.opts.SelfScrape, func(now time.Time) {
				if err := s.scrapeSelf(ctx, now); err != nil && ctx.Err() == nil {
					s.opts.Logger.Warn("cannot store the server's own metrics", "err", err)
				}
			})
		})
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// every calls do at once, and then at each multiple of interval, as the other nodes do.
func every(ctx context.Context, interval time.Duration, do func(now time.Time)) {
	for {
		do(time.Now())
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(time.Now().Truncate(interval).Add(interval))):
		}
	}
}
