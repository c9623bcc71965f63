package ycsb

import (
	"context"
	"errors"
	"time"

	"golang.org/x/sync/errgroup"
)

// Clients is how many goroutines ask at once, each waiting for one answer at a time.
const Clients = 8

// A Run is one pass of a suite over one store, which starts empty.
type Run struct{ workers []*worker }

// Start connects the clients.
func Start(ctx context.Context, suite Suite, seed uint64, store Store) (*Run, error) {
	m, r := newModel(suite, seed), &Run{}
	for number := range Clients {
		client, err := store.Connect(ctx)
		if err != nil {
			return nil, errors.Join(err, r.Close())
		}
		r.workers = append(r.workers, newWorker(m, number, client))
	}
	return r, nil
}

// Do runs the suite's next phase and returns the latency of each operation. A wrong answer is an error.
func (r *Run) Do(ctx context.Context, phase Phase) ([]time.Duration, error) {
	latencies := make([]time.Duration, phase.Ops)
	return latencies, r.each(ctx, func(w *worker) error {
		for n := w.number; n < phase.Ops && w.ctx.Err() == nil; n += Clients {
			begin := time.Now()
			if err := w.do(phase.op, n); err != nil {
				return err
			}
			latencies[n] = time.Since(begin)
		}
		return w.ctx.Err()
	})
}

// Verify reads back every row that was updated or inserted after the fill.
func (r *Run) Verify(ctx context.Context) error {
	return r.each(ctx, func(w *worker) error {
		for n := 0; n < len(w.written) && w.ctx.Err() == nil; n++ {
			if err := w.do((*worker).readBack, n); err != nil {
				return err
			}
		}
		return w.ctx.Err()
	})
}

func (r *Run) each(ctx context.Context, work func(*worker) error) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, w := range r.workers {
		w.ctx = ctx
		group.Go(func() error { return work(w) })
	}
	return group.Wait()
}

// Close disconnects the clients.
func (r *Run) Close() (err error) {
	for _, w := range r.workers {
		err = errors.Join(err, w.client.Close())
	}
	return err
}
