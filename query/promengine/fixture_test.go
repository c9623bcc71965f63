package promengine

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"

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

// write stores one series.
func write(t testing.TB, db *tsdb.DB, ls labels.Labels, run column.Run) {
	t.Helper()
	app := db.Appender()
	defer app.Close()
	var pairs []tsdb.Label
	ls.Range(func(l labels.Label) { pairs = append(pairs, tsdb.Label{Name: []byte(l.Name), Value: []byte(l.Value)}) })
	ref := must(app.Resolve(tsdb.FingerprintOf(tsdb.DoorRemoteWrite, ls.Bytes(nil)), pairs))
	for i, at := range run.Times {
		if err := app.Append(ref, at, run.At(i)); err != nil {
			t.Fatal(err)
		}
	}
	if err := app.Commit(t.Context()); err != nil {
		t.Fatal(err)
	}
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

// compareWithPlain runs a request with the executor and without, fails unless
// the answers agree, and returns the number of values in them.
func compareWithPlain(t *testing.T, engine *Engine, db *tsdb.DB, r request) int {
	t.Helper()
	ours := r.prepare(t, engine, NewQueryable(db))
	defer ours.Close()
	plain := r.prepare(t, engine, storage.QueryableFunc(NewQueryable(db).Querier))
	defer plain.Close()
	got, want := ours.Exec(t.Context()), plain.Exec(t.Context())
	if diff := difference(got, want); diff != "" {
		t.Fatalf("%+v: %s", r, diff)
	}
	return asMatrix(want).TotalSamples()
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
		if !labels.Equal(g[i].Metric, w[i].Metric) || len(g[i].Floats) != len(w[i].Floats) {
			return fmt.Sprintf("got %v with %d values, want %v with %d", g[i].Metric, len(g[i].Floats), w[i].Metric, len(w[i].Floats))
		}
		for j, p := range w[i].Floats {
			if q := g[i].Floats[j]; q.T != p.T || !near(q.F, p.F) {
				return fmt.Sprintf("%v: got %v, want %v", w[i].Metric, q, p)
			}
		}
	}
	return ""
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
			matrix = append(matrix, promql.Series{Metric: s.Metric, Floats: []promql.FPoint{{T: s.T, F: s.F}}})
		}
	}
	slices.SortFunc(matrix, func(a, b promql.Series) int { return labels.Compare(a.Metric, b.Metric) })
	return matrix
}
