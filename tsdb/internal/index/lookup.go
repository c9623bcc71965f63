package index

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// LabelValues returns, sorted, the values that a label has among the series
// that Select would return.
func (x *Index) LabelValues(ctx context.Context, span column.Span, name string, matchers []*labels.Matcher) ([]string, error) {
	if name == namesLabel {
		return nil, nil
	}
	s := x.newSearch(span, matchers)
	defer s.close()
	var lists [][]string
	for v, err := range s.volumes(ctx) {
		start := len(s.values)
		if err == nil {
			err = s.addValues(v, name)
		}
		if err != nil {
			return nil, err
		}
		if list := s.values[start:]; len(list) > 0 {
			lists = append(lists, list)
		}
	}
	return slices.Clone(mergeSorted(lists)), nil
}

// addValues adds to s.values, in order, those that match in one volume.
func (s *search) addValues(v volumeView, name string) (err error) {
	var slots []uint16
	var present *slotSet
	if len(s.terms) == 0 {
		present, err = s.present(v)
	} else if slots, err = s.matchOnly(v); len(slots) == 0 {
		return err
	}
	if err != nil {
		return err
	}
	l, err := v.label(name)
	switch {
	case err != nil:
		return err
	case slots != nil:
		s.values = l.appendValuesOf(s.values, slots)
	default:
		s.values = l.appendValuesAmong(s.values, present, v.slots())
	}
	return nil
}

// matchOnly is match that forgets the volumes before.
func (s *search) matchOnly(v volumeView) ([]uint16, error) {
	s.slots = s.slots[:0]
	return s.match(v)
}

// LabelNames returns, sorted, the label names of the series that Select would
// return.
func (x *Index) LabelNames(ctx context.Context, span column.Span, matchers []*labels.Matcher) ([]string, error) {
	s := x.newSearch(span, matchers)
	defer s.close()
	names := map[string]struct{}{}
	for v, err := range s.volumes(ctx) {
		if err != nil {
			return nil, err
		}
		selected, err := s.selected(v)
		if err == nil && (selected == nil || !selected.IsEmpty()) {
			err = v.addNames(names, selected)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// selected returns the matching slots of a volume, or nil if all match. The
// bitmap is good until the next call.
func (s *search) selected(v volumeView) (*roaring.Bitmap, error) {
	if len(s.terms) == 0 {
		if present, err := s.present(v); present == nil {
			return nil, err
		}
	} else {
		slots, err := s.matchOnly(v)
		if len(slots) == 0 {
			return roaring.New(), err
		}
		clear(s.set[:])
		for _, slot := range slots {
			s.set.add(slot)
		}
	}
	return roaring.FromDense(s.set[:], false), nil
}

// nameIndex tells, for one volume, which series have each label name.
type nameIndex struct {
	mu     sync.Mutex
	series map[string]*roaring.Bitmap
	slots  int // the series below this slot are included
}

func (n *nameIndex) add(firstSlot int, p postings) {
	var series *roaring.Bitmap
	for i, entry := range p.entries {
		if i == 0 || entry>>pageBits != p.entries[i-1]>>pageBits {
			name := p.values[entry>>pageBits]
			if series = n.series[name]; series == nil {
				series = roaring.New()
				n.series[strings.Clone(name)] = series
			}
		}
		series.Add(uint32(firstSlot) + entry%pageSize)
	}
}

func (n *nameIndex) size() (size int) {
	for name, series := range n.series {
		size += len(name) + 32 + bitmapSize(series)
	}
	return size
}

// addNames adds the label names of the selected series; nil selects all.
func (v volumeView) addNames(names map[string]struct{}, selected *roaring.Bitmap) error {
	cached := v.bucket.index.names
	n, ok := cached.Get(v.key())
	if !ok {
		n = &nameIndex{series: map[string]*roaring.Bitmap{}}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.slots < v.slots() {
		if err := v.eachPostings(namesLabel, n.slots, n.add); err != nil {
			return err
		}
		n.slots = v.slots()
		cached.Put(v.key(), n, n.size())
	}
	for name, series := range n.series {
		if _, known := names[name]; known {
			continue
		}
		if selected == nil && int(series.Minimum()) < v.slots() || selected != nil && series.Intersects(selected) {
			names[name] = struct{}{}
		}
	}
	return nil
}
