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
		if err != nil {
			return nil, err
		}
		values, err := s.labelValues(v, name)
		if err != nil {
			return nil, err
		}
		lists = append(lists, values)
	}
	return mergeSorted(lists), nil
}

func (s *search) labelValues(v volumeView, name string) ([]string, error) {
	l, err := v.label(name)
	if err != nil {
		return nil, err
	}
	if len(s.terms) > 0 {
		s.slots = s.slots[:0]
		slots, err := s.match(v)
		return l.valuesOf(slots), err
	}
	present, err := v.present(s.span)
	end := v.slots()
	return l.valuesWhere(func(slot uint16) bool {
		return int(slot) < end && (present == nil || present.Contains(uint32(slot)))
	}), err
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

// selected returns the matching slots of a volume, or nil if all match.
func (s *search) selected(v volumeView) (*roaring.Bitmap, error) {
	if len(s.terms) == 0 {
		return v.present(s.span)
	}
	s.slots = s.slots[:0]
	slots, err := s.match(v)
	words := make([]uint64, (v.slots()+63)/64)
	for _, slot := range slots {
		words[slot/64] |= 1 << (slot % 64)
	}
	return roaring.FromDense(words, false), err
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
