package promengine

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql/promqltest"
	"github.com/prometheus/prometheus/storage"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	colstorage "github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/tsdb"
)

// Each query has two oracles: Prometheus's engine on our Queryable, and the same
// on Prometheus's TSDB, where a fault of the Queryable cannot cancel out.
func TestRandomQueriesMatchPrometheus(t *testing.T) {
	const seeds, queries = 12, 500
	for seed := range uint64(seeds) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			g := generator{rand.New(rand.NewPCG(seed, 0))}
			engine := New(Options{DelayedNameRemoval: seed%2 == 1, UseStartTimestamps: seed%4 == 3, Syntax: promqltest.TestParserOpts})
			db, store := openSplitting(t)
			prometheus := openPrometheus(t)
			data := g.data()
			for _, s := range data {
				writePrometheus(t, prometheus, s.labels, s.samples...)
			}
			g.writeOutOfOrder(t, db, data, func() {
				if seed%4 > 0 {
					require.NoError(t, store.Flush(t.Context()))
				}
			})

			var answered, withHistograms int
			for i := range queries {
				if i == queries/2 {
					require.NoError(t, store.Compact(t.Context()))
					require.Eventually(t, func() bool { return splitsSeries(store) }, time.Minute, time.Millisecond)
				}
				got := compareWith(t, engine, db, g.request(), storage.QueryableFunc(NewQueryable(db).Querier), prometheus)
				if matrix := asMatrix(got); len(matrix) > 0 {
					answered++
					withHistograms += min(1, len(matrix[0].Histograms))
				}
			}
			stats := engine.Stats()
			if answered < queries/2 || withHistograms < queries/50 || stats.Whole < queries/3 || stats.Partial < queries/10 {
				t.Errorf("of %d queries %d had an answer, %d of histograms, and they ran as %+v", queries, answered, withHistograms, stats)
			}
		})
	}
}

// writeOutOfOrder writes some of the samples, and wrong ones at the times of some
// others. It calls between, and then writes the rest.
func (g generator) writeOutOfOrder(t *testing.T, db *tsdb.DB, data []testSeries, between func()) {
	late := make([][]sample, len(data))
	for i, series := range data {
		var early []sample
		for _, s := range series.samples {
			if g.IntN(3) > 0 {
				early = append(early, s)
				continue
			}
			late[i] = append(late[i], s)
			if s.number.Kind == column.Int || s.histogram.Int != nil {
				wrong := pick(g, series.samples...)
				wrong.at = s.at
				early = append(early, wrong)
			}
		}
		writeSamples(t, db, series.labels, early...)
	}
	between()
	for i, series := range data {
		writeSamples(t, db, series.labels, late[i]...)
	}
}

// openSplitting returns a database whose regions split when tiny.
func openSplitting(t *testing.T) (*tsdb.DB, *colstore.Store) {
	store := must(colstore.Open(colstore.Options{Storage: colstorage.NewMemory(), RegionSplitSize: 8 << 10, CheckInterval: 50 * time.Millisecond}))
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	db := must(tsdb.Open(store, tsdb.Options{SaltBuckets: 2}))
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db, store
}

// splitsSeries reports whether some region begins among the hours of a metric.
func splitsSeries(store *colstore.Store) bool {
	families := must(store.Table("tsdb")).Schema().Families
	hourOffset := families[slices.IndexFunc(families, func(f colstore.FamilySchema) bool { return f.Packing != nil })].Packing.PeriodOffset
	return slices.ContainsFunc(store.Regions(), func(r colstore.RegionInfo) bool { return r.Table == "tsdb" && len(r.Start) > hourOffset })
}
