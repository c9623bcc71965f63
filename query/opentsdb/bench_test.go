package opentsdb

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/query/executor/executortest"
	"github.com/halitedb/halite/query/promapi"
)

// BenchmarkQuery times queries over HTTP, each beside the PromQL query that does
// the same work. The data is in files: 1,000 hosts in 9 regions, sampled every
// 10 s for 12 h, as floats, as integers, and at an offset of each host's own.
func BenchmarkQuery(b *testing.B) {
	const hours = 12
	s := newServer(b, Options{})
	rng := rand.New(rand.NewPCG(1, 0))
	for host := range 1000 {
		var floats, ints, staggered column.Run
		level, offset := rng.Int64N(101), rng.Int64N(10_000)
		for t := int64(t0 * 1000); t < (t0+hours*3600)*1000; t += 10_000 {
			level = min(max(level+rng.Int64N(3)-1, 0), 100)
			floats.Append(t, column.FloatNumber(float64(level)))
			ints.Append(t, column.IntNumber(level))
			staggered.Append(t+offset, column.FloatNumber(float64(level)))
		}
		tags := fmt.Sprintf(" host=h%d region=r%d rack=%d os=linux", host, host%9, host%100)
		s.write("cpu"+tags, &floats)
		s.write("ints"+tags, &ints)
		s.write("staggered"+tags, &staggered)
	}
	require.NoError(b, s.store.Compact(b.Context()))
	prometheus := httpkittest.Serve(b, promapi.New(s.db, promapi.Options{}).Routes()...)

	for _, q := range []struct {
		name, m, promQL string
		step, hours     int
	}{
		{"one-host", "max:1m-max:cpu{host=h7}", `max(max_over_time(cpu{host="h7"}[1m]))`, 60, 1},
		{"downsample-1h", "sum:1m-avg:cpu{region=*}", `sum by (region) (avg_over_time(cpu[1m]))`, 60, 1},
		{"downsample", "sum:5m-avg:cpu{region=*}", `sum by (region) (avg_over_time(cpu[5m]))`, 300, hours},
		{"downsample-ints", "max:5m-max:ints", `max(max_over_time(ints[5m]))`, 300, hours},
		{"rate", "sum:5m-last:rate{dropcounter}:cpu{region=*}", `sum by (region) (rate(cpu[5m]))`, 300, hours},
		{"raw", "sum:cpu", `sum(cpu)`, 10, hours},
		{"raw-ints", "max:ints", `max(ints)`, 10, hours},
		{"raw-rate", "sum:rate:cpu", `sum(irate(cpu[20s]))`, 10, hours},
		{"percentile", "p99:1m-avg:cpu", `quantile(0.99, avg_over_time(cpu[1m]))`, 60, hours},
		{"every-host", "avg:5m-avg:cpu{host=*}", `avg_over_time(cpu[5m])`, 300, hours},
		{"staggered", "sum:staggered", `sum(staggered)`, 1, 1},
	} {
		start := t0 + (hours-q.hours)/2*3600
		span := fmt.Sprintf("?start=%d&end=%d", start, start+q.hours*3600)
		b.Run(q.name+"/opentsdb", func(b *testing.B) { benchmarkGet(b, s.url+span+"&m="+url.QueryEscape(q.m)) })
		b.Run(q.name+"/promql", func(b *testing.B) {
			benchmarkGet(b, fmt.Sprintf("%s/api/v1/query_range%s&step=%d&query=%s", prometheus, span, q.step, url.QueryEscape(q.promQL)))
		})
	}
}

func benchmarkGet(b *testing.B, url string) {
	b.ReportAllocs()
	defer executortest.MeasureCPU(b)()
	var (
		client fasthttp.Client
		body   []byte
	)
	defer client.CloseIdleConnections()
	for b.Loop() {
		status, answer, err := client.Get(body[:0], url)
		if body = answer; err != nil || status != http.StatusOK || len(body) < 1000 {
			b.Fatalf("%d %s: %v", status, body, err)
		}
	}
}
