package tsdb

import (
	"context"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// Churn tells which metrics have gained series.
type Churn struct {
	// Since is the time that was asked for, moved back to the start of a window of the index.
	Since int64
	// Metrics has those that gained most first.
	Metrics []MetricChurn
}

// MetricChurn counts a metric's series in a span, and those of them that are new.
type MetricChurn struct {
	Name       string
	New, Total int
}

// Churn keeps the top metrics by their new series: those with samples in span, but
// with none in the part of it before since.
func (db *DB) Churn(ctx context.Context, span column.Span, since int64, top int) (Churn, error) {
	c := Churn{Since: index.WindowOf(since).Span().From}
	before, err := db.seriesByMetric(ctx, column.Span{From: span.From, To: c.Since - 1})
	if err != nil {
		return Churn{}, err
	}
	all, err := db.seriesByMetric(ctx, span)
	if err != nil {
		return Churn{}, err
	}
	gains := ranking{top: top}
	for name, series := range all {
		if series > before[name] {
			gains.add(name, series-before[name])
		}
	}
	for _, gain := range gains.settle() {
		c.Metrics = append(c.Metrics, MetricChurn{gain.Name, gain.Value, all[gain.Name]})
	}
	return c, nil
}

func (db *DB) seriesByMetric(ctx context.Context, span column.Span) (counts map[string]int, _ error) {
	census, err := db.census(ctx, span)
	if err != nil {
		return nil, err
	}
	err = census.eachLabel(ctx, func(name string, seriesByValue map[string]int) {
		if name == metricLabel {
			counts = seriesByValue
		}
	})
	return counts, err
}
