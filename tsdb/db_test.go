package tsdb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

func instant(t int64) column.Span { return column.Span{From: t, To: t} }

func hosts(first, end int, time int64) (points []point) {
	for i := first; i < end; i++ {
		points = append(points, at(named("up", "host", fmt.Sprint("h", i)), time, float64(i)))
	}
	return points
}

func (db *testDB) wantSeries(span column.Span, selector string, want int) {
	db.t.Helper()
	if got := len(db.selectSeries(span, selector)); got != want {
		db.t.Fatalf("%s in %v finds %d series, want %d", selector, span, got, want)
	}
}

// TestStoredCells pins the worked example of docs/formats/tsdb.md.
func TestStoredCells(t *testing.T) {
	db := openTestDB(t, Options{})
	db.write(at(named("sys.cpu", "host", "a"), midnight+hour+1500, 0.5))
	var got []string
	for _, name := range []string{TableName, "tsdb_index", "tsdb_uid", metaTable} {
		table, err := db.store.Table(name)
		check(t, err)
		cells, err := table.Scan(colstore.Selection{})
		check(t, err)
		for cells.Next() {
			c := cells.Cell()
			got = append(got, fmt.Sprintf("%s %x %s:%x %x", name, c.Row, c.Family, c.Qualifier, c.Value))
		}
		check(t, cells.Err())
		cells.Close()
	}
	want := []string{
		"tsdb 0b00000001800739090000000000000001 sample:000005dc 663fe0000000000000",
		"tsdb_index 0b head:0000000000000000 3a300000010000000360000010000000849c",
		"tsdb_index 0b0000000000000000 record:0001 0200085f5f6e616d655f5f077379732e637075010004686f73740161",
		"tsdb_index 0b000000000000000008004d0b day:00000000 003a3000000100000000000000100000000100",
		"tsdb_uid 00 counter:6d6574726963 0000000000000100",
		"tsdb_uid 00000001 name:6d6574726963 7379732e637075",
		"tsdb_uid 7379732e637075 metric: 00000001",
	}
	if layout := fmt.Sprint(db.meta.Schema().Metadata); layout != "map[format:1 salt_buckets:16]" {
		t.Errorf("the layout is %s", layout)
	}
	if !slices.Equal(got, want) {
		t.Errorf("cells:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func TestSaltBucketsAreFixed(t *testing.T) {
	db := openTestDB(t, Options{SaltBuckets: 5})
	db.options.SaltBuckets = 0
	db.reopen()
	regions := slices.DeleteFunc(db.store.Regions(), func(r colstore.RegionInfo) bool { return r.Table != TableName })
	if db.SaltBuckets() != 5 || len(regions) != 5 {
		t.Errorf("%d buckets in %d regions, want 5 in 5", db.SaltBuckets(), len(regions))
	}
	for buckets, want := range map[int]string{16: "made with 5 salt buckets", 257: "from 1 to 256", -1: "from 1 to 256"} {
		if _, err := Open(db.store, Options{SaltBuckets: buckets}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("opening with %d buckets: %v, want %q", buckets, err, want)
		}
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	check(t, err)
	defer store.Close()
	_, err = store.CreateTable(colstore.TableSchema{
		Name: metaTable, Families: []colstore.FamilySchema{{Name: settingsFamily}}, Metadata: map[string]string{formatKey: "2"},
	})
	check(t, err)
	if _, err := Open(store, Options{}); err == nil || !strings.Contains(err.Error(), "tsdb format 2") {
		t.Errorf("Open: %v, want a refusal of format 2", err)
	}
}

func TestSaltSpreadsSeriesEvenly(t *testing.T) {
	for _, buckets := range []int{DefaultSaltBuckets, MaxSaltBuckets} {
		s := newSender(t, Options{SaltBuckets: buckets}, devops, 10_000)
		s.scrapeAll(midnight)
		counts := make([]int, buckets)
		for _, series := range s.selectSeries(column.AllTime(), "") {
			counts[series.Bucket()]++
		}
		mean := 10_000 / float64(buckets)
		if most := slices.Max(counts); slices.Min(counts) == 0 || float64(most) > mean+4*math.Sqrt(mean) {
			t.Errorf("series by bucket: %v", counts)
		}
	}
}

func TestIndexIsSmall(t *testing.T) {
	scraped, count := fleet(t)
	for limit, s := range map[int64]*sender{60_000: newSender(t, Options{}, scraped, count), 150_000: newSender(t, Options{}, devops, 10_000)} {
		for now := int64(midnight); now < midnight+12*hour; now += hour {
			s.scrapeAll(now)
		}
		if size := s.indexBytes(); size > limit {
			t.Errorf("the index of %d series takes %d bytes, want at most %d", len(s.keys), size, limit)
		}
	}
}

func pairs(text ...string) (list []Label) {
	for pair := range slices.Chunk(text, 2) {
		list = append(list, Label{[]byte(pair[0]), []byte(pair[1])})
	}
	return list
}

func numbered(count, valueBytes int) (list []Label) {
	for i := range count {
		list = append(list, pairs(fmt.Sprint("l", i), strings.Repeat("v", valueBytes))...)
	}
	return append(list, pairs(metricLabel, "m")...)
}

func TestResolveRefusesBadLabels(t *testing.T) {
	db := openTestDB(t, Options{})
	a := db.Appender()
	defer a.Close()
	accepted := 0
	f := func(want Reason, list []Label) {
		t.Helper()
		ref, err := a.Resolve(Fingerprint{uint64(accepted)}, list)
		var got Reason
		if refusal, ok := errors.AsType[*Refusal](err); ok {
			got = refusal.Reason
		} else {
			accepted++
			check(t, errors.Join(err, a.Append(ref, midnight, column.IntNumber(1))))
		}
		if got != want {
			t.Errorf("reason %q (%v), want %q", got, err, want)
		}
	}
	f(ReasonNoMetricName, nil)
	f(ReasonNoMetricName, pairs("job", "a"))
	f(ReasonNoMetricName, pairs(metricLabel, "", "job", "a"))
	f(ReasonEmptyLabelName, pairs(metricLabel, "m", "", "a"))
	f(ReasonDuplicateLabel, pairs("job", "a", metricLabel, "m", "job", "a"))
	f(ReasonInvalidUTF8, pairs(metricLabel, "m\xff"))
	f(ReasonInvalidUTF8, pairs(metricLabel, "m", "\xc3", "a"))
	f("", numbered(MaxLabels-1, 1))
	f(ReasonTooManyLabels, numbered(MaxLabels, 1))
	f("", numbered(3, MaxLabelValueBytes))
	f(ReasonLabelTooLong, numbered(1, MaxLabelValueBytes+1))
	f(ReasonLabelTooLong, numbered(4, MaxLabelValueBytes))
	f("", pairs(metricLabel, strings.Repeat("m", MaxLabelValueBytes), strings.Repeat("n", MaxLabelNameBytes), "a"))
	f(ReasonLabelTooLong, pairs(metricLabel, "m", strings.Repeat("n", MaxLabelNameBytes+1), "a"))
	check(t, a.Commit(t.Context()))
	db.reopen()
	db.wantSeries(column.AllTime(), "", accepted)
}

func TestSpellingsAreOneSeries(t *testing.T) {
	db := openTestDB(t, Options{})
	series := named("m", "a", "1", "b", "2")
	db.write(at(series, midnight, 0))
	a := db.Appender()
	defer a.Close()
	// The last write wins, though it names a known series and the others do not.
	for i, list := range [][]Label{pairs("b", "2", "a", "1", metricLabel, "m"), pairs(metricLabel, "m", "a", "1", "b", "2", "c", "")} {
		first := string(list[0].Name)
		ref, err := a.Resolve(Fingerprint{uint64(i)}, list)
		check(t, errors.Join(err, a.Append(ref, midnight, column.FloatNumber(1))))
		if string(list[0].Name) != first {
			t.Error("Resolve reordered its argument")
		}
	}
	check(t, add(a, at(series, midnight, 2)))
	check(t, a.Commit(t.Context()))
	if got := db.read(column.AllTime(), ""); len(got) != 1 || got[series.String()][midnight] != column.FloatNumber(2) {
		t.Errorf("got %v, want one series with the value 2", got)
	}
}

func TestDoorsHaveTheirOwnFingerprints(t *testing.T) {
	raw := []byte("m a=1")
	if FingerprintOf(DoorTelnet, raw) == FingerprintOf(DoorJSON, raw) || FingerprintOf(DoorTelnet, raw) != FingerprintOf(DoorTelnet, slices.Clone(raw)) {
		t.Error("a fingerprint must follow from the door and the bytes")
	}
}

func TestTimeLimits(t *testing.T) {
	var now atomic.Int64
	now.Store(midnight)
	db := openTestDB(t, Options{Now: func() time.Time { return time.UnixMilli(now.Load()) }})
	a := db.Appender()
	defer a.Close()
	f := func(time int64, want Reason) {
		t.Helper()
		var got Reason
		if refusal, ok := errors.AsType[*Refusal](add(a, at(named("m", "t", fmt.Sprint(time)), time, 1))); ok {
			got = refusal.Reason
		}
		if got != want {
			t.Errorf("time %d: reason %q, want %q", time, got, want)
		}
	}
	f(math.MinInt64, ReasonTimeOutOfRange)
	f(MinTime-1, ReasonTimeOutOfRange)
	f(MinTime, "")
	f(-1, "")
	f(midnight+2*day, "")
	f(midnight+2*day+1, ReasonTooFarAhead)
	now.Store(MaxTime)
	f(MaxTime, "")
	f(MaxTime+1, ReasonTooFarAhead)
	f(math.MaxInt64, ReasonTooFarAhead)
	check(t, a.Commit(t.Context()))
	db.reopen()
	db.wantSeries(column.AllTime(), "", 4) // a series without a sample is not created
	db.wantSeries(column.NoTime(), "", 0)
	for _, time := range []int64{MinTime, -1, MaxTime} {
		if got := db.read(instant(time), ""); len(got) != 1 || len(got[named("m", "t", fmt.Sprint(time)).String()]) != 1 {
			t.Errorf("at %d: %v", time, got)
		}
	}
}

func TestValuesComeBackBitForBit(t *testing.T) {
	db, series := openTestDB(t, Options{}), named("m")
	want := map[int64]column.Number{}
	for i, n := range []column.Number{
		staleMarker, column.FloatNumber(math.Copysign(0, -1)), column.FloatNumber(math.Inf(1)), column.FloatNumber(2.964393875e-314),
		{Kind: column.Float, Bits: 0x7ff8000000000abc}, column.IntNumber(1<<53 + 1), column.IntNumber(math.MinInt64),
	} {
		want[int64(i)] = n
		db.write(point{series, int64(i), n}, point{series, int64(i), staleMarker})
	}
	for range 2 {
		if got := db.read(column.AllTime(), "m")[series.String()]; !maps.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		db.reopen()
	}
}

func TestLookupsFollowTheSpan(t *testing.T) {
	db := openTestDB(t, Options{})
	late := named("up", "host", "late")
	db.write(at(named("up", "host", "early", "CamelCase", "x"), midnight+hour, 1), at(late, midnight+day-1, 1))
	db.write(at(late, midnight+day, 1))
	f := func(span column.Span, wantHosts, wantNames string) {
		t.Helper()
		values, err := db.LabelValues(t.Context(), span, "host")
		check(t, err)
		names, err := db.LabelNames(t.Context(), span, matchersOf(t, `{__name__!=""}`)...)
		check(t, err)
		if strings.Join(values, " ") != wantHosts || strings.Join(names, " ") != wantNames {
			t.Errorf("%v: hosts %q and names %q, want %q and %q", span, values, names, wantHosts, wantNames)
		}
	}
	f(column.AllTime(), "early late", "CamelCase __name__ host")
	f(column.Span{From: midnight + day - 300_000, To: midnight + day - 1}, "late", "__name__ host")
	f(instant(midnight+day), "late", "__name__ host")
	f(instant(midnight+3*hour), "", "")
}

func TestCancelledContext(t *testing.T) {
	db := openTestDB(t, Options{})
	db.write(hosts(0, 1, midnight)...)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	a := db.Appender()
	defer a.Close()
	check(t, add(a, hosts(1, 2, midnight)...))
	_, selectErr := db.Select(ctx, column.AllTime())
	_, namesErr := db.LabelNames(ctx, column.AllTime())
	_, valuesErr := db.LabelValues(ctx, column.AllTime(), "host")
	for i, err := range []error{a.Commit(ctx), selectErr, namesErr, valuesErr} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("call %d: %v", i, err)
		}
	}
	db.wantSeries(column.AllTime(), "", 1)
}

func TestCommitAfterClose(t *testing.T) {
	db := openTestDB(t, Options{})
	check(t, db.Close())
	if err := db.tryWrite(hosts(0, 1, midnight)...); !errors.Is(err, colstore.ErrClosed) {
		t.Errorf("Commit: %v, want ErrClosed", err)
	}
}

// A write whose index commit failed leaves its series in memory. The next write
// finds them there, and must not take them to be durable.
func TestFailedCommitLeavesCachesTruthful(t *testing.T) {
	db := openTestDB(t, Options{pageSeries: 4})
	db.write(hosts(0, 100, midnight)...)
	db.reopen()
	db.write(hosts(0, 100, midnight-day)...) // needs all of the index but the other day's presence
	db.storage.SetFault(func(op, _ string) error {
		if op == "read" || op == "open" {
			return errors.New("unreadable")
		}
		return nil
	})
	points := hosts(0, 300, midnight+3*hour)
	for range 2 {
		if err := db.tryWrite(points...); err == nil {
			t.Fatal("the write succeeded without its index")
		}
	}
	db.storage.SetFault(nil)
	db.wantSeries(instant(midnight+3*hour), "up", 0)
	db.write(points...)
	db.wantSeries(instant(midnight+3*hour), "up", 300)

	crashed := db.storage.Crash(rand.New(rand.NewPCG(1, 0)))
	db.close()
	db.open(crashed)
	db.write(points...)
	db.wantSeries(instant(midnight+3*hour), "up", 300)
	db.wantSeries(column.AllTime(), "up", 300)
}

// Appenders race to create the same series and to enter the same windows. What
// one of them has had acknowledged is found at once, and after a power cut.
func TestConcurrentAppenders(t *testing.T) {
	const writers, rounds, width = 6, 30, 40
	db := openTestDB(t, Options{SaltBuckets: 4, pageSeries: 8, Memory: 4 << 20})
	var group sync.WaitGroup
	for w := range int64(writers) {
		group.Go(func() {
			for round := range rounds {
				time := midnight + int64(round)*hour + w
				points := hosts(round*width/2, round*width/2+width, time)
				if err := db.tryWrite(points...); err != nil {
					t.Error(err)
					return
				}
				witness := db
				if round%writers == int(w) {
					witness = &testDB{t: t, options: db.options}
					witness.open(db.storage.Crash(rand.New(rand.NewPCG(uint64(round), 0))))
				}
				got := witness.read(instant(time), `up{host=~"h.*"}`)
				for _, p := range points {
					if n, ok := got[p.series.String()][time]; !ok || n != p.value {
						t.Errorf("writer %d, round %d: lost %v", w, round, p.series)
					}
				}
				if witness != db {
					witness.close()
				}
			}
		})
	}
	group.Go(func() {
		for range 100 {
			if err := db.active.sweep(0); err != nil {
				t.Error(err)
			}
			time.Sleep(time.Millisecond)
		}
	})
	group.Wait()
	if stats := db.Stats(); stats.SeriesCreated != (rounds+1)*width/2 || stats.SamplesAppended != writers*rounds*width {
		t.Errorf("stats: %+v", stats)
	}
}

func TestIdleSeriesLeaveMemory(t *testing.T) {
	openTestDB(t, Options{}).reopen() // or the shared compressors would make their channels within a bubble
	f := func(memory int64, patience time.Duration) {
		synctest.Test(t, func(t *testing.T) {
			db := openTestDB(t, Options{Memory: memory})
			all := hosts(0, 5000, 0)
			db.write(all...)
			full := db.Stats()
			held := db.Appender()
			defer held.Close()
			check(t, add(held, hosts(7, 8, 1)...))
			for start := time.Now(); time.Since(start) < patience; time.Sleep(time.Minute) {
				if got := db.Stats().ActiveSeries; got != 5000 {
					t.Fatalf("%d active series after %v", got, time.Since(start))
				}
				db.write(all[0], all[2500], all[4999])
			}
			synctest.Wait()
			if now := db.Stats(); now.ActiveSeries != 3 || now.ActiveSeriesBytes > full.ActiveSeriesBytes/3 {
				t.Errorf("went from %+v to %+v, want 3 active series", full, now)
			}
			check(t, held.Commit(t.Context())) // its Ref outlives the sweep
			db.write(all...)
			if got := db.read(column.AllTime(), `up{host="h7"}`); db.Stats().SeriesCreated != 5000 || len(got[all[7].series.String()]) != 2 {
				t.Errorf("after coming back: %+v, %v", db.Stats(), got)
			}
		})
	}
	f(0, 30*time.Minute)
	f(400<<10, 2*time.Minute)
}

func TestKnownSeriesCostNoAllocation(t *testing.T) {
	s := newSender(t, Options{}, devops, requestSize)
	s.scrapeAll(midnight)
	a := s.Appender()
	defer a.Close()
	commits := s.store.Stats().Commits
	if n := testing.AllocsPerRun(10, func() { s.fill(a, 0, requestSize, midnight); a.fillBatch(a.samples); a.reset() }); n > 0 {
		t.Errorf("%v allocations a request", n)
	}
	s.scrapeAll(midnight + hour)
	if n := s.store.Stats().Commits - commits; n != 1 {
		t.Errorf("%d commits a request, want 1", n)
	}
}

func TestHugeCommit(t *testing.T) {
	db, series := openTestDB(t, Options{SaltBuckets: 1}), named("m")
	a := db.Appender()
	defer a.Close()
	ref, err := a.Resolve(fingerprintOf(series), labelsOf(series))
	check(t, err)
	const count, step = maxBatchSamples + 10, 10 * 60_000 // five years
	for i := range int64(count) {
		check(t, a.Append(ref, i*step, column.IntNumber(i)))
	}
	check(t, a.Commit(t.Context()))
	for _, i := range []int64{0, count / 2, count - 1} {
		if got := db.read(instant(i*step), "m")[series.String()]; got[i*step] != column.IntNumber(i) {
			t.Errorf("sample %d: %v", i, got)
		}
	}
}

func FuzzLabelsRoundTrip(f *testing.F) {
	f.Add("m", "a", "1", "b", "2")
	f.Add("sys.cpu", "\x00", "\n", "Z", strings.Repeat("ü", 200))
	db := openTestDB(f, Options{pageSeries: 5})
	f.Fuzz(func(t *testing.T, metric, name1, value1, name2, value2 string) {
		a := db.Appender()
		defer a.Close()
		key := FingerprintOf(DoorJSON, fmt.Appendf(nil, "%q", []string{metric, name1, value1, name2, value2}))
		ref, err := a.Resolve(key, pairs(name1, value1, metricLabel, metric, name2, value2))
		if err != nil {
			return
		}
		check(t, errors.Join(a.Append(ref, 0, column.IntNumber(1)), a.Commit(t.Context())))
		want := labels.FromStrings(name1, value1, metricLabel, metric, name2, value2).WithoutEmpty()
		var matchers []*labels.Matcher
		want.Range(func(l labels.Label) {
			matchers = append(matchers, labels.MustNewMatcher(labels.MatchEqual, l.Name, l.Value))
		})
		found, err := db.Select(t.Context(), instant(0), matchers...)
		check(t, err)
		if found = slices.DeleteFunc(found, func(s Series) bool { return !labels.Equal(s.Labels, want) }); len(found) != 1 {
			t.Errorf("%v was found %d times", want, len(found))
		}
	})
}

func TestDropCachesChangesNoAnswer(t *testing.T) {
	db := openTestDB(t, Options{})
	db.write(at(named("m"), midnight, 1))
	db.reopen()
	db.read(column.AllTime(), "m")
	db.DropCaches()
	if held := db.Stats().IndexCacheBytes + db.store.Stats().CacheBytes; held != 0 || len(db.read(column.AllTime(), "m")) != 1 {
		t.Errorf("%d bytes are still cached, or the series is lost", held)
	}
}
