package tsdb

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/wire"
)

// searchArgs is the arguments of a search of the index. Each search uses some of them.
type searchArgs struct {
	span         column.Span
	limit        int
	name, prefix string
	matchers     []*labels.Matcher
}

func (l searchArgs) append(dst []byte) []byte {
	dst = binary.AppendVarint(wire.AppendSpan(dst, l.span), int64(l.limit))
	return wire.AppendMatchers(wire.AppendText(wire.AppendText(dst, l.name), l.prefix), l.matchers)
}

func decodeSearchArgs(d *wire.Decoder) searchArgs {
	return searchArgs{span: d.Span(), limit: int(d.Varint()), name: d.Text(), prefix: d.Text(), matchers: d.Matchers()}
}

// indexSearch is a kind of search that gives a list for each share of the buckets.
type indexSearch[T any] struct {
	method string
	run    func(context.Context, Share, searchArgs) ([]T, error)
	encode func([]byte, []T) []byte
	decode func(*wire.Decoder) []T
	// bytesEach is what an element from another node is charged, besides its text.
	bytesEach int
}

var (
	selecting = indexSearch[Series]{
		method: "tsdb.select", encode: wire.AppendSeries, decode: (*wire.Decoder).Series, bytesEach: index.SelectedBytes,
		run: func(ctx context.Context, s Share, l searchArgs) ([]Series, error) {
			return s.Select(ctx, l.span, l.limit, l.matchers...)
		},
	}
	listingNames = textSearch("tsdb.labelNames", func(ctx context.Context, s Share, l searchArgs) ([]string, error) {
		return s.DB.index.LabelNames(ctx, s.Buckets, l.span, l.matchers)
	})
	listingValues = textSearch("tsdb.labelValues", func(ctx context.Context, s Share, l searchArgs) ([]string, error) {
		return s.DB.index.LabelValues(ctx, s.Buckets, l.span, l.name, l.matchers)
	})
	suggestingTags = textSearch("tsdb.suggestTags", func(ctx context.Context, s Share, l searchArgs) ([]string, error) {
		return s.DB.index.SuggestTags(ctx, s.Buckets, NameKind(l.name), l.prefix, l.limit)
	})
)

func textSearch(method string, run func(context.Context, Share, searchArgs) ([]string, error)) indexSearch[string] {
	return indexSearch[string]{method, run, wire.AppendTexts, (*wire.Decoder).Texts, index.ListedBytes}
}

func (s *indexSearch[T]) ask(ctx context.Context, db *DB, l searchArgs) ([]Answer[[]T], error) {
	return Scatter(ctx, db, db.AllBuckets(), Question[[]T]{
		Local:   func(ctx context.Context, share Share) ([]T, error) { return s.run(ctx, share, l) },
		Method:  s.method,
		Request: func(BucketSet) []byte { return l.append(nil) },
		Decode: func(_ BucketSet, reply []byte) ([]T, error) {
			d := wire.NewDecoder(reply)
			list := s.decode(d)
			return list, cmp.Or(d.Finish(), allowance.Of(ctx).Spend(len(list)*s.bytesEach))
		},
	})
}

func (s *indexSearch[T]) serve(db *DB) {
	db.Handle(s.method, func(ctx context.Context, share Share, request []byte) ([]byte, error) {
		d := wire.NewDecoder(request)
		l := decodeSearchArgs(d)
		if err := d.Finish(); err != nil {
			return nil, err
		}
		list, err := s.run(ctx, share, l)
		return s.encode(nil, list), err
	})
}

// unionOf merges the sorted lists of all shares.
func unionOf(answers []Answer[[]string], err error) ([]string, error) {
	lists := make([][]string, len(answers))
	for i := range answers {
		lists[i] = answers[i].Value
	}
	return index.Union(lists), err
}

// mergeSeries returns what one search of all the shares would have, given that of each.
func mergeSeries(answers []Answer[[]Series], limit int) []Series {
	if len(answers) == 1 {
		return answers[0].Value
	}
	var byBucket [][]Series
	total := 0
	for _, answer := range answers {
		total += len(answer.Value)
		for rest := answer.Value; len(rest) > 0; {
			n := sort.Search(len(rest), func(i int) bool { return rest[i].Salt > rest[0].Salt })
			byBucket, rest = append(byBucket, rest[:n]), rest[n:]
		}
	}
	slices.SortFunc(byBucket, func(a, b []Series) int { return a[0].Bucket() - b[0].Bucket() })
	if limit > 0 {
		total = min(total, limit)
	}
	merged := make([]Series, 0, total)
	for _, series := range byBucket {
		merged = append(merged, oldest(series, total-len(merged))...)
	}
	return merged
}

// oldest keeps, in their order, the n series of a bucket that have the lowest IDs.
func oldest(series []Series, n int) []Series {
	if n == 0 || n >= len(series) {
		return series[:min(n, len(series))]
	}
	ids := make([]uint64, len(series))
	for i := range series {
		ids[i] = series[i].ID
	}
	slices.Sort(ids)
	return slices.DeleteFunc(series, func(s Series) bool { return s.ID >= ids[n] })
}
