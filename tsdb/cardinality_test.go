package tsdb

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
)

func topCounts(counts map[string]int, top int) (list []Count) {
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		list = append(list, Count{name, counts[name]})
	}
	slices.SortStableFunc(list, func(a, b Count) int { return b.Value - a.Value })
	return list[:min(top, len(list))]
}

// cardinalityOf counts label set by label set.
func cardinalityOf(series []Series, top int) Cardinality {
	metrics, pairs, values, bytes := map[string]int{}, map[string]int{}, map[string]int{}, map[string]int{}
	for _, s := range series {
		metrics[s.Labels.Get(metricLabel)]++
		s.Labels.Range(func(l labels.Label) {
			if pairs[l.Name+"="+l.Value]++; pairs[l.Name+"="+l.Value] == 1 {
				values[l.Name]++
			}
			bytes[l.Name] += int(labels.SizeOfLabels(l.Name, l.Value, 1))
		})
	}
	return Cardinality{
		Series: len(series), LabelPairs: len(pairs),
		SeriesByMetric: topCounts(metrics, top), SeriesByPair: topCounts(pairs, top),
		ValuesByLabel: topCounts(values, top), BytesByLabel: topCounts(bytes, top),
	}
}

func TestCardinalityCountsWhatSelectFinds(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 0))
		db := openTestDB(t, Options{SaltBuckets: 1 + rng.IntN(4), pageSeries: rng.IntN(8)})
		for range 4 {
			points := make([]point, rng.IntN(100))
			for i := range points {
				series := named(fmt.Sprint("m", rng.IntN(9)), fmt.Sprint("l", rng.IntN(6)), fmt.Sprint(rng.IntN(20)), "job", fmt.Sprint(rng.IntN(2)))
				points[i] = at(series, midnight+rng.Int64N(2*day), 1)
			}
			db.write(points...)
			if rng.IntN(3) == 0 {
				db.reopen()
			}
			from, top := midnight+rng.Int64N(2*day), 1+rng.IntN(12)
			for _, span := range []column.Span{column.AllTime(), column.NoTime(), {From: from, To: from + rng.Int64N(day)}} {
				got, err := db.Cardinality(t.Context(), span, top)
				check(t, err)
				require.Len(t, db.selectSeries(got.Span, ""), got.Series, "seed %d", seed)
				got.Span = column.Span{}
				require.Equal(t, cardinalityOf(db.selectSeries(span, ""), top), *got, "seed %d", seed)
			}
		}
	}
}

func BenchmarkCardinality(b *testing.B) {
	const count = 1_000_000
	series, _ := fleet(b)
	s := newSender(b, Options{}, series, count)
	s.scrapeAll(midnight)
	for b.Loop() {
		c, err := s.Cardinality(b.Context(), column.AllTime(), 10)
		check(b, err)
		require.Equal(b, count, c.Series)
	}
}
