package promkit

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// Select returns, once each and in the order in which they are fastest to read,
// the series that tsdb finds for any of the selectors. As in Prometheus, a
// selector with no matchers finds none.
func Select(ctx context.Context, db *tsdb.DB, span column.Span, selectors ...[]*labels.Matcher) ([]tsdb.Series, error) {
	var all []tsdb.Series
	for _, matchers := range selectors {
		if len(matchers) == 0 {
			continue
		}
		found, err := db.Select(ctx, span, matchers...)
		if err != nil {
			return nil, err
		}
		all = Union(all, found)
	}
	return all, nil
}

// Union merges two lists of series that are in storage order. It may return either.
func Union(a, b []tsdb.Series) []tsdb.Series {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 {
		return a
	}
	merged := make([]tsdb.Series, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch order := cmp.Or(cmp.Compare(a[0].Salt, b[0].Salt), cmp.Compare(a[0].Metric, b[0].Metric), cmp.Compare(a[0].ID, b[0].ID)); {
		case order == 0:
			b = b[1:]
		case order < 0:
			merged, a = append(merged, a[0]), a[1:]
		default:
			merged, b = append(merged, b[0]), b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// SortByLabels puts series in the order of Prometheus's answers.
func SortByLabels(series []tsdb.Series) {
	slices.SortFunc(series, func(a, b tsdb.Series) int { return labels.Compare(a.Labels, b.Labels) })
}

// ReadEach calls read for each series, with a reader of span, until read fails
// or ctx ends. parts and stretches say what it will ask for, as in Reader.Expect.
func ReadEach(ctx context.Context, db *tsdb.DB, span column.Span, series []tsdb.Series, parts tsdb.Parts, stretches []column.Span,
	read func(*tsdb.Reader, *tsdb.Series) error,
) error {
	reader, err := db.NewReader(span)
	if err != nil {
		return err
	}
	defer reader.Close()
	reader.Expect(ctx, series, parts, stretches...)
	for i := range series {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := read(reader, &series[i]); err != nil {
			return err
		}
	}
	return nil
}
