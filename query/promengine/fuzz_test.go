package promengine

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/promql/promqltest"

	"github.com/halitedb/halite/internal/fuzzkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// FuzzQuery compares odd queries with Prometheus's answers. The seeds have no function
// that rounds or breaks ties by the order of series, which Prometheus does not always keep.
func FuzzQuery(f *testing.F) {
	g := generator{rand.New(rand.NewPCG(1, 0))}
	db, _ := tsdbtest.OpenWith(f, tsdb.Options{SaltBuckets: 2})
	for _, s := range g.data() {
		writeSamples(f, db, s.labels, s.samples...)
	}
	engine := New(Options{Syntax: promqltest.TestParserOpts})
	seeds := []string{`count_values("v", level + 0)`, `histogram_quantile(0.5, rate(latency_bucket[5m]))`, `quantile(0.5, wild)`}
	for range 200 {
		seeds = append(seeds, g.exact(1))
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		q, err := engine.NewRangeQuery(t.Context(), NewQueryable(db), nil, text, time.UnixMilli(0), time.UnixMilli(0), time.Second)
		if err != nil {
			return
		}
		defer q.Close()
		if hasLongSubquery(q.Statement()) {
			return
		}
		compareWithPlain(t, engine, db, request{text: text, start: midnight})
		compareWithPlain(t, engine, db, request{text, midnight - 30*minute, midnight + 30*minute, 10 * minute})
	})
}

// hasLongSubquery stands in for the API's limit on steps.
func hasLongSubquery(node parser.Node) bool {
	if sub, ok := node.(*parser.SubqueryExpr); ok && (sub.Range > 3*time.Hour || sub.Step > 0 && sub.Step < 2*time.Second) {
		return true
	}
	return slices.ContainsFunc(parser.Children(node), hasLongSubquery)
}
