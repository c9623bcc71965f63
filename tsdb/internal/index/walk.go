package index

import (
	"context"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// Walk calls visit with what Select would return if nothing expired, one volume
// at a time, along with the part of span in which that volume has samples. No
// search is open during the call, so visit may use the index and remove from it.
func (x *Index) Walk(ctx context.Context, buckets BucketSet, span column.Span, matchers []*labels.Matcher, visit func([]Series, column.Span) error) error {
	for salt := range buckets.All() {
		b := x.buckets[salt]
		for _, v := range b.view.Load().volumes {
			times := span.Intersect(v.hull.first.Span().Hull(v.hull.last.Span()))
			if times.IsEmpty() {
				continue
			}
			series, err := b.selectIn(ctx, v.first, span, matchers)
			if err == nil && len(series) > 0 {
				err = visit(series, times)
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *bucket) selectIn(ctx context.Context, first uint64, span column.Span, matchers []*labels.Matcher) ([]Series, error) {
	s := b.index.newSearchOfAll(OneBucket(int(b.salt)), span, matchers)
	defer s.close()
	view := b.view.Load()
	at, ok := findVolume(view.volumes, first)
	if !ok {
		return nil, nil
	}
	v := volumeView{&view.volumes[at], b, view}
	slots, err := s.match(v)
	if err != nil {
		return nil, err
	}
	s.found = append(s.found, found{v, len(slots)})
	return s.describeAll(ctx)
}
