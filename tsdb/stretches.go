package tsdb

import (
	"cmp"
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/wire"
)

// Stretches cuts span at the multiples of width, in ms, and returns in order the
// parts in which Select finds a series for any of the selectors.
func (db *DB) Stretches(ctx context.Context, span column.Span, width int, selectors ...[]*labels.Matcher) (all []column.Span, _ error) {
	span = span.Intersect(column.Span{From: MinTime, To: MaxTime})
	for _, matchers := range selectors {
		answers, err := findingStretches.ask(ctx, db, searchArgs{span: span, limit: width, matchers: matchers})
		if err != nil {
			return nil, err
		}
		for _, answer := range answers {
			all = append(all, answer.Value...)
		}
		// Selectors mostly find the same ones, which must not pile up.
		slices.SortFunc(all, func(a, b column.Span) int { return cmp.Compare(a.From, b.From) })
		all = slices.Compact(all)
	}
	return all, nil
}

var findingStretches = indexSearch[column.Span]{
	method: "tsdb.stretches",
	run: func(ctx context.Context, s Share, l searchArgs) ([]column.Span, error) {
		return s.appendStretches(ctx, nil, l.span, int64(max(1, l.limit)), l.matchers)
	},
	encode: func(dst []byte, spans []column.Span) []byte { return wire.AppendList(dst, spans, wire.AppendSpan) },
	decode: func(d *wire.Decoder) []column.Span { return wire.List(d, (*wire.Decoder).Span) },
}

// appendStretches halves span, which skips any stretch of empty time at once.
func (s Share) appendStretches(ctx context.Context, dst []column.Span, span column.Span, width int64, matchers []*labels.Matcher) ([]column.Span, error) {
	if series, err := s.Select(ctx, span, 1, matchers...); err != nil || len(series) == 0 {
		return dst, err
	}
	first, last := roundDown(span.From, width)/width, roundDown(span.To, width)/width
	if first == last {
		return append(dst, span), nil
	}
	middle := (first + (last-first+1)/2) * width
	dst, err := s.appendStretches(ctx, dst, column.Span{From: span.From, To: middle - 1}, width, matchers)
	if err != nil {
		return nil, err
	}
	return s.appendStretches(ctx, dst, column.Span{From: middle, To: span.To}, width, matchers)
}
