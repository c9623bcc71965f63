package index

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// LabelNames returns, sorted, the label names of the series that Select would
// return.
func (x *Index) LabelNames(ctx context.Context, buckets BucketSet, span column.Span, matchers []*labels.Matcher) ([]string, error) {
	s := x.newSearch(buckets, span, matchers)
	defer s.close()
	names := map[string]struct{}{}
	for v, err := range s.volumes(ctx) {
		if err == nil {
			err = s.addNames(names, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return slices.Sorted(maps.Keys(names)), nil
}

// addNames adds the label names of the series that match in one volume.
func (s *search) addNames(names map[string]struct{}, v volumeView) error {
	if s.takesAllPresent(v) {
		present, err := s.present(v)
		if err != nil {
			return err
		}
		return v.addNames(names, present)
	}
	slots, err := s.matchOnly(v)
	if len(slots) == 0 {
		return err
	}
	clear(s.set[:])
	for _, slot := range slots {
		s.set.add(slot)
	}
	return v.addNames(names, s.set)
}

// nameIndex tells, for one volume, which series have each label name.
type nameIndex struct {
	mu     sync.Mutex
	series map[string]*sparseSet
	slots  int // the series below this slot are included

	// values are those of all labels but the metric name, ascending. They are
	// gathered only if asked for.
	values                 []string
	valueSlots, valueBytes int
}

func (n *nameIndex) add(firstSlot int, p postings) {
	var series *sparseSet
	for i, entry := range p.entries {
		if i == 0 || entry>>pageBits != p.entries[i-1]>>pageBits {
			name := p.values[entry>>pageBits]
			if series = n.series[name]; series == nil {
				series = &sparseSet{}
				n.series[strings.Clone(name)] = series
			}
		}
		series.add(uint16(firstSlot) + uint16(entry%pageSize))
	}
}

func (n *nameIndex) size() (size int) {
	for name, series := range n.series {
		size += len(name) + 96 + 10*cap(series.words)
	}
	return size + n.valueBytes
}

// withNames calls use with the volume's nameIndex, up to date and locked.
func (v volumeView) withNames(use func(*nameIndex) error) error {
	cached := v.bucket.index.names
	n, ok := cached.Get(v.key())
	if !ok {
		n = &nameIndex{series: map[string]*sparseSet{}}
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
	return use(n)
}

// addNames adds the label names of the selected series; nil selects all.
func (v volumeView) addNames(names map[string]struct{}, selected *slotSet) error {
	return v.withNames(func(n *nameIndex) error {
		for name, series := range n.series {
			if _, known := names[name]; !known && (selected == nil || series.intersects(selected)) {
				names[name] = struct{}{}
			}
		}
		return nil
	})
}
