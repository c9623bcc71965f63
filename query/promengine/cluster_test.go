package promengine

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor/executortest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

func TestRandomQueriesMatchPrometheusOnACluster(t *testing.T) {
	const seeds, queries = 4, 300
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 1))}
			engine := New(Options{DelayedNameRemoval: seed%2 == 1, UseStartTimestamps: seed%4 == 3, Syntax: promqltest.TestParserOpts})
			c, prometheus, data := executortest.Open(t, Language(), nil), openPrometheus(t), g.data()
			for _, s := range data {
				writePrometheus(t, prometheus, s.labels, s.samples...)
			}
			g.writeOutOfOrder(t, c.DBs[1], data, func() { require.NoError(t, c.Compact(t.Context())) })
			for i := range queries {
				compareWith(t, engine, c.DBs[i%len(c.DBs)], g.request(), prometheus)
			}
			for node := range c.Tasks {
				require.Greater(t, c.Tasks[node].Load(), int64(queries/5), "tasks of node %d", node)
			}
		})
	}
}

// loadCounters writes series of values that no wire form can make small.
func loadCounters(t testing.TB, db *tsdb.DB, series, samples int) {
	rng, app := rand.New(rand.NewPCG(1, 0)), db.Appender()
	defer app.Close()
	for i := range series {
		points, total := make([]sample, samples), 0.0
		for j := range points {
			total += rng.Float64()
			points[j] = sample{at: midnight + int64(j)*benchInterval, number: column.FloatNumber(total)}
		}
		require.NoError(t, appendTo(app, labels.FromStrings(
			"__name__", "http_requests_total", "instance", fmt.Sprintf("host-%d.example.com:9100", i/10), "job", "frontend",
			"path", fmt.Sprint("/api/v1/resource/", i%10), "region", fmt.Sprint("region-", i/10%9), "method", "GET"), points...))
		if i%(1+100_000/samples) == 0 || i == series-1 {
			require.NoError(t, app.Commit(t.Context()))
		}
	}
}

func TestSamplesStayWithTheirOwners(t *testing.T) {
	const series, samples = 60, 2000
	c, engine := executortest.Open(t, Language(), nil), New(Options{})
	loadCounters(t, c.DBs[0], series, samples)
	for _, text := range []string{
		`sum by (region) (rate(http_requests_total[1h]))`,
		`sgn(stddev(-increase(http_requests_total[1h]) * 8))`,
		`topk(3, max_over_time(rate(http_requests_total[5m])[1h:1m]))`,
	} {
		before := c.Traffic()
		q := request{text, midnight, midnight + samples*benchInterval, hour}.prepare(t, engine, NewQueryable(c.DBs[0]))
		result := q.Exec(t.Context())
		require.NoError(t, result.Err)
		require.NotEmpty(t, result.Value)
		q.Close()
		require.Positive(t, c.Traffic()-before)
		require.Less(t, c.Traffic()-before, int64(series*samples/4), "bytes sent for %s", text)
	}
}

func TestOwnersKeepToTheLimitOnValues(t *testing.T) {
	c := executortest.Open(t, Language(), nil)
	loadCounters(t, c.DBs[0], 60, 100)
	for _, limit := range []int{100, 5000} { // passed by each owner, and only by all together
		q := request{"http_requests_total", midnight, midnight + 99*benchInterval, benchInterval}.prepare(t, New(Options{MaxSamples: limit}), NewQueryable(c.DBs[0]))
		var tooMany promql.ErrTooManySamples
		require.ErrorAs(t, q.Exec(t.Context()).Err, &tooMany)
		q.Close()
	}
}

// BenchmarkCluster runs each query on one node and on three. All share this
// process, so cpu-ms/op is their total work.
func BenchmarkCluster(b *testing.B) {
	for _, shape := range []struct {
		name            string
		series, samples int
		step            int64
	}{
		{"many short", 100_000, 30, 0},
		{"few long", 1000, 4320, minute},
	} {
		b.Run(shape.name, func(b *testing.B) {
			one, store := tsdbtest.OpenWith(b, tsdb.Options{SaltBuckets: 2 * executortest.Nodes})
			three := executortest.Open(b, Language(), nil)
			loadCounters(b, one, shape.series, shape.samples)
			loadCounters(b, three.DBs[0], shape.series, shape.samples)
			require.NoError(b, store.Compact(b.Context()))
			require.NoError(b, three.Compact(b.Context()))
			engine, end := New(Options{}), midnight+int64(shape.samples)*benchInterval
			for _, db := range []*tsdb.DB{one, three.DBs[0]} {
				warming := request{text: `count(count_over_time(http_requests_total[1d]))`, start: end}.prepare(b, engine, NewQueryable(db))
				require.NoError(b, warming.Exec(b.Context()).Err)
				warming.Close()
			}
			for _, c := range [][2]string{
				{"sum", `sum(http_requests_total)`},
				{"by region", `sum by (region) (rate(http_requests_total[5m]))`},
				{"by instance", `sum by (instance) (rate(http_requests_total[5m]))`},
				{"topk", `topk(10, rate(http_requests_total[5m]))`},
			} {
				r := request{c[1], midnight, end, shape.step}
				if shape.step == 0 {
					r.start = end
				}
				b.Run(c[0]+"/1 node", func(b *testing.B) { repeat(b, engine, NewQueryable(one), r) })
				b.Run(c[0]+"/3 nodes", func(b *testing.B) { repeat(b, engine, NewQueryable(three.DBs[0]), r) })
			}
		})
	}
}
