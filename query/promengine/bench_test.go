package promengine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/teststorage"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor/executortest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

const (
	benchHosts    = 1000
	benchInterval = 10_000
	benchSpan     = 3 * hour
)

// loadFleet writes a gauge and a counter for every host, and a histogram for a tenth.
func loadFleet(b *testing.B, db *tsdb.DB) {
	rng := rand.New(rand.NewPCG(1, 0))
	for host := range benchHosts {
		series := func(next func(float64) float64, pairs ...string) {
			var run column.Run
			v := 50.0
			for at := midnight; at <= midnight+benchSpan; at += benchInterval {
				v = next(v)
				run.Append(at, column.FloatNumber(v))
			}
			write(b, db, labels.FromStrings(append(pairs,
				"hostname", fmt.Sprint("host_", host), "region", fmt.Sprint("region_", host%9), "arch", "x64", "os", "linux")...), run)
		}
		series(func(v float64) float64 { return min(100, max(0, v+float64(rng.IntN(5)-2))) }, "__name__", "usage")
		series(func(v float64) float64 { return v + float64(rng.IntN(100)) }, "__name__", "requests_total")
		for bucket := 0; bucket < 10 && host%10 == 0; bucket++ {
			le := []string{"1", "2", "4", "8", "16", "32", "64", "128", "256", "+Inf"}[bucket]
			series(func(v float64) float64 { return v + float64(10*bucket+rng.IntN(10)) }, "__name__", "latency_bucket", "le", le)
		}
	}
}

// BenchmarkNativeHistograms runs the same queries on our database and, with
// Prometheus's engine, on Prometheus's TSDB: 1,000 series of 30 buckets.
func BenchmarkNativeHistograms(b *testing.B) {
	db, store := tsdbtest.Open(b)
	prometheus := teststorage.New(b)
	rng := rand.New(rand.NewPCG(1, 0))
	for host := range benchHosts {
		var samples []sample
		counts := slices.Repeat([]int64{1}, 30)
		for at := midnight; at <= midnight+hour; at += 15_000 {
			for range 20 {
				counts[rng.IntN(len(counts))]++
			}
			h := new(histogram.Histogram)
			setBuckets(h, counts)
			samples = append(samples, sample{at: at, histogram: tsdb.Histogram{Int: h}})
		}
		ls := labels.FromStrings("__name__", "h", "hostname", fmt.Sprint("host_", host))
		writeSamples(b, db, ls, samples...)
		writePrometheus(b, prometheus, ls, samples...)
	}
	engine := New(Options{})
	run := func(name string, source storage.Queryable) {
		const ofSum, ofEach = `histogram_quantile(0.9, sum(rate(h[5m])))`, `histogram_quantile(0.9, rate(h[5m]))`
		b.Run(name+"/of the sum", func(b *testing.B) { repeat(b, engine, source, request{ofSum, midnight, midnight + hour, minute}) })
		b.Run(name+"/of the sum, instant", func(b *testing.B) { repeat(b, engine, source, request{text: ofSum, start: midnight + hour}) })
		b.Run(name+"/of each", func(b *testing.B) { repeat(b, engine, source, request{ofEach, midnight, midnight + hour, minute}) })
		b.Run(name+"/of each, instant", func(b *testing.B) { repeat(b, engine, source, request{text: ofEach, start: midnight + hour}) })
	}
	run("prometheus", prometheus)
	run("memory", NewQueryable(db))
	if err := store.Compact(b.Context()); err != nil {
		b.Fatal(err)
	}
	run("files", NewQueryable(db))
}

func repeat(b *testing.B, engine *Engine, source storage.Queryable, r request) {
	b.ReportAllocs()
	defer executortest.MeasureCPU(b)()
	for b.Loop() {
		q := r.prepare(b, engine, source)
		if err := q.Exec(b.Context()).Err; err != nil {
			b.Fatal(err)
		}
		q.Close()
	}
}

// BenchmarkQuery runs what dashboards ask, at one-minute steps. ns/sample is
// wall time over the stored samples in the query's range.
func BenchmarkQuery(b *testing.B) {
	db, store := tsdbtest.Open(b)
	loadFleet(b, db)
	engine := New(Options{})
	run := func(b *testing.B, source storage.Queryable) {
		for _, c := range []struct {
			name, text string
			series     int
			span       int64
		}{
			{"one host", `max(max_over_time(usage{hostname="host_7"}[1m]))`, 1, hour},
			{"counter rates", `sum by (region) (rate(requests_total[5m]))`, benchHosts, benchSpan},
			{"gauge rates", `sum by (region) (rate(usage[5m]))`, benchHosts, benchSpan},
			{"gauges", `sum by (region) (usage)`, benchHosts, benchSpan},
			{"averages", `avg by (region) (avg_over_time(usage[5m]))`, benchHosts, benchSpan},
			{"one each", `avg by (hostname) (usage)`, benchHosts, benchSpan},
			{"maxima", `max(max_over_time(usage[5m]))`, benchHosts, benchSpan},
			{"quantiles", `max(quantile_over_time(0.95, usage[5m]))`, benchHosts, benchSpan},
			{"ratio", `sum by (region) (rate(requests_total[5m])) / sum by (region) (usage)`, 2 * benchHosts, benchSpan},
			{"topk", `topk(10, rate(requests_total[5m]))`, benchHosts, benchSpan},
			{"histogram", `histogram_quantile(0.9, sum by (le, region) (rate(latency_bucket[5m])))`, benchHosts, benchSpan},
			{"subquery", `max(max_over_time(rate(requests_total[5m])[30m:1m]))`, benchHosts, benchSpan},
			{"engine finishes", `sgn(sum by (region) (rate(requests_total[5m])))`, benchHosts, benchSpan},
			{"last point", `usage`, benchHosts, 0},
		} {
			r := request{text: c.text, start: midnight + benchSpan - c.span, end: midnight + benchSpan, step: min(c.span, minute)}
			b.Run(c.name, func(b *testing.B) {
				repeat(b, engine, source, r)
				if samples := int64(c.series) * c.span / benchInterval; samples > 0 {
					b.ReportMetric(float64(b.Elapsed())/float64(int64(b.N)*samples), "ns/sample")
				}
			})
		}
	}
	b.Run("memory", func(b *testing.B) { run(b, NewQueryable(db)) })
	if err := store.Compact(b.Context()); err != nil {
		b.Fatal(err)
	}
	b.Run("files", func(b *testing.B) { run(b, NewQueryable(db)) })
	b.Run("plain engine", func(b *testing.B) { run(b, storage.QueryableFunc(NewQueryable(db).Querier)) })
}
