package executor_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/executor/executortest"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/wire"
)

const seriesCount = 90

var errRefused = errors.New("refused")

// census is a language whose folds list the first value of each series. It is its
// own recipe, kernel and fold.
type census struct {
	// before is called on an owner before each task.
	before func(ctx context.Context, db *tsdb.DB, task *executor.Task) error
	values []int
	seen   []bool
}

func (c *census) Language() executor.Language {
	return executor.Language{Name: "census", Errors: []error{errRefused}, Perform: c.perform}
}

func (c *census) perform(ctx context.Context, db *tsdb.DB, task *executor.Task) ([]byte, error) {
	if c.before != nil {
		if err := c.before(ctx, db, task); err != nil {
			return nil, err
		}
	}
	own := &census{seen: make([]bool, len(task.Series))}
	folds, err := own.run(ctx, db, task.Series, task.Groups)
	return executor.Reply(own, folds, err)
}

func (c *census) run(ctx context.Context, db *tsdb.DB, series []tsdb.Series, groups *executor.Groups) ([]*census, error) {
	return executor.Run(ctx, db, executor.Plan[int, *census]{
		Series: series, Span: column.Span{To: 1000}, Groups: groups, Recipe: c,
		NewKernel: func() executor.Kernel[int] { return c },
		NewFold:   func(int) *census { return new(census) },
	})
}

func (c *census) AppendRecipe(dst []byte, _ *executor.Part) []byte { return dst }
func (c *census) AppendFindings(dst []byte) []byte                 { return executor.AppendMarks(dst, c.seen) }

func (c *census) TakeFindings(d *wire.Decoder, part *executor.Part) {
	for series := range part.Marked(d) {
		c.seen[series] = true
	}
}

func (c *census) Apply(series int, samples *tsdb.Samples) (int, bool, error) {
	value := int(samples.Values[0])
	c.seen[series] = value%2 == 0
	return value, true, nil
}

func (c *census) Close() {}

func (c *census) Add(_, value int) error { return c.Merge(&census{values: []int{value}}) }

func (c *census) Merge(other *census) error {
	c.values = append(c.values, other.values...)
	return nil
}

func (c *census) AppendTo(dst []byte) []byte { return wire.AppendList(dst, c.values, wire.AppendInt) }

func (c *census) Decode(d *wire.Decoder) error {
	c.values = wire.List(d, func(d *wire.Decoder) int { return d.Int(math.MaxInt) })
	return nil
}

// fixture is a cluster in which series i has the value i.
type fixture struct {
	*executortest.Cluster
	language census
	series   []tsdb.Series
}

func newFixture(t *testing.T, gate func() *admission.Gate) *fixture {
	f := new(fixture)
	f.Cluster = executortest.Open(t, f.language.Language(), gate)
	for i := range seriesCount {
		querytest.Load(t, f.DBs[0], 0, time.Second, fmt.Sprintf(`m{id="%d", digit="%d"} %d`, i, i%10, i))
	}
	var err error
	f.series, err = f.DBs[0].Select(t.Context(), column.Span{To: 1000}, labels.MustNewMatcher(labels.MatchEqual, "__name__", "m"))
	require.NoError(t, err)
	require.Len(t, f.series, seriesCount)
	return f
}

// onPeers makes the nodes but the first call hook before each task.
func (f *fixture) onPeers(hook func(ctx context.Context) error) {
	f.language.before = func(ctx context.Context, db *tsdb.DB, _ *executor.Task) error {
		if db == f.DBs[0] {
			return nil
		}
		return hook(ctx)
	}
}

// ask takes the census by digit on one node, and checks that each series counted once.
func (f *fixture) ask(ctx context.Context, node int) error {
	groups := executor.GroupBy(len(f.series), func(dst []byte, i int) []byte { return append(dst, f.series[i].Labels.Get("digit")...) })
	c := &census{before: f.language.before, seen: make([]bool, seriesCount)}
	folds, err := c.run(ctx, f.DBs[node], f.series, groups)
	if err != nil {
		return err
	}
	for group, members := range groups.Members() {
		var want []int
		for _, series := range members {
			var id int
			if _, err := fmt.Sscan(f.series[series].Labels.Get("id"), &id); err != nil || c.seen[series] != (id%2 == 0) {
				return fmt.Errorf("series %v has the mark %t", f.series[series].Labels, c.seen[series])
			}
			want = append(want, id)
		}
		if got := slices.Sorted(slices.Values(folds[group].values)); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			return fmt.Errorf("group %d has %v, want %v", group, got, want)
		}
	}
	return nil
}

func TestPlansRunOnTheOwners(t *testing.T) {
	f := newFixture(t, nil)
	memory := allowance.New(1 << 20)
	for node := range executortest.Nodes {
		require.NoError(t, f.ask(allowance.With(t.Context(), memory), node))
	}
	for node := range executortest.Nodes {
		require.EqualValues(t, executortest.Nodes-1, f.Tasks[node].Load())
	}
	require.EqualValues(t, executortest.Nodes*10*256, memory.Spent(), "only the groups stay charged")
}

func TestFailuresOfOwnersKeepTheirIdentity(t *testing.T) {
	f := newFixture(t, nil)

	f.onPeers(func(context.Context) error { return fmt.Errorf("politely %w", errRefused) })
	err := f.ask(t.Context(), 0)
	require.ErrorIs(t, err, errRefused)
	require.EqualError(t, err, "politely refused")

	f = newFixture(t, nil)
	f.onPeers(func(context.Context) error { return &executor.PanicError{Value: "oops", Stack: []byte("here")} })
	require.Equal(t, &executor.PanicError{Value: "oops", Stack: []byte("here")}, f.ask(t.Context(), 0))
}

func TestOwnersKeepToBothAllowances(t *testing.T) {
	const gateMemory = 1 << 20
	f := newFixture(t, func() *admission.Gate { return admission.New(admission.Options{Memory: gateMemory}) })
	f.onPeers(func(ctx context.Context) error { return allowance.Of(ctx).Spend(gateMemory / 2) })
	require.NoError(t, f.ask(t.Context(), 0))
	require.ErrorIs(t, f.ask(allowance.With(t.Context(), allowance.New(gateMemory/4)), 0), allowance.ErrExceeded)

	f = newFixture(t, func() *admission.Gate { return admission.New(admission.Options{Memory: gateMemory / 4}) })
	f.onPeers(func(ctx context.Context) error { return allowance.Of(ctx).Spend(gateMemory / 2) })
	require.ErrorIs(t, f.ask(t.Context(), 0), allowance.ErrExceeded)
}

func TestCancellingEndsTheOwnersWork(t *testing.T) {
	f := newFixture(t, nil)
	ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
	defer cancel()
	var began, ended sync.WaitGroup
	began.Add(executortest.Nodes - 1)
	ended.Add(executortest.Nodes - 1)
	f.onPeers(func(ctx context.Context) error {
		defer ended.Done()
		if _, ok := ctx.Deadline(); !ok {
			t.Error("the task has no deadline")
		}
		began.Done()
		<-ctx.Done()
		return nil
	})
	go func() {
		began.Wait()
		cancel()
	}()
	require.ErrorIs(t, f.ask(ctx, 0), context.Canceled)
	ended.Wait()
}

// Each node's gates have one turn, and every task needs it.
func TestNodesThatAskEachOtherDoNotDeadlock(t *testing.T) {
	const memory = 1 << 20
	newGate := func() *admission.Gate { return admission.New(admission.Options{Memory: memory}) }
	f := newFixture(t, newGate)
	f.language.before = func(ctx context.Context, _ *tsdb.DB, _ *executor.Task) error {
		return allowance.Of(ctx).Spend(memory / 2)
	}
	var queries sync.WaitGroup
	for node := range executortest.Nodes {
		gate := newGate()
		for range 10 {
			queries.Go(func() {
				err := gate.Run(t.Context(), nil, time.Minute, func(ctx context.Context) error { return f.ask(ctx, node) })
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	queries.Wait()
}

func TestEachBucketCountsOnceAcrossRetries(t *testing.T) {
	for name, disturb := range map[string]func(f *fixture, node, bucket int){
		"a bucket moves": func(f *fixture, node, bucket int) { f.MoveBucket(bucket, f.Nodes[(node+1)%executortest.Nodes]) },
		"the owner dies": func(f *fixture, node, _ int) { f.Nodes[node].Kill() },
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, nil)
			const victim = 2
			var once sync.Once
			reached, disturbed := make(chan int), make(chan struct{})
			f.language.before = func(ctx context.Context, db *tsdb.DB, task *executor.Task) error {
				if db == f.DBs[victim] {
					once.Do(func() {
						reached <- task.Series[0].Bucket()
						select {
						case <-disturbed:
						case <-ctx.Done():
						}
					})
				}
				return nil
			}
			outcome := make(chan error)
			go func() { outcome <- f.ask(t.Context(), 0) }()
			disturb(f, victim, <-reached)
			close(disturbed)
			require.NoError(t, <-outcome)
		})
	}
}
