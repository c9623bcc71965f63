package index

import (
	"context"

	"github.com/halitedb/halite/colstore/column"
)

// Census counts the series of a span by label value.
//
// It reads the stored postings and leaves the caches alone: an index of every
// label would push out those that queries use.
type Census struct {
	Series int
	// Span runs from the first to the last window that was counted and has a sample.
	Span column.Span

	volumes map[string][]*countedVolume // by label name, those that have it
}

type countedVolume struct {
	closed  volumeView // without the series of the open page
	present slotSet
	// open holds the postings of the open page by name, since working out one
	// label's costs as much as working out all.
	open map[string]postings
}

// Census returns the census of the series that Select finds without matchers.
func (x *Index) Census(ctx context.Context, buckets BucketSet, span column.Span) (*Census, error) {
	s := x.newSearch(buckets, span, nil)
	defer s.close()
	c := &Census{Span: column.NoTime(), volumes: map[string][]*countedVolume{}}
	for v, err := range s.volumes(ctx) {
		if err == nil {
			err = c.include(s, v)
		}
		if err != nil {
			return nil, err
		}
	}
	return c, nil
}

func (c *Census) include(s *search, v volumeView) error {
	slots, err := s.matchOnly(v)
	if len(slots) == 0 {
		return err
	}
	c.Series += len(slots)
	first, last := v.windows.NextValue(uint32(s.span.first)), v.windows.PreviousValue(uint32(s.span.last))
	c.Span = c.Span.Hull(Window(first).Span()).Hull(Window(last).Span())

	open := &v.view.open
	counted := &countedVolume{closed: volumeView{v.volume, v.bucket, &view{open: newPage(open.first)}}}
	for _, slot := range slots {
		counted.present.add(slot)
	}
	if volumeOf(open.first) == v.first {
		counted.open = map[string]postings{}
		for _, p := range open.invert(0, anyName) {
			counted.open[p.name] = p
		}
	}
	names := map[string]struct{}{}
	err = v.addNames(names, &counted.present)
	for name := range names {
		c.volumes[name] = append(c.volumes[name], counted)
	}
	return err
}

// EachLabel calls visit, in no order, with each label name and the number of
// series that have each of its values.
func (c *Census) EachLabel(ctx context.Context, visit func(name string, seriesByValue map[string]int)) error {
	for name, volumes := range c.volumes {
		seriesByValue := map[string]int{}
		for _, v := range volumes {
			if err := ctx.Err(); err != nil {
				return err
			}
			count := func(firstSlot int, p postings) { v.count(seriesByValue, firstSlot, p) }
			if err := v.closed.eachPostings(name, 0, count); err != nil {
				return err
			}
			count(int(v.closed.view.open.first-v.closed.first), v.open[name])
		}
		visit(name, seriesByValue)
	}
	return nil
}

func (v *countedVolume) count(seriesByValue map[string]int, firstSlot int, p postings) {
	counts := make([]int, len(p.values))
	for _, entry := range p.entries {
		if v.present.has(uint16(firstSlot) + uint16(entry%pageSize)) {
			counts[entry>>pageBits]++
		}
	}
	for i, count := range counts {
		if count > 0 {
			seriesByValue[p.values[i]] += count
		}
	}
}
