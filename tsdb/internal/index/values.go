package index

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/allowance"
)

// ListedBytes is what a query is charged for each value, whose text is the index's.
const ListedBytes = 64

// LabelValues returns, sorted, the values that a label has among the series
// that Select would return.
func (x *Index) LabelValues(ctx context.Context, buckets BucketSet, span column.Span, name string, matchers []*labels.Matcher) ([]string, error) {
	if name == namesLabel {
		return nil, nil
	}
	s := x.newSearch(buckets, span, matchers)
	defer s.close()
	var lists [][]string
	for v, err := range s.volumes(ctx) {
		start := len(s.values)
		if err == nil {
			err = s.addValues(v, name)
		}
		if err == nil {
			err = allowance.Of(ctx).Spend((len(s.values) - start) * ListedBytes)
		}
		if err != nil {
			return nil, err
		}
		if list := s.values[start:]; len(list) > 0 {
			lists = append(lists, list)
		}
	}
	return slices.Clone(Union(lists)), nil
}

// addValues adds to s.values, in order, those that match in one volume.
func (s *search) addValues(v volumeView, name string) error {
	if s.takesAllPresent(v) {
		// If many series are present, one is soon found for each value.
		if count, err := s.countPresent(v); err != nil {
			return err
		} else if count > v.slots()/8 {
			return s.addPresentValues(v, name)
		}
	}
	slots, err := s.matchOnly(v)
	if len(slots) == 0 {
		return err
	}
	l, err := v.label(name)
	if err == nil {
		s.values = l.appendValuesOf(s.values, slots)
	}
	return err
}

func (s *search) addPresentValues(v volumeView, name string) error {
	present, err := s.present(v)
	if err != nil {
		return err
	}
	l, err := v.label(name)
	if err == nil {
		s.values = l.appendValuesAmong(s.values, present, v.slots())
	}
	return err
}
