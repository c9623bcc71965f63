package executor

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

const (
	seriesCount = 200
	day         = 24 * 3600_000
)

// load writes series i as the value i at time i, and selects them all.
func load(t *testing.T) (*tsdb.DB, []tsdb.Series) {
	previous := runtime.GOMAXPROCS(4)
	t.Cleanup(func() { runtime.GOMAXPROCS(previous) })
	db, _ := tsdbtest.Open(t)
	app := db.Appender()
	defer app.Close()
	for i := range seriesCount {
		id := []byte(strconv.Itoa(i))
		ref, err := app.Resolve(tsdb.FingerprintOf(tsdb.DoorRemoteWrite, id), []tsdb.Label{
			{Name: []byte("__name__"), Value: []byte("m")},
			{Name: []byte("id"), Value: id},
			{Name: []byte("digit"), Value: id[len(id)-1:]},
		})
		if err == nil {
			err = app.Append(ref, int64(i), column.FloatNumber(float64(i)))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	if err := app.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
	series, err := db.Select(t.Context(), column.Span{To: day}, labels.MustNewMatcher(labels.MatchEqual, "__name__", "m"))
	if err != nil || len(series) != seriesCount {
		t.Fatalf("selected %d series: %v", len(series), err)
	}
	return db, series
}

// firstValue is a kernel that calls a hook on each series.
type firstValue struct {
	hook func(series int) error
	open *atomic.Int64
}

func (k firstValue) Apply(series int, samples *tsdb.Samples) (int, bool, error) {
	runtime.Gosched() // lets shards finish out of order
	return int(samples.Values[0]), true, k.hook(series)
}

func (k firstValue) Close() { k.open.Add(-1) }

// list is a fold that shows the order in which it was filled.
type list struct{ values []int }

func (l *list) Add(_, v int) error {
	l.values = append(l.values, v)
	return nil
}

func (l *list) Merge(later *list) error {
	l.values = append(l.values, later.values...)
	return nil
}

func runLists(ctx context.Context, t *testing.T, db *tsdb.DB, plan Plan[int, *list], hook func(int) error) (folds []*list, workers int64, err error) {
	var open, opened atomic.Int64
	plan.NewFold = func(int) *list { return new(list) }
	plan.NewKernel = func() Kernel[int] {
		open.Add(1)
		opened.Add(1)
		return firstValue{hook, &open}
	}
	folds, err = Run(ctx, db, plan)
	if open.Load() != 0 {
		t.Errorf("%d kernels outlived the run", open.Load())
	}
	return folds, opened.Load(), err
}

func TestFoldsSeeSeriesInOrder(t *testing.T) {
	db, series := load(t)
	byDigit := GroupBy(len(series), func(dst []byte, i int) []byte { return append(dst, series[i].Labels.Get("digit")...) })
	for _, c := range []struct {
		name    string
		span    column.Span
		groups  *Groups
		folds   int
		workers int64
	}{
		{"small", column.Span{From: 5, To: 100}, byDigit, 10, 1},
		{"large", column.Span{From: 5, To: day}, byDigit, 10, 4},
		{"ungrouped", column.Span{From: 5, To: day}, nil, seriesCount, 4},
	} {
		want := make([][]int, c.folds)
		for i, s := range series {
			if id, _ := strconv.Atoi(s.Labels.Get("id")); c.span.Contains(int64(id)) {
				want[c.groups.of(i)] = append(want[c.groups.of(i)], id)
			}
		}
		folds, workers, err := runLists(t.Context(), t, db, Plan[int, *list]{Series: series, Span: c.span, Groups: c.groups}, func(int) error { return nil })
		if err != nil || workers != c.workers {
			t.Fatalf("%s: %d workers, want %d; error %v", c.name, workers, c.workers, err)
		}
		if !slices.EqualFunc(folds, want, func(got *list, want []int) bool {
			return got == nil && want == nil || got != nil && slices.Equal(got.values, want)
		}) {
			t.Errorf("%s: the folds differ from %v", c.name, want)
		}
	}
}

func TestRunStops(t *testing.T) {
	db, series := load(t)
	errKernel := errors.New("kernel failed")
	for name, c := range map[string]struct {
		stop func(cancel func()) error
		is   func(error) bool
	}{
		"error":  {func(func()) error { return errKernel }, func(err error) bool { return errors.Is(err, errKernel) }},
		"cancel": {func(cancel func()) error { cancel(); return nil }, func(err error) bool { return errors.Is(err, context.Canceled) }},
		"panic": {func(func()) error { panic("oops") }, func(err error) bool {
			crash, ok := errors.AsType[*PanicError](err)
			return ok && crash.Value == "oops"
		}},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		var applied atomic.Int64
		folds, _, err := runLists(ctx, t, db, Plan[int, *list]{Series: series, Span: column.Span{To: day}}, func(int) error {
			if applied.Add(1) >= 10 {
				return c.stop(cancel)
			}
			return nil
		})
		cancel()
		if folds != nil || !c.is(err) || applied.Load() == seriesCount {
			t.Errorf("%s: got error %v after %d series", name, err, applied.Load())
		}
	}
}
