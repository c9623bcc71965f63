package tsdb

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/tsdb/retention"
)

var sweepSeeds = flag.Uint64("sweep", 0, "try every I/O step of this many workloads, instead of a share of one")

const sweepRetention = retention.Period(48 * time.Hour)

var (
	errInjected      = errors.New("injected fault")
	errBrokenPromise = errors.New("broken promise")
)

// sweep runs try for each seed. It is to take every stride-th step, and to count
// them by operation.
func sweep(t *testing.T, quickStride int, try func(t *testing.T, seed uint64, stride int, tried map[string]int)) {
	stride, tried, total := 1, map[string]int{}, 0
	if *sweepSeeds == 0 {
		stride = quickStride
	}
	for seed := range max(*sweepSeeds, 1) {
		try(t, seed, stride, tried)
	}
	for _, n := range tried {
		total += n
	}
	t.Logf("%d points: %v", total, tried)
	for _, name := range []string{"commit", "flush", "compaction", "split", "delete", "retention", "recovery"} {
		require.Contains(t, tried, name)
	}
}

func TestAPowerCutAtAnyStepLosesNothing(t *testing.T) {
	t.Parallel()
	sweep(t, 3, func(t *testing.T, seed uint64, stride int, tried map[string]int) {
		r := newTrial(seed)
		require.NoError(t, r.cutPowerThroughout(t.Context(), stride), "seed %d", seed)
		for _, c := range r.crashes {
			tried[c.during]++
		}
	})
}

func TestAFailureAtAnyStepLosesNothing(t *testing.T) {
	t.Parallel()
	sweep(t, 13, func(t *testing.T, seed uint64, stride int, tried map[string]int) {
		for step := 1; ; step += stride {
			r := newTrial(seed)
			r.failAt, r.wrap = step, func(disk *storage.Memory) storage.Storage { return disk }
			if step%2 == 0 {
				r.wrap = func(disk *storage.Memory) storage.Storage { return lateFailure{disk} }
			}
			require.NoError(t, r.run(t.Context()), "seed %d, step %d: %s during %s", seed, step, r.failedStep, r.failedDuring)
			if r.failedStep == "" {
				return
			}
			tried[r.failedDuring]++
		}
	})
}

func TestTheSweepNoticesARemovedSync(t *testing.T) {
	t.Parallel()
	r := newTrial(0)
	r.wrap = func(disk *storage.Memory) storage.Storage { return unsyncedLogs{disk} }
	require.Error(t, r.cutPowerThroughout(t.Context(), 3), "with no sync of logs")
	r = newTrial(0)
	r.wrap = func(disk *storage.Memory) storage.Storage { return unsyncedFiles{disk} }
	require.Error(t, r.cutPowerThroughout(t.Context(), 3), "with no sync of files")
}

// trial is one run of a workload on the whole stack.
type trial struct {
	seed   uint64
	wrap   func(*storage.Memory) storage.Storage
	failAt int // the step that fails; 0 for none
	stride int // between the steps that cut the power; 0 for none

	disk *storage.Memory
	db   *DB
	now  atomic.Int64

	// mu guards the rest against step, which the store's own goroutines call too.
	mu                       sync.Mutex
	rng                      *rand.Rand
	promised                 promises
	during                   string
	steps                    int
	crashes                  []crash
	failedStep, failedDuring string
	failedLog                string // one whose sync has failed
	violation                error
}

// crash is what a power cut left, and what had been promised by then.
type crash struct {
	disk         *storage.Memory
	promised     promises
	now          int64
	during, step string
}

func newTrial(seed uint64) *trial {
	r := &trial{seed: seed, disk: storage.NewMemory(), rng: rand.New(rand.NewPCG(seed, 1)), promised: promises{}}
	r.wrap = func(disk *storage.Memory) storage.Storage { return disk }
	r.now.Store(midnight)
	return r
}

func openStack(disk storage.Storage, clock func() int64) (*DB, error) {
	now := func() time.Time { return time.UnixMilli(clock()) }
	store, err := colstore.Open(colstore.Options{Storage: disk, Now: now})
	if err != nil {
		return nil, err
	}
	db, err := Open(store, Options{
		SaltBuckets: 2, pageSeries: 4, Now: now, Retention: retention.Change{Default: sweepRetention}, ConfirmRetention: true,
	})
	if err != nil {
		_ = store.Close()
	}
	return db, err
}

// closeStack spares the flush, which nothing would read.
func closeStack(db *DB, disk *storage.Memory) {
	disk.SetFault(func(string, string) error { return errInjected })
	_ = db.Close()
	_ = db.store.Close()
}

func (r *trial) stop() {
	if r.db != nil {
		closeStack(r.db, r.disk)
		r.db = nil
	}
}

// step is called before each I/O.
func (r *trial) step(disk *storage.Memory, op, name string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if name == r.failedLog && op == "create" {
		r.failedLog = ""
	} else if name == r.failedLog && (op == "write" || op == "sync") {
		r.violation = fmt.Errorf("a %s of %s follows its failed sync", op, name)
	}
	if r.stride > 0 && (op == "read" || op == "open" || op == "list") {
		return nil // a power cut here is one at the next change
	}
	if r.steps++; r.steps == r.failAt {
		if r.failedStep, r.failedDuring = op+" "+name, r.during; op == "sync" {
			r.failedLog = name
		}
		return errInjected
	}
	if r.stride > 0 && r.steps%r.stride == 0 {
		r.cutPower(disk, op+" "+name)
	}
	return nil
}

// cutPower needs mu.
func (r *trial) cutPower(disk *storage.Memory, step string) {
	r.crashes = append(r.crashes, crash{disk.Crash(r.rng), maps.Clone(r.promised), r.now.Load(), r.during, step})
}

// attempt makes a change, and promises it if that succeeds.
func (r *trial) attempt(change facts, apply func() error) error {
	r.mu.Lock()
	r.promised.begin(change)
	r.mu.Unlock()
	err := apply()
	if err == nil {
		r.mu.Lock()
		r.promised.acknowledge(change)
		r.mu.Unlock()
	}
	return err
}

func (r *trial) cutPowerThroughout(ctx context.Context, stride int) error {
	r.stride = stride
	return r.run(ctx)
}

// run carries out the workload, and checks all crashes. After an injected failure
// it does two more operations, with a crash after each.
func (r *trial) run(ctx context.Context) error {
	defer r.stop()
	rng, sinceFailure := rand.New(rand.NewPCG(r.seed, 0)), 0
	for _, op := range sweepWorkload(rng) {
		r.mu.Lock()
		r.during = op.name
		r.mu.Unlock()
		err := op.run(r, ctx, rng)
		if errors.Is(err, errInjected) {
			err = r.awaitWrites(ctx, rng)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", op.name, err)
		}
		r.mu.Lock()
		if r.failedStep != "" {
			sinceFailure++
			r.cutPower(r.disk, "its end")
		}
		r.mu.Unlock()
		if sinceFailure == 3 {
			break
		}
	}
	if err := r.promised.checkKeptBy(ctx, r.db); err != nil && !errors.Is(err, errInjected) {
		return fmt.Errorf("with no crash: %w", err)
	}
	r.stop()
	for _, c := range r.crashes {
		if err := c.check(ctx); err != nil {
			return fmt.Errorf("after a power cut during %s, at %s: %w", c.during, c.step, err)
		}
	}
	return r.violation
}

// awaitWrites lets the stack get over a failure: by itself, unless it did not open.
func (r *trial) awaitWrites(ctx context.Context, rng *rand.Rand) error {
	if r.db == nil {
		return r.restart(ctx, rng)
	}
	for deadline := time.Now().Add(time.Minute); r.db.store.Err() != nil && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
	}
	return r.db.store.Err()
}

// check recovers, and first makes series, which would show any ID given out twice.
func (c crash) check(ctx context.Context) error {
	db, err := openStack(c.disk, func() int64 { return c.now })
	if err != nil {
		return err
	}
	defer closeStack(db, c.disk)
	a := db.Appender()
	defer a.Close()
	for i := range 4 {
		p := at(named(fmt.Sprint("m", i), "i", "new"), c.now-1, 1)
		c.promised.acknowledge(facts{{sampleFact, p.series.String(), p.time}: fmt.Sprint(column.FloatNumber(1))})
		err = errors.Join(err, add(a, p))
	}
	if err := errors.Join(err, a.Commit(ctx)); err != nil {
		return err
	}
	return c.promised.checkKeptBy(ctx, db)
}

// lateFailure is a storage on which a commit that fails has landed all the same.
type lateFailure struct{ *storage.Memory }

func (s lateFailure) Create(name string) (storage.Writer, error) {
	w, err := s.Memory.Create(name)
	return lateWriter{w}, err
}

type lateWriter struct{ storage.Writer }

func (w lateWriter) Commit() error {
	err := w.Writer.Commit()
	if errors.Is(err, errInjected) {
		_ = w.Writer.Commit() // only one step fails
	}
	return err
}

// unsyncedLogs is a storage that leaves out the sync of logs.
type unsyncedLogs struct{ *storage.Memory }

func (s unsyncedLogs) CreateLog(name string) (storage.Log, error) {
	log, err := s.Memory.CreateLog(name)
	return unsyncedLog{log}, err
}

type unsyncedLog struct{ storage.Log }

func (unsyncedLog) Sync() error { return nil }

// unsyncedFiles is a storage that publishes files without a sync.
type unsyncedFiles struct{ *storage.Memory }

func (s unsyncedFiles) Create(name string) (storage.Writer, error) {
	return &unsyncedFile{disk: s.Memory, name: name}, nil
}

type unsyncedFile struct {
	bytes.Buffer
	disk *storage.Memory
	name string
}

func (f *unsyncedFile) Commit() error {
	log, err := f.disk.CreateLog(f.name)
	if err == nil {
		_, err = f.WriteTo(log)
	}
	return err
}

func (*unsyncedFile) Abort() {}
