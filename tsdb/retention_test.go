package tsdb

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/retention"
)

func hours(n int) retention.Period { return retention.Period(time.Duration(n) * time.Hour) }

// setClock gives a database a clock that the test moves.
func setClock(opts *Options, now int64) *atomic.Int64 {
	clock := new(atomic.Int64)
	clock.Store(now)
	opts.Now = func() time.Time { return time.UnixMilli(clock.Load()) }
	return clock
}

// restart opens the database again with a change. A refusal leaves it closed.
func (db *testDB) restart(change retention.Change, confirm bool) error {
	check(db.t, db.Close())
	opts := db.options
	opts.Retention, opts.ConfirmRetention = change, confirm
	opened, err := Open(db.store, opts)
	if err == nil {
		db.DB = opened
	}
	return err
}

// cells counts what a table stores.
func (db *testDB) cells(name string) (count int) {
	table, err := db.store.Table(name)
	check(db.t, err)
	scanner, err := table.Scan(colstore.Selection{})
	check(db.t, err)
	defer scanner.Close()
	for scanner.Next() {
		count++
	}
	check(db.t, scanner.Err())
	return count
}

// writeEveryKind gives the series h a histogram, start and exemplar at each time.
func (db *testDB) writeEveryKind(times ...int64) {
	db.commitTo(named("h"), func(a *Appender, ref Ref) (err error) {
		for _, t := range times {
			err = errors.Join(err, a.AppendHistogram(ref, t, someHistograms()[0]))
			a.AppendStart(ref, t, t-1)
			err = errors.Join(err, a.AppendExemplar(ref, exemplar.Exemplar{Ts: t, Labels: named("trace")}))
		}
		return errors.Join(err, a.SetMetadata([]byte("h"), []byte("histogram"), nil, nil))
	})
}

func (db *testDB) expectEveryKind(times ...int64) {
	db.t.Helper()
	reader, err := db.NewReader(column.AllTime())
	check(db.t, err)
	defer reader.Close()
	s := &db.selectSeries(column.AllTime(), "h")[0]
	var samples Samples
	check(db.t, reader.Read(s, &samples))
	require.Equal(db.t, times, samples.Times)
	histograms, err1 := reader.Histograms(s, &samples)
	starts, err2 := reader.Starts(s, &samples, nil)
	exemplars, err3 := reader.Exemplars(s)
	check(db.t, errors.Join(err1, err2, err3))
	require.Len(db.t, histograms, len(times))
	require.Len(db.t, exemplars, len(times))
	for i, t := range times {
		require.Equal(db.t, []int64{t - 1, t}, []int64{starts[i], exemplars[i].Ts})
	}
}

func (db *testDB) expectNothingStored() {
	db.t.Helper()
	metadata, err := db.Metadata(db.t.Context(), "")
	check(db.t, err)
	require.Empty(db.t, metadata)
	require.Zero(db.t, db.cells(TableName))
	// A bucket keeps where its IDs have got to: its open page and that page's empty records.
	require.LessOrEqual(db.t, db.cells("tsdb_index"), 2*db.SaltBuckets())
}

func TestOptionsThatMakeNoSenseChangeNothing(t *testing.T) {
	db := openTestDB(t, Options{})
	db.write(at(named("m"), midnight, 1))
	rule := func(selector string, period retention.Period) retention.Change {
		return retention.Change{Rules: []retention.Rule{{Selector: matchersOf(t, selector), Period: period}}}
	}
	for cause, opts := range map[string]Options{
		"Memory is negative":          {Memory: -1},
		"MaxActiveSeries is negative": {MaxActiveSeries: -1},
		"MaxFuture is negative":       {MaxFuture: -1},
		"-1h0m0s is not":              {Retention: retention.Change{Default: hours(-1)}},
		"90ns is not":                 {Retention: retention.Change{Default: 90}},
		"0s is not":                   {Retention: rule("m", 0)},
		"has no matcher":              {Retention: rule("", hours(1))},
	} {
		opts.ConfirmRetention = true
		_, err := Open(db.store, opts)
		require.ErrorContains(t, err, cause)
	}
	db.reopen()
	require.Len(t, db.read(column.AllTime(), "m"), 1)
}

func TestDeleteRemovesExactlyItsSpanOfEveryKind(t *testing.T) {
	db := openTestDB(t, Options{})
	const from, to = midnight + 255, midnight + 40*day + 255
	db.writeEveryKind(from-1, from, from+day, to, to+1)
	check(t, db.store.Flush(t.Context()))
	check(t, db.Delete(t.Context(), column.Span{From: from, To: to}, matchersOf(t, "h")...))
	db.expectEveryKind(from-1, to+1)
	require.Empty(t, db.selectSeries(column.Span{From: from, To: to}, "h"))

	db.writeEveryKind(to)
	db.reopen()
	require.Empty(t, db.selectSeries(column.Span{From: from, To: to - 1}, "h"))
	check(t, db.Compact(t.Context()))
	db.expectEveryKind(from-1, to, to+1)
	require.Equal(t, 3*len(db.families()), db.cells(TableName))

	check(t, db.Delete(t.Context(), column.AllTime()))
	db.expectNothingStored()
	db.writeEveryKind(to)
	metadata, err := db.Metadata(t.Context(), "h")
	check(t, err)
	require.Len(t, metadata, 1)
}

func TestEveryKindExpiresToTheMillisecond(t *testing.T) {
	opts := Options{Retention: retention.Change{Default: hours(1)}}
	clock := setClock(&opts, midnight+10)
	db := openTestDB(t, opts)
	db.writeEveryKind(midnight+1, midnight+2)
	clock.Store(midnight + hour + 1)
	db.expectEveryKind(midnight+1, midnight+2)
	clock.Add(1)
	db.expectEveryKind(midnight + 2)
	check(t, db.Compact(t.Context()))
	require.Equal(t, len(db.families()), db.cells(TableName))
	clock.Add(1)
	require.Empty(t, db.selectSeries(column.AllTime(), ""))
	check(t, db.Compact(t.Context()))
	db.expectNothingStored()
}

func TestExpiryFreesTheDiskAndReassignsNoID(t *testing.T) {
	opts := Options{SaltBuckets: 1, pageSeries: 50}
	setClock(&opts, midnight+10*day)
	db, rng := openTestDB(t, opts), rand.New(rand.NewPCG(1, 1))
	var points []point
	for i := range 2000 {
		points = append(points, at(named("m", "pod", fmt.Sprint(rng.Uint64())), midnight+int64(i%5)*day, rng.Float64()))
	}
	db.write(points...)
	check(t, db.Compact(t.Context()))
	before, old := db.store.Stats().FileBytes, db.selectSeries(column.AllTime(), "")

	var loss *LossError
	require.ErrorAs(t, db.restart(retention.Change{Default: hours(24)}, false), &loss)
	require.Equal(t, []int64{2000, 2000}, []int64{loss.Series, loss.Samples})
	require.Greater(t, loss.Bytes, int64(8*2000))
	check(t, db.restart(retention.Change{Default: hours(24)}, true))
	check(t, db.cleanUp(t.Context(), byTheDay))
	db.expectNothingStored()
	require.Less(t, db.store.Stats().FileBytes, before/20)

	db.reopen()
	db.write(at(points[0].series, midnight+10*day, 1))
	require.Greater(t, db.selectSeries(column.AllTime(), "")[0].ID, old[len(old)-1].ID)
}

func TestCleanUpRewritesOnlyWhatACutOffHasPassed(t *testing.T) {
	opts := Options{Retention: retention.Change{Rules: []retention.Rule{{Selector: matchersOf(t, "short"), Period: hours(24)}}}}
	clock := setClock(&opts, midnight+hour)
	db := openTestDB(t, opts)
	db.write(at(named("long"), midnight-100*day, 1), at(named("long"), midnight, 1), at(named("short"), midnight, 1))
	filesAfter := func(wait int64) []string {
		clock.Add(wait)
		check(t, db.cleanUp(t.Context(), byTheDay))
		names, err := db.storage.List()
		check(t, err)
		return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, ".tracks") })
	}
	files := filesAfter(0)
	require.Len(t, files, 2)
	require.ElementsMatch(t, files, filesAfter(20*hour))
	require.ElementsMatch(t, files, filesAfter(20*hour))
	require.Equal(t, 3, db.cells(TableName))
	later := filesAfter(20 * hour)
	require.NotEqual(t, slices.Contains(later, files[0]), slices.Contains(later, files[1]), "one of the two is rewritten")
	require.Equal(t, 2, db.cells(TableName))
}

func TestClockThatJumpsAheadRemovesNothing(t *testing.T) {
	opts := Options{Retention: retention.Change{Default: hours(24 * 30)}}
	clock := setClock(&opts, midnight)
	db := openTestDB(t, opts)
	db.writeEveryKind(midnight)
	clock.Add(3650 * day)
	check(t, db.Compact(t.Context()))
	check(t, db.restart(retention.Change{Default: hours(24 * 60)}, false))
	check(t, db.Compact(t.Context()))
	clock.Store(midnight + hour)
	db.expectEveryKind(midnight)

	clock.Add(3650 * day)
	db.cleaner.doubting = time.Now().Add(-clockProbation)
	check(t, db.Compact(t.Context()))
	db.expectNothingStored()
}

func TestWritesRacingWithRemovalsAreKept(t *testing.T) {
	db := openTestDB(t, Options{SaltBuckets: 2, pageSeries: 3})
	const writers, rounds = 4, 60
	var group sync.WaitGroup
	for w := range writers {
		group.Go(func() {
			for i := range rounds {
				series := named("m", "id", fmt.Sprint(w, "-", i))
				if err := errors.Join(db.tryWrite(at(series, midnight-day, 1)), db.tryWrite(at(series, midnight, 2))); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var done atomic.Bool
	go func() { group.Wait(); done.Store(true) }()
	for last := false; !last; {
		last = done.Load()
		check(t, db.Delete(t.Context(), column.Span{From: math.MinInt64, To: midnight - 1}))
		db.selectSeries(column.AllTime(), "m")
	}
	got := db.read(column.AllTime(), "m")
	require.Len(t, got, writers*rounds)
	for name, samples := range got {
		require.Equal(t, map[int64]column.Number{midnight: column.FloatNumber(2)}, samples, name)
	}
}

// BenchmarkReadUnderRetention selects and reads 2,000 series of 48 samples, none
// of which have expired, over a span that does or does not reach the cut-offs.
func BenchmarkReadUnderRetention(b *testing.B) {
	rules := []retention.Rule{{Selector: matchersOf(b, `{env="dev"}`), Period: hours(48)}}
	for name, change := range map[string]retention.Change{"forever": {}, "rules": {Default: hours(96), Rules: rules}} {
		opts := Options{Retention: change}
		setClock(&opts, midnight)
		db := openTestDB(b, opts)
		var points []point
		for i := range 2000 * 48 {
			points = append(points, at(named("m", "id", fmt.Sprint(i/48), "env", []string{"dev", "prod"}[i/48%2]), midnight-int64(i%48)*hour-hour, 1))
		}
		db.write(points...)
		for _, days := range []int64{1, 10} {
			b.Run(fmt.Sprint(name, "/days=", days), func(b *testing.B) {
				span, matchers := column.Span{From: midnight - days*day, To: midnight}, matchersOf(b, "m")
				var samples Samples
				for b.Loop() {
					series, err1 := db.Select(b.Context(), span, matchers...)
					reader, err2 := db.NewReader(span)
					err := errors.Join(err1, err2)
					for i := 0; i < len(series) && err == nil; i++ {
						err = reader.Read(&series[i], &samples)
					}
					check(b, err)
					reader.Close()
				}
			})
		}
	}
}
