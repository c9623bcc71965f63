package tsdb

import (
	"context"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// Series is a series that a query found. Its field Labels holds its labels, the
// metric name included; its method Bucket gives its salt bucket; and the rest
// tells a [Reader] where its samples are.
type Series = index.Series

// Select returns the series that satisfy all the matchers, in storage order: by
// bucket, metric UID and ID. It includes every one that has a sample in span, and
// none whose samples all lie two hours or more outside it. Without matchers it
// selects every series. Samples that have expired count for nothing.
//
// In a server, the series count against the memory of the query that ctx belongs to.
//
// A write that failed may leave its series listed, with no sample.
func (db *DB) Select(ctx context.Context, span column.Span, matchers ...*labels.Matcher) ([]Series, error) {
	return db.SeriesIn(ctx, span, 0, matchers...)
}

// SeriesIn is Select that stops at limit series, if limit is positive.
func (db *DB) SeriesIn(ctx context.Context, span column.Span, limit int, matchers ...*labels.Matcher) ([]Series, error) {
	if !db.Clustered() {
		return db.index.Select(ctx, db.AllBuckets(), span, limit, matchers)
	}
	answers, err := selecting.ask(ctx, db, searchArgs{span: span, limit: limit, matchers: matchers})
	if err != nil {
		return nil, err
	}
	return mergeSeries(answers, limit), nil
}

// LabelNames returns, sorted, the label names of the series that Select finds.
func (db *DB) LabelNames(ctx context.Context, span column.Span, matchers ...*labels.Matcher) ([]string, error) {
	return unionOf(listingNames.ask(ctx, db, searchArgs{span: span, matchers: matchers}))
}

// LabelValues returns, sorted, the values of one label among the series that
// Select finds.
func (db *DB) LabelValues(ctx context.Context, span column.Span, name string, matchers ...*labels.Matcher) ([]string, error) {
	return unionOf(listingValues.ask(ctx, db, searchArgs{span: span, name: name, matchers: matchers}))
}
