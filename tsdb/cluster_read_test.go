package tsdb_test

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

const (
	twinSeries = 240
	twinStep   = 5 * 60_000
	twinEnd    = 100 * twinStep
	everyPart  = tsdb.ReadSamples | tsdb.ReadHistograms | tsdb.ReadStarts | tsdb.ReadExemplars
)

// openTwins returns one node, and three, that hold the same series of every kind.
func openTwins(t testing.TB) (*tsdb.DB, *tsdbtest.Cluster) {
	single, _ := tsdbtest.Open(t)
	c := tsdbtest.OpenCluster(t, 3, tsdb.Options{})
	fillTwin(t, single)
	fillTwin(t, c.DBs[1])
	return single, c
}

func fillTwin(t testing.TB, db *tsdb.DB) {
	// The order of series follows from that of their metrics' UIDs.
	for _, metric := range []string{"m2", "m0", "m1"} {
		_, err := db.AssignUIDs(t.Context(), tsdb.MetricName, metric)
		require.NoError(t, err)
	}
	rng, app := rand.New(rand.NewPCG(1, 1)), db.Appender()
	defer app.Close()
	for i := range twinSeries {
		ref, err := app.Resolve(tsdb.Fingerprint{uint64(i), 1}, []tsdb.Label{
			{Name: []byte("__name__"), Value: fmt.Append(nil, "m", i%3)},
			{Name: []byte("host"), Value: fmt.Append(nil, "h", i/3)},
			{Name: fmt.Append(nil, "rare", i/50), Value: fmt.Append(nil, rng.IntN(5))},
		})
		require.NoError(t, err)
		first := rng.Int64N(60)
		for step := range rng.Int64N(40) + 1 {
			switch at := (first + step) * twinStep; {
			case i%5 == 0 && step%7 != 6:
				err = app.AppendHistogram(ref, at, tsdb.Histogram{Int: &histogram.Histogram{Count: uint64(step), ZeroCount: uint64(step), Sum: rng.Float64()}})
			case i%5 == 1:
				err = app.Append(ref, at, column.IntNumber(math.MaxInt64-step))
			case i%5 == 2:
				err = app.Append(ref, at, column.FloatNumber(rng.Float64()))
				app.AppendStart(ref, at, at-1)
				require.NoError(t, app.AppendExemplar(ref, exemplar.Exemplar{Ts: at, Value: 1, Labels: labels.FromStrings("trace", strconv.Itoa(i))}))
			case step%9 == 8:
				err = app.Append(ref, at, column.Number{Bits: value.StaleNaN})
			default:
				err = app.Append(ref, at, column.FloatNumber(float64(step)))
			}
			require.NoError(t, err)
		}
	}
	require.NoError(t, app.SetMetadata([]byte("m0"), []byte("gauge"), []byte("Help."), nil))
	require.NoError(t, app.Commit(t.Context()))
}

func randomTwinSpan(rng *rand.Rand) column.Span {
	from := rng.Int64N(twinEnd)
	return column.Span{From: from, To: from + rng.Int64N(twinEnd)}
}

// searchTwin puts the same random searches to any database.
func searchTwin(ctx context.Context, db *tsdb.DB, seed uint64) (answers []any) {
	rng := rand.New(rand.NewPCG(seed, 0))
	span := randomTwinSpan(rng)
	matchers := [][]*labels.Matcher{
		nil,
		{labels.MustNewMatcher(labels.MatchEqual, "host", "h7")},
		{labels.MustNewMatcher(labels.MatchRegexp, "host", "h.*[1-4]"), labels.MustNewMatcher(labels.MatchNotEqual, "__name__", "m1")},
		{labels.MustNewMatcher(labels.MatchEqual, "host", "none")},
	}[rng.IntN(4)]
	note := func(answer any, err error) { answers = append(answers, fmt.Sprintf("%+v", answer), err) }
	for _, limit := range []int{0, 1, 1 + rng.IntN(twinSeries)} {
		series, err := db.SeriesIn(ctx, span, limit, matchers...)
		sets := make([]string, len(series))
		for i, s := range series {
			sets[i] = s.Labels.String()
		}
		note(sets, err)
	}
	note(db.Stretches(ctx, span, 3_600_000, matchers))
	note(db.LabelNames(ctx, span, matchers...))
	note(db.LabelValues(ctx, span, "host", matchers...))
	note(db.Cardinality(ctx, span, 1+rng.IntN(20)))
	note(db.Suggest(ctx, tsdb.TagValue, "h1", 1+rng.IntN(20)))
	note(db.Suggest(ctx, tsdb.TagKey, "", 1+rng.IntN(9)))
	note(db.Suggest(ctx, tsdb.MetricName, "m", 2))
	note(db.Metadata(ctx, ""))
	return answers
}

// readWhole describes all that a reader gives of one series.
func readWhole(t testing.TB, reader *tsdb.Reader, s *tsdb.Series) string {
	var samples tsdb.Samples
	assert.NoError(t, reader.Read(s, &samples))
	histograms, err := reader.Histograms(s, &samples)
	assert.NoError(t, err)
	starts, err := reader.Starts(s, &samples, nil)
	assert.NoError(t, err)
	exemplars, err := reader.Exemplars(s)
	assert.NoError(t, err)
	text := fmt.Sprintf("%v %v %v %v %v", s.Labels, samples.Times, samples.Kinds, starts, exemplars)
	for i := range samples.Len() {
		text += " " + strconv.FormatUint(samples.At(i).Bits, 16)
	}
	for _, h := range histograms {
		text += h.Int.String()
	}
	return text
}

func sortedSeries(ctx context.Context, t testing.TB, db *tsdb.DB) []tsdb.Series {
	series, err := db.Select(ctx, column.AllTime())
	assert.NoError(t, err)
	slices.SortFunc(series, func(a, b tsdb.Series) int { return labels.Compare(a.Labels, b.Labels) })
	return series
}

// readTwin reads random series from any database, not always those that it announced.
// It calls midway when some of them have been read.
func readTwin(ctx context.Context, t testing.TB, db *tsdb.DB, seed uint64, midway func()) (answers []string) {
	rng := rand.New(rand.NewPCG(seed, 0))
	series, span := sortedSeries(ctx, t, db), randomTwinSpan(rng)
	reader, err := db.NewReader(span)
	if !assert.NoError(t, err) || !assert.Len(t, series, twinSeries) {
		return nil
	}
	defer reader.Close()
	middle := span.From + (span.To-span.From)/2
	spans := [][]column.Span{{span}, {{From: span.From, To: middle}, {From: middle + 1, To: span.To}}}[rng.IntN(2)]
	// A small allowance makes for small batches, which owners cut short.
	memory := allowance.New(1 << (16 + rng.IntN(8)))
	reader.Expect(allowance.With(ctx, memory), series[:twinSeries-10], []tsdb.Parts{everyPart, everyPart | tsdb.ReadLeadIn, tsdb.ReadSamples}[rng.IntN(3)], spans...)
	for i := 0; i < twinSeries; i += 1 + rng.IntN(20)/17*rng.IntN(30) {
		if i > twinSeries/3 && midway != nil {
			midway()
			midway = nil
		}
		for _, span := range spans {
			reader.SetSpan(span)
			answers = append(answers, readWhole(t, reader, &series[i]))
		}
		if rng.IntN(20) == 0 {
			reader.SetSpan(randomTwinSpan(rng))
			answers = append(answers, readWhole(t, reader, &series[rng.IntN(twinSeries)]))
		}
	}
	reader.Expect(ctx, nil, 0)
	assert.Zero(t, memory.Spent(), "what was fetched is refunded")
	return answers
}

func TestClusterReadsAsOneNode(t *testing.T) {
	t.Parallel()
	single, c := openTwins(t)
	ctx := t.Context()
	for seed := range uint64(12) {
		db := c.DBs[seed%3]
		require.Equal(t, searchTwin(ctx, single, seed), searchTwin(ctx, db, seed), "seed %d", seed)
		require.Equal(t, readTwin(ctx, t, single, seed, nil), readTwin(ctx, t, db, seed, nil), "seed %d", seed)
	}
}

func TestClusterReadsFollowMovesAndDeaths(t *testing.T) {
	t.Parallel()
	single, c := openTwins(t)
	ctx := t.Context()
	rotate := func() {
		for bucket := range 6 {
			c.MoveBucket(bucket, c.Nodes[(c.Owner(tsdb.TableName, []byte{byte(bucket)}).Index+1)%3])
		}
	}
	require.Equal(t, readTwin(ctx, t, single, 1, nil), readTwin(ctx, t, c.DBs[0], 1, rotate))

	var readers sync.WaitGroup
	stop := make(chan struct{})
	readers.Go(func() {
		for seed := uint64(0); !t.Failed(); seed++ {
			assert.Equal(t, searchTwin(ctx, single, seed), searchTwin(ctx, c.DBs[0], seed), "seed %d", seed)
			assert.Equal(t, readTwin(ctx, t, single, seed, nil), readTwin(ctx, t, c.DBs[0], seed, nil), "seed %d", seed)
			select {
			case <-stop:
				return
			default:
			}
		}
	})
	defer readers.Wait()
	defer close(stop)
	rotate()
	c.MoveHome(c.Nodes[2])
	require.Equal(t, readTwin(ctx, t, single, 2, nil), readTwin(ctx, t, c.DBs[0], 2, c.Nodes[2].Kill))
	c.Settle()
	c.Spread()
	require.Equal(t, readTwin(ctx, t, single, 3, nil), readTwin(ctx, t, c.DBs[0], 3, c.Nodes[1].Pause))
	require.Equal(t, searchTwin(ctx, single, 3), searchTwin(ctx, c.DBs[0], 3))
}

func TestClusterReadsTakeFewCalls(t *testing.T) {
	t.Parallel()
	single, c := openTwins(t)
	ctx, db := t.Context(), c.DBs[0]
	series := sortedSeries(ctx, t, db)
	span := column.Span{From: 30 * twinStep, To: twinEnd}
	reader, err := db.NewReader(span)
	require.NoError(t, err)
	defer reader.Close()
	calls := func(read func()) int64 {
		before := c.Nodes[0].Stats().Calls
		read()
		return c.Nodes[0].Stats().Calls - before
	}
	const few = twinSeries / 10 // far from a call for each, with room for the cluster's own

	require.Less(t, calls(func() {
		reader.Expect(ctx, series, everyPart|tsdb.ReadLeadIn)
		var samples tsdb.Samples
		for i := range series {
			reader.SetSpan(span)
			readWhole(t, reader, &series[i])
			if require.NoError(t, reader.Read(&series[i], &samples)); samples.NeedLeadIn() {
				reader.SetSpan(tsdb.WithLeadIn(span))
				require.NoError(t, reader.Read(&series[i], &samples))
			}
		}
	}), int64(few))

	twins := sortedSeries(ctx, t, single)
	twinReader, err := single.NewReader(span)
	require.NoError(t, err)
	defer twinReader.Close()
	require.Less(t, calls(func() {
		reader.SetSpan(span)
		reader.ExpectPages(ctx, series, everyPart, 16)
		next := slices.Repeat([]int64{span.From}, len(series))
		for now := span.From; now <= span.To; now += twinStep {
			for i := range series {
				if next[i] > now {
					continue
				}
				page, err := reader.Page(&series[i], next[i])
				require.NoError(t, err)
				if page.IsEmpty() {
					page = span
				}
				reader.SetSpan(page)
				twinReader.SetSpan(page)
				require.Equal(t, readWhole(t, twinReader, &twins[i]), readWhole(t, reader, &series[i]))
				next[i] = page.To + 1
			}
		}
	}), int64(few))
}

func TestLimitsHoldOnOtherNodes(t *testing.T) {
	t.Parallel()
	_, c := openTwins(t)
	c.Add()
	db := c.DBs[3] // owns nothing
	_, err := db.Select(allowance.With(t.Context(), allowance.New(1000)), column.AllTime())
	require.ErrorIs(t, err, allowance.ErrExceeded)
	require.ErrorContains(t, err, "more than the 1000 bytes")

	began, ended := make(chan int64, 3), make(chan error, 3)
	for _, db := range c.DBs {
		db.Handle("wait", func(ctx context.Context, _ tsdb.Share, _ []byte) ([]byte, error) {
			_, timed := ctx.Deadline()
			assert.True(t, timed)
			began <- allowance.Of(ctx).Left()
			<-ctx.Done()
			ended <- ctx.Err()
			return nil, ctx.Err()
		})
	}
	memory := allowance.New(1000)
	require.NoError(t, memory.Spend(300))
	ctx, cancel := context.WithTimeout(allowance.With(t.Context(), memory), time.Hour)
	defer cancel()
	go func() {
		defer cancel()
		for range 3 {
			assert.EqualValues(t, 700, <-began)
		}
	}()
	_, err = tsdb.Scatter(ctx, db, db.AllBuckets(), tsdb.Question[int]{Method: "wait", Request: func(tsdb.BucketSet) []byte { return nil }})
	require.ErrorIs(t, err, context.Canceled)
	for range 3 {
		require.ErrorIs(t, <-ended, context.Canceled)
	}
}

func TestNotesAndUIDsAreTheSameOnEveryNode(t *testing.T) {
	t.Parallel()
	c := tsdbtest.OpenCluster(t, 3, tsdb.Options{})
	ctx, set := t.Context(), labels.FromStrings("__name__", "m", "host", "a")
	c.MoveHome(c.Nodes[2])
	uid, err := c.DBs[1].FindUID(tsdb.TagKey, "host")
	require.NoError(t, err)
	require.Zero(t, uid)
	tsuids, err := c.DBs[0].TSUIDs(ctx, []labels.Labels{set})
	require.NoError(t, err)

	// Every node counts in one note, while the home moves.
	var editors sync.WaitGroup
	for _, db := range c.DBs {
		editors.Go(func() {
			for i := range 10 {
				assert.NoError(t, db.EditNotes(ctx, func() ([]tsdb.Note, error) {
					note := &tsdb.Annotation{Series: set, Start: 5, Text: tsdb.Text{Custom: map[string]string{}}}
					_, err := db.LoadNote(ctx, note)
					note.Custom[fmt.Sprintf("%p %d", db, i)] = "seen"
					return []tsdb.Note{note}, err
				}))
			}
		})
	}
	c.MoveHome(c.Nodes[1])
	editors.Wait()

	for _, db := range c.DBs {
		named, err := db.SeriesOfTSUID(tsuids[0])
		require.NoError(t, err)
		require.Equal(t, set, named)
		uid, err := db.FindUID(tsdb.TagKey, "host")
		require.NoError(t, err)
		require.Equal(t, tsuids[0][6:12], uid.String())
		found, err := db.Annotations(ctx, "m", column.Span{From: 0, To: 9})
		require.NoError(t, err)
		require.Len(t, found, 1)
		require.Len(t, found[0].Custom, 30)
	}
	require.NoError(t, c.DBs[0].DeleteNotes(ctx, &tsdb.Annotation{Series: set, Start: 5}))
	found, err := c.DBs[2].LoadNote(ctx, &tsdb.Annotation{Series: set, Start: 5})
	require.NoError(t, err)
	require.False(t, found)

	// These take several replies.
	for start := range int64(7) {
		require.NoError(t, c.DBs[0].PutNotes(ctx, &tsdb.Annotation{Start: start, Text: tsdb.Text{Notes: fmt.Sprintf("%400000d", start)}}))
	}
	var starts []int64
	require.NoError(t, c.DBs[2].EachNote(ctx, func(note tsdb.Note) error {
		starts = append(starts, note.(*tsdb.Annotation).Start)
		return nil
	}))
	require.Equal(t, []int64{0, 1, 2, 3, 4, 5, 6}, starts)
}

// BenchmarkClusterRead finds and reads an hour of 10,000 series, in order of storage.
func BenchmarkClusterRead(b *testing.B) {
	single, _ := tsdbtest.Open(b)
	for i, db := range []*tsdb.DB{single, tsdbtest.OpenCluster(b, 3, tsdb.Options{}).DBs[0]} {
		app := db.Appender()
		for host := range 10_000 {
			ref, err := app.Resolve(tsdb.Fingerprint{uint64(host), 1}, []tsdb.Label{
				{Name: []byte("__name__"), Value: []byte("http_requests_total")}, {Name: []byte("instance"), Value: fmt.Appendf(nil, "host-%d.example.com:9100", host)},
			})
			for step := int64(0); step < 240 && err == nil; step++ {
				err = app.Append(ref, step*15_000, column.FloatNumber(float64(step*int64(host))))
			}
			require.NoError(b, err)
			if host%500 == 499 {
				require.NoError(b, app.Commit(b.Context()))
			}
		}
		app.Close()
		require.NoError(b, db.Compact(b.Context()))
		span := column.Span{From: 0, To: 3_600_000}
		series, err := db.Select(b.Context(), span)
		require.NoError(b, err)

		b.Run(fmt.Sprintf("select/nodes=%d", 1+2*i), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, err := db.Select(b.Context(), span)
				require.NoError(b, err)
			}
		})
		b.Run(fmt.Sprintf("read/nodes=%d", 1+2*i), func(b *testing.B) {
			b.ReportAllocs()
			var samples tsdb.Samples
			for b.Loop() {
				reader, err := db.NewReader(span)
				require.NoError(b, err)
				reader.Expect(b.Context(), series, tsdb.ReadSamples)
				for i := 0; i < len(series) && err == nil; i++ {
					err = reader.Read(&series[i], &samples)
				}
				reader.Close()
				require.NoError(b, err)
			}
		})
	}
}

// There are more than one reply holds, and more times than one request names.
func TestExemplarsAreVisitedOnceWhereverTheyMove(t *testing.T) {
	const count = 60_000
	c := tsdbtest.OpenCluster(t, 2, tsdb.Options{})
	app := c.DBs[0].Appender()
	defer app.Close()
	ref, err := app.Resolve(tsdb.Fingerprint{1, 1}, []tsdb.Label{{Name: []byte("__name__"), Value: []byte("m")}})
	require.NoError(t, err)
	for i := range count {
		require.NoError(t, app.AppendExemplar(ref, exemplar.Exemplar{Ts: int64(i / 3), Value: float64(i), Labels: labels.FromStrings("trace", fmt.Sprintf("%032d", i))}))
	}
	require.NoError(t, app.Commit(t.Context()))
	series, err := c.DBs[0].Select(t.Context(), column.AllTime())
	require.NoError(t, err)

	for owner := range 2 {
		c.MoveBucket(series[0].Bucket(), c.Nodes[owner])
		reader, err := c.DBs[0].NewReader(column.AllTime())
		require.NoError(t, err)
		defer reader.Close()
		reader.Expect(t.Context(), series, tsdb.ReadExemplars)
		seen := map[float64]bool{}
		require.NoError(t, reader.EachExemplar(&series[0], func(e exemplar.Exemplar) error {
			if len(seen) == 1000 {
				c.MoveBucket(series[0].Bucket(), c.Nodes[1-owner])
			}
			require.False(t, seen[e.Value])
			require.EqualValues(t, len(seen)/3, e.Ts)
			seen[e.Value] = true
			return nil
		}))
		require.Equal(t, count, len(seen))
	}
}
