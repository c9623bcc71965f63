package executor

import (
	"context"
	"fmt"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// Work is estimated in samples decoded, each a few nanoseconds.
const (
	assumedInterval = 15_000 // ms between samples
	seriesWork      = 300    // finding a series, mostly cache misses
	minShardWork    = 32_000 // less does not pay for waking a goroutine
	shardsPerWorker = 4      // evens out workers that run at different speeds
)

// What a run is charged, if its context carries an allowance.
const (
	groupBytes  = 256 // a group's key, labels and folds, but not their values
	sampleBytes = 32  // of a worker's longest series: its columns, and a kernel's copy
)

// PanicError is what Run returns when a kernel, a fold or a read panicked.
type PanicError struct {
	Value any
	Stack []byte
}

func (e *PanicError) Error() string { return fmt.Sprintf("query executor panicked: %v", e.Value) }

// Run executes the plan and returns one fold a group, nil where no series added
// anything. A small plan runs on the caller's goroutine alone. If ctx ends
// first, Run returns its error.
func Run[V any, F Fold[V, F]](ctx context.Context, db *tsdb.DB, plan Plan[V, F]) ([]F, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if plan.Groups != nil {
		if err := allowance.Of(ctx).Spend(len(plan.Groups.First) * groupBytes); err != nil {
			return nil, err
		}
	}
	if len(plan.Series) == 0 || plan.Span.IsEmpty() {
		return make([]F, plan.Groups.count(len(plan.Series))), nil
	}
	if plan.Recipe != nil && db.Clustered() && ctx.Value(taskKey{}) == nil {
		return runOnOwners(ctx, db, plan)
	}
	workers := runtime.GOMAXPROCS(0)
	r := &run[V, F]{Plan: plan, db: db, shards: plan.shardCount(workers)}
	r.result = make([]F, plan.Groups.count(len(plan.Series)))
	if r.shards > 1 && plan.Groups != nil {
		r.unmerged = make([][]F, r.shards)
	}
	for range min(workers, r.shards) - 1 {
		r.helpers.Go(func() { r.work(ctx) })
	}
	r.work(ctx)
	r.helpers.Wait()
	if err := r.failure.Load(); err != nil {
		return nil, *err
	}
	return r.result, nil
}

func (p *Plan[V, F]) shardCount(workers int) int {
	samples := (float64(p.Span.To) - float64(p.Span.From)) / assumedInterval
	work := float64(len(p.Series)) * (seriesWork + samples)
	return int(max(1, min(work/minShardWork, float64(min(len(p.Series), workers*shardsPerWorker)))))
}

// run is the state that the workers of one plan share.
type run[V any, F Fold[V, F]] struct {
	Plan[V, F]
	db      *tsdb.DB
	shards  int
	claimed atomic.Int64          // shards handed to workers
	failure atomic.Pointer[error] // the first one
	helpers sync.WaitGroup

	mu       sync.Mutex
	result   []F
	merged   int   // shards that result holds
	unmerged [][]F // by shard: finished, but an earlier one is not
}

var samplesPool = sync.Pool{New: func() any { return new(tsdb.Samples) }}

func (r *run[V, F]) work(ctx context.Context) {
	defer func() {
		if v := recover(); v != nil {
			r.fail(&PanicError{Value: v, Stack: debug.Stack()})
		}
	}()
	if err := r.foldShards(ctx); err != nil {
		r.fail(err)
	}
}

func (r *run[V, F]) fail(err error) { r.failure.CompareAndSwap(nil, &err) }

// foldShards takes shards until none is left or the run has failed.
func (r *run[V, F]) foldShards(ctx context.Context) error {
	reader, err := r.db.NewReader(r.Span)
	if err != nil {
		return err
	}
	defer reader.Close()
	kernel := r.NewKernel()
	defer kernel.Close()
	if user, ok := kernel.(ReaderUser); ok {
		user.UseReader(reader)
	}
	samples := samplesPool.Get().(*tsdb.Samples)
	defer samplesPool.Put(samples)
	memory, longest := allowance.Of(ctx), 0
	defer func() { memory.Refund(longest * sampleBytes) }()

	for shard := r.claim(); shard < r.shards; shard = r.claim() {
		// Shards that cannot share a group write straight into the result.
		folds := r.result
		if r.unmerged != nil {
			folds = make([]F, len(r.result))
		}
		first, end := r.shardStart(shard), r.shardStart(shard+1)
		reader.Expect(ctx, r.Series[first:end], tsdb.ReadSamples)
		for i := first; i < end; i++ {
			if err := ctx.Err(); err != nil || r.failure.Load() != nil {
				return err
			}
			if err := reader.Read(&r.Series[i], samples); err != nil {
				return err
			}
			if more := samples.Len() - longest; more > 0 {
				longest += more
				if err := memory.Spend(more * sampleBytes); err != nil {
					return err
				}
			}
			if err := r.foldSeries(folds, kernel, i, samples); err != nil {
				return err
			}
		}
		if r.unmerged != nil {
			if err := r.merge(shard, folds); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *run[V, F]) claim() int { return int(r.claimed.Add(1) - 1) }

func (r *run[V, F]) shardStart(shard int) int { return shard * len(r.Series) / r.shards }

func (r *run[V, F]) foldSeries(folds []F, kernel Kernel[V], series int, samples *tsdb.Samples) error {
	if samples.Len() == 0 {
		return nil
	}
	outcome, ok, err := kernel.Apply(series, samples)
	if !ok || err != nil {
		return err
	}
	return addToGroup(folds, r.Groups.of(series), r.NewFold, series, outcome)
}

// merge hands in a finished shard, and merges those whose turn has come.
func (r *run[V, F]) merge(shard int, folds []F) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unmerged[shard] = folds
	for r.merged < r.shards && r.unmerged[r.merged] != nil {
		next := r.unmerged[r.merged]
		r.unmerged[r.merged] = nil
		if err := mergeFolds[V](r.result, next); err != nil {
			return err
		}
		r.merged++
	}
	return nil
}
