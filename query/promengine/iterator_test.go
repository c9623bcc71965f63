package promengine

import (
	"context"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

var seriesH = labels.FromStrings("__name__", "h")

// counted returns a histogram sample at some minute, whose sender saw no reset.
func counted(atMinute int, counts ...int64) sample {
	h := &histogram.Histogram{CounterResetHint: histogram.NotCounterReset}
	setBuckets(h, counts)
	return sample{at: midnight + int64(atMinute)*minute, histogram: tsdb.Histogram{Int: h}}
}

// rising returns a counter histogram with n samples.
func rising(n int) []sample {
	samples := make([]sample, n)
	for i := range samples {
		samples[i] = counted(i, int64(i+1))
	}
	return samples
}

// iterate returns an iterator over the one series of a storage, from a time on,
// as a function would ask for it.
func iterate(ctx context.Context, t *testing.T, source storage.Queryable, from int64, function string) chunkenc.Iterator {
	querier := must(source.Querier(from, midnight+1000*hour))
	t.Cleanup(func() { require.NoError(t, querier.Close()) })
	set := querier.Select(ctx, true, &storage.SelectHints{Start: from, End: midnight + 1000*hour, Func: function}, labels.MustNewMatcher(labels.MatchEqual, "__name__", "h"))
	require.True(t, set.Next())
	return set.At().Iterator(nil)
}

func hintsOf(it chunkenc.Iterator) (hints []histogram.CounterResetHint) {
	for it.Next() != chunkenc.ValNone {
		_, h := it.AtFloatHistogram(nil)
		hints = append(hints, h.CounterResetHint)
	}
	return hints
}

func TestIteratorMatchesPrometheus(t *testing.T) {
	for seed := range uint64(20) {
		g := generator{rand.New(rand.NewPCG(seed, 0))}
		times := make([]int64, 3*pageLen)
		for i := range times {
			times[i] = midnight + int64(i)*1000
		}
		// Prometheus also cuts chunks by size, but none gets that far between floats.
		samples := g.samples(times, g.alternating(g.histograms(histogramKind{}), g.histograms(histogramKind{float: true}),
			g.histograms(histogramKind{custom: true}), g.histograms(histogramKind{gauge: true})))
		for i := 0; i < len(samples); i += 25 {
			samples[i] = sample{at: times[i], number: column.IntNumber(int64(i))}
		}
		g.addStarts(samples)
		db, _ := tsdbtest.OpenWith(t, tsdb.Options{SaltBuckets: 1})
		if seed%2 == 1 { // the series is another node's
			c := tsdbtest.OpenCluster(t, 1, tsdb.Options{SaltBuckets: 1})
			c.Add()
			db = c.DBs[1]
		}
		prometheus := openPrometheus(t)
		writeSamples(t, db, seriesH, samples...)
		for _, s := range samples {
			writePrometheus(t, prometheus, seriesH, s)
		}

		from, function := pick(g, times[:100]...), pick(g, "rate", "timestamp")
		got, want := iterate(t.Context(), t, NewQueryable(db), from, function), iterate(t.Context(), t, prometheus, from, function)
		for kind := chunkenc.ValFloat; kind != chunkenc.ValNone; {
			move := chunkenc.Iterator.Next
			if g.IntN(10) == 0 {
				to := from + g.Int64N(20_000) - 5_000
				move = func(it chunkenc.Iterator) chunkenc.ValueType { return it.Seek(to) }
			}
			kind = move(want)
			require.Equal(t, kind, move(got), "seed %d, after %d", seed, from)
			if kind != chunkenc.ValNone {
				from = want.AtT()
				require.Equal(t, describe(want, kind), describe(got, kind), "seed %d", seed)
			}
		}
		require.NoError(t, got.Err())
	}
}

// describe returns all that an iterator shows of a sample, empty buckets aside.
func describe(it chunkenc.Iterator, kind chunkenc.ValueType) []any {
	if kind == chunkenc.ValFloat {
		at, v := it.At()
		return []any{it.AtST(), at, column.FloatNumber(v)}
	}
	at, h := it.AtFloatHistogram(new(histogram.FloatHistogram))
	shown := []any{it.AtST(), at, h.String(), h.Schema, h.CounterResetHint, value.IsStaleNaN(h.Sum)}
	if kind == chunkenc.ValHistogram {
		_, h := it.AtHistogram(nil)
		shown = append(shown, h.String(), h.CounterResetHint)
	}
	return shown
}

func TestLateSampleRevealsAReset(t *testing.T) {
	db, store := tsdbtest.Open(t)
	writeSamples(t, db, seriesH, counted(0, 5), counted(2, 7), counted(3, 8))
	require.NoError(t, store.Flush(t.Context()))
	writeSamples(t, db, seriesH, counted(1, 20))

	const unknown, none = histogram.UnknownCounterReset, histogram.NotCounterReset
	want := []histogram.CounterResetHint{unknown, none, unknown, none}
	for i := range want {
		require.Equal(t, want[i:], hintsOf(iterate(t.Context(), t, NewQueryable(db), midnight+int64(i)*minute, "")))
	}
}

func TestEmptyBucketsAreNoChange(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	padded := counted(1, 5)
	padded.histogram.Int.PositiveSpans[0].Length, padded.histogram.Int.PositiveBuckets = 2, []int64{5, -5}
	samples := []sample{counted(0, 5), padded, counted(2, 5), counted(3, 5, 0, 1)}
	prometheus := openPrometheus(t)
	writeSamples(t, db, seriesH, samples...)
	writePrometheus(t, prometheus, seriesH, samples...)
	got := compareWith(t, New(Options{}), db, request{text: `changes(h[5m])`, start: midnight + 3*minute}, prometheus)
	require.InDelta(t, 1, must(got.Vector())[0].F, 0)
}

func TestIteratorStopsInsideALongSeries(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	writeSamples(t, db, seriesH, rising(3*pageLen)...)
	ctx, cancel := context.WithCancel(t.Context())
	it := iterate(ctx, t, NewQueryable(db), midnight, "")
	it.Next()
	cancel()
	require.Less(t, len(hintsOf(it)), pageLen)
	_, canceled := errors.AsType[promql.ErrQueryCanceled](it.Err())
	require.True(t, canceled, it.Err())
}

func TestWhereHistogramQueriesRun(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	prometheus := openPrometheus(t)
	add := func(ls labels.Labels, samples ...sample) {
		writeSamples(t, db, ls, samples...)
		writePrometheus(t, prometheus, ls, samples...)
	}
	// Enough for several shards and pages.
	for i := range 40 {
		add(labels.FromStrings("__name__", "h", "i", string(rune('A'+i)), "z", string(rune('a'+i%3))), rising(pageLen + i)[i:]...)
	}
	for _, i := range []string{"0", "1"} {
		add(labels.FromStrings("__name__", "mixed", "i", i), sample{at: midnight, number: column.FloatNumber(1)}, counted(6, 2), counted(7, 3))
	}
	for text, want := range map[string]Stats{
		`histogram_quantile(0.9, sum(rate(h[5m])))`: {Partial: 1},
		`sum by (z) (increase(h[1h] offset 1m))`:    {Partial: 1},
		`sum(rate(h[5m] @ end()))`:                  {Partial: 1},
		`sum by (i) (rate(h[5m]))`:                  {Partial: 1},
		`histogram_quantile(0.9, rate(h[5m]))`:      {Whole: 1},
		`avg(rate(h[5m]))`:                          {Partial: 1},
		`sum(irate(h[5m]))`:                         {Plain: 1},
		`sum(rate(mixed[5m]))`:                      {Plain: 1},
	} {
		engine := New(Options{})
		got := compareWith(t, engine, db, request{text, midnight, midnight + 9*hour, 4 * minute}, prometheus)
		require.NotEmpty(t, got.Value, text)
		require.Equal(t, want, engine.Stats(), text)
	}
	q := request{`sum(rate(h[5m]))`, midnight, midnight + 9*hour, minute}.prepare(t, New(Options{MaxSamples: 1000}), NewQueryable(db))
	defer q.Close()
	require.ErrorIs(t, q.Exec(t.Context()).Err, errTooManySamples)
}

func TestPlainEngineHoldsOneSeriesAtATime(t *testing.T) {
	const series, samples, sampleBytes = 200, 5000, 16
	db, _ := tsdbtest.Open(t)
	writeEach(t, db, "m", slices.Repeat([][]float64{make([]float64, samples)}, series)...)
	writeSamples(t, db, labels.FromStrings("__name__", "twin", "i", "0"), sample{at: midnight + 4500*minute})
	for _, text := range []string{`absent_over_time(m[1h])`, `increase(m[1h] anchored)`, `m smoothed`, `histogram_count(m)`, `timestamp({__name__=~"m|twin"})`} {
		engine := New(Options{})
		q := request{text, midnight, midnight + samples*minute, 1000 * minute}.prepare(t, engine, NewQueryable(db))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		require.NoError(t, q.Exec(t.Context()).Err)
		runtime.ReadMemStats(&after)
		q.Close()
		require.Equal(t, Stats{Plain: 1}, engine.Stats(), text)
		if allocated := after.TotalAlloc - before.TotalAlloc; allocated > series*samples*sampleBytes/4 {
			t.Errorf("%s allocated %d bytes", text, allocated)
		}
	}
}
