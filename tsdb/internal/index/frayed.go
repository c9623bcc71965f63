package index

import (
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// A window is frayed once a deletion has taken part of it. Presence there would go
// on listing series for the times that were deleted, so a search that ends inside
// such a window looks at the samples.

// frayedEnds returns the search's parts of the frayed windows in which it ends,
// and the windows that are left to presence.
func (s *search) frayedEnds(v volumeView) (ends []column.Span, rest windowSpan) {
	rest = s.span
	if v.frayed == nil || !s.exact {
		return nil, rest
	}
	divides := func(w Window) bool { return v.frayed.Contains(uint32(w)) && !s.times.Covers(w.Span()) }
	if divides(rest.first) {
		ends = append(ends, s.times.Intersect(rest.first.Span()))
		rest.first++
	}
	if rest.first <= rest.last && divides(rest.last) {
		ends = append(ends, s.times.Intersect(rest.last.Span()))
		rest.last--
	}
	return ends, rest
}

// keepUndeleted drops the series that were found only for a frayed window, and
// have no sample in the search's part of it.
func (s *search) keepUndeleted(slots []uint16, v volumeView) ([]uint16, error) {
	ends, rest := s.frayedEnds(v)
	if len(ends) == 0 {
		return slots, nil
	}
	var elsewhere slotSet
	err := v.setPresent(&elsewhere, rest)
	slots = slices.DeleteFunc(slots, func(slot uint16) bool {
		stays := elsewhere.has(slot)
		if !stays && err == nil {
			stays, err = s.prober.hasSample(v, slot, ends...)
		}
		return !stays
	})
	return slots, err
}
