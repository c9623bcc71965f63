package tsdb

import (
	"context"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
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
// selects every series.
//
// A write that failed may leave its series listed, with no sample.
func (db *DB) Select(ctx context.Context, span column.Span, matchers ...*labels.Matcher) ([]Series, error) {
	return db.index.Select(ctx, span, 0, matchers)
}

// SeriesIn is Select that stops at limit series, if limit is positive.
func (db *DB) SeriesIn(ctx context.Context, span column.Span, limit int, matchers ...*labels.Matcher) ([]Series, error) {
	return db.index.Select(ctx, span, limit, matchers)
}

// LabelNames returns, sorted, the label names of the series that Select finds.
func (db *DB) LabelNames(ctx context.Context, span column.Span, matchers ...*labels.Matcher) ([]string, error) {
	return db.index.LabelNames(ctx, span, matchers)
}

// LabelValues returns, sorted, the values of one label among the series that
// Select finds.
func (db *DB) LabelValues(ctx context.Context, span column.Span, name string, matchers ...*labels.Matcher) ([]string, error) {
	return db.index.LabelValues(ctx, span, name, matchers)
}

// Samples is the samples of one series in time order, stale markers included.
// Integers stay exact, under Kinds, until ToFloats is called.
type Samples struct {
	column.Run
}

// Reader reads the samples of series. It belongs to one goroutine.
type Reader struct {
	columns *colstore.ColumnReader
	track   [trackKeyLen]byte
}

// NewReader returns a Reader of the samples in span. Close it when done.
func (db *DB) NewReader(span column.Span) (*Reader, error) {
	columns, err := db.samples.NewColumnReader(span)
	if err != nil {
		return nil, err
	}
	return &Reader{columns: columns}, nil
}

// Read replaces the content of dst with the samples of s. It is fastest when
// series are read in the order that Select gave them.
func (r *Reader) Read(s *Series, dst *Samples) error {
	return r.columns.Read(appendTrackKey(r.track[:0], s.Key), &dst.Run)
}

// SetSpan changes the span of later reads.
func (r *Reader) SetSpan(span column.Span) { r.columns.SetSpan(span) }

// Close releases the files that the Reader holds open.
func (r *Reader) Close() { r.columns.Close() }
