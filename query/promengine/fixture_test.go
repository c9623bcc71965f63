package promengine

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	promtsdb "github.com/prometheus/prometheus/tsdb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/prometheus/prometheus/util/teststorage"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// midnight is a day boundary, in ms, around which the tests put their samples.
var midnight = time.Date(2024, 3, 10, 0, 0, 0, 0, time.UTC).UnixMilli()

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sample is a number or, if one is set, a histogram.
type sample struct {
	at, start int64
	number    column.Number
	histogram tsdb.Histogram
}

func appendTo(app *tsdb.Appender, ls labels.Labels, samples ...sample) error {
	var pairs []tsdb.Label
	ls.Range(func(l labels.Label) { pairs = append(pairs, tsdb.Label{Name: []byte(l.Name), Value: []byte(l.Value)}) })
	ref, err := app.Resolve(tsdb.FingerprintOf(tsdb.DoorRemoteWrite, ls.Bytes(nil)), pairs)
	if err != nil {
		return err
	}
	for _, s := range samples {
		if s.histogram == (tsdb.Histogram{}) {
			err = app.Append(ref, s.at, s.number)
		} else {
			err = app.AppendHistogram(ref, s.at, s.histogram)
		}
		if err != nil {
			return err
		}
		app.AppendStart(ref, s.at, s.start)
	}
	return nil
}

// writeSamples stores one series.
func writeSamples(t testing.TB, db *tsdb.DB, ls labels.Labels, samples ...sample) {
	t.Helper()
	app := db.Appender()
	defer app.Close()
	require.NoError(t, appendTo(app, ls, samples...))
	require.NoError(t, app.Commit(t.Context()))
}

func write(t testing.TB, db *tsdb.DB, ls labels.Labels, run column.Run) {
	t.Helper()
	samples := make([]sample, run.Len())
	for i, at := range run.Times {
		samples[i] = sample{at: at, number: run.At(i)}
	}
	writeSamples(t, db, ls, samples...)
}

// openPrometheus returns Prometheus's own TSDB, set to keep start timestamps.
func openPrometheus(t testing.TB) *teststorage.TestStorage {
	return teststorage.New(t, func(o *promtsdb.Options) {
		o.EnableSTStorage, o.EnableHistogramSTEncoding, o.FloatChunkEncoding = true, true, chunkenc.EncXOR2
		o.WALSegmentSize, o.StripeSize, o.EnableExemplarStorage = -1, 16, false
	})
}

// writePrometheus stores one series, whose samples are in time order.
func writePrometheus(t testing.TB, db storage.AppendableV2, ls labels.Labels, samples ...sample) {
	t.Helper()
	app := db.AppenderV2(t.Context())
	for _, s := range samples {
		// The appender may change the layout of a histogram.
		h := s.histogram
		if h.Int != nil {
			h.Int = h.Int.Copy()
		} else if h.Float != nil {
			h.Float = h.Float.Copy()
		}
		must(app.Append(0, ls, s.start, s.at, s.number.Float(), h.Int, h.Float, storage.AppendV2Options{}))
	}
	require.NoError(t, app.Commit())
}

// everyMinute returns values as samples from midnight on.
func everyMinute(values ...float64) (run column.Run) {
	for i, v := range values {
		run.Append(midnight+int64(i)*60_000, column.FloatNumber(v))
	}
	return run
}

// request is a range query, or an instant one if step is zero. Times are in ms.
type request struct {
	text             string
	start, end, step int64
}

func (r request) prepare(t testing.TB, engine *Engine, source storage.Queryable) promql.Query {
	t.Helper()
	var q promql.Query
	var err error
	if r.step == 0 {
		q, err = engine.NewInstantQuery(t.Context(), source, nil, r.text, time.UnixMilli(r.start))
	} else {
		q, err = engine.NewRangeQuery(t.Context(), source, nil, r.text, time.UnixMilli(r.start), time.UnixMilli(r.end), time.Duration(r.step)*time.Millisecond)
	}
	if err != nil {
		t.Fatalf("%s: %v", r.text, err)
	}
	return q
}

// compareWithPlain runs a request with the executor and without, and fails
// unless the answers agree.
func compareWithPlain(t *testing.T, engine *Engine, db *tsdb.DB, r request) {
	t.Helper()
	compareWith(t, engine, db, r, storage.QueryableFunc(NewQueryable(db).Querier))
}

// compareWith is compareWithPlain for Prometheus's engine on each of some
// storages. It returns the answer, which is valid until the test ends.
func compareWith(t *testing.T, engine *Engine, db *tsdb.DB, r request, oracles ...storage.Queryable) *promql.Result {
	t.Helper()
	ours := r.prepare(t, engine, NewQueryable(db))
	t.Cleanup(ours.Close)
	got := ours.Exec(t.Context())
	for _, oracle := range oracles {
		plain := r.prepare(t, engine, oracle)
		want := plain.Exec(t.Context())
		if diff := cmp.Or(difference(got, want), orderDifference(r.text, got, want)); diff != "" {
			t.Errorf("%+v, against %T: %s", r, oracle, diff)
		}
		plain.Close()
	}
	return got
}

func difference(got, want *promql.Result) string {
	if cause(got.Err) != cause(want.Err) {
		return fmt.Sprintf("got error %v, want %v", got.Err, want.Err)
	}
	if want.Err != nil {
		return ""
	}
	if got.Value.Type() != want.Value.Type() {
		return fmt.Sprintf("got a %s, want a %s", got.Value.Type(), want.Value.Type())
	}
	if g, w := messages(got), messages(want); !slices.Equal(g, w) {
		return fmt.Sprintf("got annotations %q, want %q", g, w)
	}
	g, w := asMatrix(got), asMatrix(want)
	if len(g) != len(w) {
		return fmt.Sprintf("got %d series, want %d", len(g), len(w))
	}
	for i := range w {
		if diff := seriesDifference(g[i], w[i]); diff != "" {
			return diff
		}
	}
	return ""
}

var fromMap = regexp.MustCompile(`(?i)_bucket|:|count_values`)

// orderDifference compares the order of two instant vectors, unless Prometheus
// takes it from a map, as it does for classic histograms, subqueries and count_values.
func orderDifference(text string, got, want *promql.Result) string {
	g, _ := got.Value.(promql.Vector)
	w, _ := want.Value.(promql.Vector)
	if fromMap.MatchString(text) || slices.EqualFunc(g, w, func(a, b promql.Sample) bool { return labels.Equal(a.Metric, b.Metric) }) {
		return ""
	}
	return fmt.Sprintf("got the order\n%v\nwant\n%v", g, w)
}

func seriesDifference(got, want promql.Series) string {
	if !labels.Equal(got.Metric, want.Metric) || len(got.Floats) != len(want.Floats) || len(got.Histograms) != len(want.Histograms) {
		return fmt.Sprintf("got %v with %d floats and %d histograms, want %v with %d and %d",
			got.Metric, len(got.Floats), len(got.Histograms), want.Metric, len(want.Floats), len(want.Histograms))
	}
	for i, p := range want.Floats {
		if q := got.Floats[i]; q.T != p.T || !near(q.F, p.F) {
			return fmt.Sprintf("%v: got %v, want %v", want.Metric, q, p)
		}
	}
	for i, p := range want.Histograms {
		if q := got.Histograms[i]; q.T != p.T || !slices.EqualFunc(numbersOf(q.H), numbersOf(p.H), near) {
			return fmt.Sprintf("%v: got %v, want %v", want.Metric, q, p)
		}
	}
	return ""
}

// numbersOf lists what an answer shows of a histogram.
func numbersOf(h *histogram.FloatHistogram) []float64 {
	numbers := []float64{h.Count, h.Sum}
	for it := h.AllBucketIterator(); it.Next(); {
		if b := it.At(); b.Count != 0 {
			numbers = append(numbers, b.Lower, b.Upper, b.Count)
		}
	}
	return numbers
}

// cause leaves out the examples in an error, which the engine takes from a map.
func cause(err error) string {
	text, _, _ := strings.Cut(fmt.Sprint(err), " for the match group")
	return text
}

func near(a, b float64) bool {
	return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-9*min(math.Abs(a), math.Abs(b))
}

func messages(r *promql.Result) (list []string) {
	for _, note := range r.Warnings {
		list = append(list, note.Error())
	}
	slices.Sort(list)
	return list
}

// asMatrix returns any numeric result as series sorted by labels.
func asMatrix(r *promql.Result) (matrix promql.Matrix) {
	switch value := r.Value.(type) {
	case promql.Matrix:
		return value
	case promql.Scalar:
		return promql.Matrix{{Floats: []promql.FPoint{{T: value.T, F: value.V}}}}
	case promql.Vector:
		for _, s := range value {
			if s.H != nil {
				matrix = append(matrix, promql.Series{Metric: s.Metric, Histograms: []promql.HPoint{{T: s.T, H: s.H}}})
			} else {
				matrix = append(matrix, promql.Series{Metric: s.Metric, Floats: []promql.FPoint{{T: s.T, F: s.F}}})
			}
		}
	}
	slices.SortFunc(matrix, func(a, b promql.Series) int { return labels.Compare(a.Metric, b.Metric) })
	return matrix
}

// Stats counts queries on our storage by where they were evaluated.
type Stats struct {
	Whole   int64 // without Prometheus's engine
	Partial int64 // on the executor, and finished by Prometheus's engine
	Plain   int64 // by Prometheus's engine alone
}

// Stats returns the counts since New.
func (e *Engine) Stats() Stats {
	return Stats{Whole: e.whole.Load(), Partial: e.partial.Load(), Plain: e.unaided.Load()}
}
