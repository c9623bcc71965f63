package promengine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// writeEach stores a series for each list of values, as name{i="0"} and so on.
func writeEach(t *testing.T, db *tsdb.DB, name string, lists ...[]float64) {
	for i, values := range lists {
		write(t, db, labels.FromStrings("__name__", name, "i", strconv.Itoa(i)), everyMinute(values...))
	}
}

func TestWhereQueriesRun(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	writeEach(t, db, "m", []float64{1, 2, 4, 1}, []float64{5, 7, 8, 9})
	writeEach(t, db, "twin", []float64{1, 2, 3, 4})
	writeEach(t, db, "cancelling", []float64{1e100}, []float64{1}, []float64{-1e100}, []float64{2})
	writeEach(t, db, "huge", []float64{1e308, 1e308}, []float64{1e308}, []float64{-1e308})
	writeEach(t, db, "close", []float64{1e12 + 0.1}, []float64{1e12 + 0.7}, []float64{1e12 + 0.2}, []float64{1e12})
	for le, count := range map[string]float64{"1": 1, "2": 3, "+Inf": 4} {
		write(t, db, labels.FromStrings("__name__", "h_bucket", "le", le), everyMinute(0, count, 2*count))
		write(t, db, labels.FromStrings("__name__", "falling_bucket", "le", le), everyMinute(5-count))
	}

	whole, partial, plain := Stats{Whole: 1}, Stats{Partial: 1}, Stats{Plain: 1}
	for text, want := range map[string]Stats{
		`m offset 1m`:                     whole,
		`m @ end()`:                       whole,
		`timestamp(m)`:                    whole,
		`sum by (i) (rate(m[5m]))`:        whole,
		`stddev(m)`:                       whole,
		`sum(rate(m[5m])) / sum(m) * 100`: whole,
		`topk(1, avg_over_time(m[5m]))`:   whole,
		`max_over_time(rate(m[5m])[1h:])`: whole,
		`quantile_over_time(0.9, m[5m])`:  whole,
		`sum(cancelling)`:                 whole,
		`avg(cancelling)`:                 whole,
		`avg_over_time(huge[5m])`:         whole,
		`sum_over_time(huge[5m])`:         whole,
		`sum(missing)`:                    whole,
		`m unless on () twin`:             whole,
		`label_replace(sum(m), "a", "b", "", "") or sum(m)`: whole,
		`sgn(sum(rate(m[5m])))`:                             partial,
		`sum(round(rate(m[5m]), 0.1))`:                      whole,
		`clamp_max(m, time())`:                              plain,
		`quantile(0.9, m)`:                                  whole,
		`count_values("v", m)`:                              whole,
		`sum(m) or vector(0)`:                               partial,
		`avg(max_over_time(huge[5m]))`:                      partial,
		`stddev(min_over_time(close[5m]))`:                  partial,
		`sum(m) + on () rate(m[5m])`:                        partial,
		`rate({__name__=~"m|twin"}[5m])`:                    plain,
		`rate(m[5m] anchored)`:                              plain,
		`m smoothed`:                                        plain,
		`quantile_over_time(2, m[5m])`:                      plain,
		`absent(missing{i="1"})`:                            plain,
		`1 + 1`:                                             plain,
		`sum(huge)`:                                         plain,
		`histogram_quantile(0.5, m)`:                        plain,
		`predict_linear(m[5m] @ end(), 1)`:                  plain,

		`histogram_quantile(0.5, sum by (le) (rate(h_bucket[5m])))`: whole,
		`histogram_quantile(0.5, sum by (le) (falling_bucket))`:     partial,
	} {
		engine := New(Options{Syntax: parser.Options{EnableExperimentalFunctions: true}})
		compareWithPlain(t, engine, db, request{text, midnight, midnight + 10*minute, minute})
		if got := engine.Stats(); got != want {
			t.Errorf("%s ran as %+v, want %+v", text, got, want)
		}
	}
}

func TestStartTimestampsFallBackOnlyWhereTheyExist(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	writeEach(t, db, "m", []float64{1, 2, 4})
	writeSamples(t, db, labels.FromStrings("__name__", "started"), sample{at: midnight + minute, start: midnight, number: column.FloatNumber(7)})
	for text, want := range map[string]Stats{
		`sum(rate(m[5m]))`:                          {Whole: 1},
		`sum(sum_over_time(started[5m]))`:           {Whole: 1},
		`sum(rate(started[5m]))`:                    {Plain: 1},
		`sum(rate(m[5m])) + sum(rate(started[5m]))`: {Partial: 1},
	} {
		engine := New(Options{UseStartTimestamps: true})
		compareWithPlain(t, engine, db, request{text, midnight, midnight + 10*minute, minute})
		if got := engine.Stats(); got != want {
			t.Errorf("%s ran as %+v, want %+v", text, got, want)
		}
	}
}

func TestKnownAnswer(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	// Both rise by 60 a minute, the second across a reset.
	writeEach(t, db, "m", []float64{600, 660, 720, 780}, []float64{600, 660, 60, 120})
	q := request{text: `sum(rate(m[3m]))`, start: midnight + 3*minute}.prepare(t, New(Options{}), NewQueryable(db))
	defer q.Close()
	result := q.Exec(t.Context())
	if got := must(result.Vector()); len(got) != 1 || !near(got[0].F, 2) {
		t.Errorf("got %v, want 2", got)
	}
	if _, infos := result.Warnings.AsStrings(q.String(), 0, 0); len(infos) != 1 || !strings.HasSuffix(infos[0], `"m" (1:10)`) {
		t.Errorf("got infos %q, want one on the name", infos)
	}
}

func TestInstantResultsKeepTheEnginesOrder(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	for i := range 40 {
		write(t, db, labels.FromStrings("__name__", "m", "i", strconv.Itoa(i), "z", strconv.Itoa(i*7%5)), everyMinute(float64(i%6)))
	}
	engine := New(Options{})
	for _, text := range []string{`m`, `sum by (z) (m)`, `topk(15, m)`, `bottomk by (z) (3, m)`, `sort_desc(count by (z) (m))`, `m / on (z) group_left max by (z) (m)`} {
		compareWithPlain(t, engine, db, request{text: text, start: midnight})
	}
}

// A job this size is cut into shards, whose partial results have to merge.
func TestShardedAggregation(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	for i := range 200 {
		run := everyMinute(slices.Repeat([]float64{math.Sin(float64(i)), float64(i)}, 20)...)
		for j := range run.Times {
			run.Times[j] += int64(i) * 3 * minute
		}
		write(t, db, labels.FromStrings("__name__", "m", "i", strconv.Itoa(i), "z", strconv.Itoa(i%3)), run)
	}
	engine := New(Options{})
	for op := range reducers {
		compareWithPlain(t, engine, db, request{op.String() + " by (z) (m)", midnight, midnight + 12*hour, minute})
	}
	if got := engine.Stats(); got.Whole != int64(len(reducers)) {
		t.Errorf("ran as %+v", got)
	}
}

func TestLimitCountsOnlyWhatIsHeld(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	writeEach(t, db, "m", slices.Repeat([][]float64{make([]float64, 20)}, 30)...)
	engine := New(Options{MaxSamples: 100})
	for _, c := range []struct {
		r    request
		want error
	}{
		{request{`sum(m)`, midnight, midnight + 19*minute, minute}, nil},
		{request{`m{i="0"}`, midnight - 100*hour, midnight + 100*hour, minute}, nil},
		{request{`m`, midnight, midnight + 19*minute, minute}, errTooManySamples},
		{request{`max_over_time(m[1h:1ms])`, midnight + 59*minute, 0, 0}, errTooManySamples},
	} {
		q := c.r.prepare(t, engine, NewQueryable(db))
		if err := q.Exec(t.Context()).Err; !errors.Is(err, c.want) {
			t.Errorf("%s: got %v, want %v", c.r.text, err, c.want)
		}
		q.Close()
	}
}

func TestCancellationAndTimeout(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	writeEach(t, db, "m", []float64{1})
	r := request{text: `sum(m)`, start: midnight}

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := r.prepare(t, New(Options{}), NewQueryable(db)).Exec(ctx).Err
	if _, ok := errors.AsType[promql.ErrQueryCanceled](err); !ok {
		t.Errorf("cancelled: got %v", err)
	}
	err = r.prepare(t, New(Options{Timeout: -time.Second}), NewQueryable(db)).Exec(t.Context()).Err
	if _, ok := errors.AsType[promql.ErrQueryTimeout](err); !ok {
		t.Errorf("out of time: got %v", err)
	}
}

func TestQueryable(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	writeEach(t, db, "m", []float64{1, 2, 3, 4}, []float64{5, 6}, []float64{7})
	querier := must(NewQueryable(db).Querier(midnight+minute, midnight+2*minute))
	defer querier.Close()

	var got []string
	set := querier.Select(t.Context(), true, nil, labels.MustNewMatcher(labels.MatchRegexp, "i", "0|1"))
	for set.Next() {
		it := set.At().Iterator(nil)
		for kind := it.Seek(0); kind != 0; kind = it.Next() {
			at, v := it.At()
			got = append(got, fmt.Sprint(set.At().Labels().Get("i"), ":", (at-midnight)/minute, "=", v))
		}
	}
	if want := []string{"0:1=2", "0:2=3", "1:1=6"}; set.Err() != nil || !slices.Equal(got, want) {
		t.Errorf("got %q and %v, want %q", got, set.Err(), want)
	}
	values, _, err := querier.LabelValues(t.Context(), "i", &storage.LabelHints{Limit: 2})
	if err != nil || !slices.Equal(values, []string{"0", "1"}) {
		t.Errorf("got values %q and %v", values, err)
	}
	names, _, err := querier.LabelNames(t.Context(), nil)
	if err != nil || !slices.Equal(names, []string{"__name__", "i"}) {
		t.Errorf("got names %q and %v", names, err)
	}
}
