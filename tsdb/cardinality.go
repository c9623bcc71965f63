package tsdb

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// Cardinality tells where the series of some span come from. Each list has the
// largest counts first, and equal ones in order of name.
type Cardinality struct {
	Series     int
	LabelPairs int
	// Span is the times that were counted, in whole windows of the index. It is
	// empty if there are no series.
	Span column.Span

	SeriesByMetric []Count
	SeriesByPair   []Count // under names of the form label=value
	ValuesByLabel  []Count
	BytesByLabel   []Count // what the label adds to the label sets of all series
}

// Count is a number, and the name of what was counted.
type Count struct {
	Name  string
	Value int
}

// Cardinality counts the series that have samples in span, as exactly as Select
// finds them, and keeps the top entries of each list. It loads no label set.
func (db *DB) Cardinality(ctx context.Context, span column.Span, top int) (*Cardinality, error) {
	census, err := db.census(ctx, span)
	if err != nil {
		return nil, err
	}
	c := &Cardinality{Series: census.series, Span: census.span}
	metrics, pairs, values, bytes := ranking{top: top}, ranking{top: top}, ranking{top: top}, ranking{top: top}
	err = census.eachLabel(ctx, func(name string, seriesByValue map[string]int) {
		size := 0
		for value, series := range seriesByValue {
			size += int(labels.SizeOfLabels(name, value, uint64(series)))
			if series >= pairs.least {
				pairs.add(name+"="+value, series)
			}
			if name == metricLabel {
				metrics.add(value, series)
			}
		}
		c.LabelPairs += len(seriesByValue)
		values.add(name, len(seriesByValue))
		bytes.add(name, size)
	})
	if err != nil {
		return nil, err
	}
	c.SeriesByMetric, c.SeriesByPair, c.ValuesByLabel, c.BytesByLabel = metrics.settle(), pairs.settle(), values.settle(), bytes.settle()
	return c, nil
}

// ranking keeps the top counts among those added, in memory for twice as many.
type ranking struct {
	top    int
	counts []Count
	least  int // no smaller value can reach the top any more
}

func (r *ranking) add(name string, value int) {
	if r.counts = append(r.counts, Count{name, value}); len(r.counts) > 2*r.top {
		r.settle()
	}
}

func (r *ranking) settle() []Count {
	slices.SortFunc(r.counts, func(a, b Count) int { return cmp.Or(b.Value-a.Value, strings.Compare(a.Name, b.Name)) })
	if len(r.counts) > r.top {
		r.counts, r.least = r.counts[:r.top], r.counts[r.top].Value
	}
	return r.counts
}
