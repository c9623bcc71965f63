package opentsdb

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor/executortest"
)

// newClusterServer is newServer on the first of three nodes.
func newClusterServer(t testing.TB, opts Options) (*server, *executortest.Cluster) {
	c := executortest.Open(t, Language(), nil)
	return serve(t, c.DBs[0], c, opts), c
}

// writeNoise writes series of the metric m with a random float every 10 s, each at
// an offset of its own if staggered.
func (s *server) writeNoise(series, samples int, staggered bool) {
	rng := rand.New(rand.NewPCG(1, 0))
	for host := range series {
		var points column.Run
		start := int64(t0 * 1000)
		if staggered {
			start += rng.Int64N(10_000)
		}
		for i := range int64(samples) {
			points.Append(start+i*10_000, column.FloatNumber(rng.Float64()))
		}
		s.write(fmt.Sprintf("m host=h%d region=r%d rack=%d os=linux", host, host%9, host%100), &points)
	}
}

func TestSamplesStayWithTheirOwners(t *testing.T) {
	const series, samples = 60, 2000
	s, c := newClusterServer(t, Options{})
	s.writeNoise(series, samples, false)
	for _, m := range []string{"sum:m", "avg:1h-max:rate:m{region=*}", "p99:1h-avg:m", "last:1h-last:m{host=*}"} {
		before := c.Traffic()
		require.NotEmpty(t, s.results(fmt.Sprintf("start=%d&end=%d&m=%s", t0, t0+samples*10, url.QueryEscape(m))))
		require.Positive(t, c.Traffic()-before)
		require.Less(t, c.Traffic()-before, int64(series*samples), "bytes sent for %s", m)
	}
	require.EqualValues(t, 4, min(c.Tasks[1].Load(), c.Tasks[2].Load()))
}

func TestOwnersKeepToTheLimitOnPoints(t *testing.T) {
	for _, limit := range []int{100, 5000} { // passed by each owner, and only by all together
		s, _ := newClusterServer(t, Options{MaxPoints: limit})
		s.writeNoise(60, 100, false)
		s.expectError(fmt.Sprintf("start=%d&end=%d&m=none:m", t0, t0+1000), http.StatusRequestEntityTooLarge, fmt.Sprintf("more than %d points", limit))
	}
}

// BenchmarkCluster runs each query on one node and on three. All share this
// process, so cpu-ms/op is their total work.
func BenchmarkCluster(b *testing.B) {
	for _, shape := range []struct {
		name            string
		series, samples int
		staggered       bool
		queries         []string
	}{
		{"many short", 50_000, 60, false, []string{"sum:m", "sum:1m-avg:m{region=*}"}},
		{"few long", 1000, 4320, false, []string{"sum:m", "sum:5m-avg:m{region=*}", "p99:1m-avg:m", "avg:5m-avg:m{host=*}"}},
		{"staggered", 1000, 360, true, []string{"sum:m"}},
	} {
		b.Run(shape.name, func(b *testing.B) {
			three, _ := newClusterServer(b, Options{})
			servers := []*server{newServer(b, Options{}), three}
			for _, s := range servers {
				s.writeNoise(shape.series, shape.samples, shape.staggered)
				require.NoError(b, s.store.Compact(b.Context()))
				s.results(fmt.Sprintf("start=%d&end=%d&m=count:0all-count:m", t0, t0+shape.samples*10)) // warms the caches
			}
			for _, m := range shape.queries {
				query := fmt.Sprintf("?start=%d&end=%d&m=%s", t0, t0+shape.samples*10, url.QueryEscape(m))
				b.Run(m+"/1 node", func(b *testing.B) { benchmarkGet(b, servers[0].url+query) })
				b.Run(m+"/3 nodes", func(b *testing.B) { benchmarkGet(b, servers[1].url+query) })
			}
		})
	}
}
