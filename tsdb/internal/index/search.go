package index

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
)

// search finds the series that satisfy some matchers in some span, one volume
// at a time. It starts from the term with the fewest series and filters those.
type search struct {
	index *Index
	// buckets are those to search.
	buckets BucketSet
	empty   bool // whether the span is
	times   column.Span
	span    windowSpan
	terms   []term
	slots   []uint16 // the matches so far, volume after volume

	expired *expiredFilter // nil if nothing in the span has expired
	exact   bool           // whether frayed windows are looked into
	prober  prober

	// presence is what volumeView.presence said of the latest volume asked about.
	presence struct {
		volume *volume
		parts  []*roaring.Bitmap
		all    bool
	}

	// Scratch, kept from one search to the next.
	set     *slotSet
	values  []string
	found   []found
	builder labels.ScratchBuilder
	sorting []Series
}

var searches = sync.Pool{New: func() any { return &search{set: new(slotSet)} }}

// newSearch starts a search that leaves out what has expired or was deleted. A
// goroutine may have only one search open.
func (x *Index) newSearch(buckets BucketSet, span column.Span, matchers []*labels.Matcher) *search {
	s := x.newSearchOfAll(buckets, span, matchers)
	s.exact = true
	if expiry := x.expiry.Load(); expiry != nil {
		s.expired = newExpiredFilter((*expiry)(), span, &s.prober)
	}
	return s
}

// newSearchOfAll is newSearch that goes by presence alone.
func (x *Index) newSearchOfAll(buckets BucketSet, span column.Span, matchers []*labels.Matcher) *search {
	x.removing.RLock()
	s := searches.Get().(*search)
	s.index, s.empty, s.times, s.span = x, span.IsEmpty(), span, windowsOf(span)
	s.buckets, s.terms = buckets, appendTerms(s.terms, matchers)
	return s
}

func (s *search) close() {
	s.index.removing.RUnlock()
	s.prober.close()
	s.expired, s.exact, s.prober = nil, false, prober{}
	clear(s.terms)
	clear(s.found)
	clear(s.sorting)
	clear(s.values)
	clear(s.presence.parts[:cap(s.presence.parts)])
	s.presence.volume = nil
	s.builder.Reset()
	s.index, s.terms, s.slots, s.values, s.found, s.sorting = nil, s.terms[:0], s.slots[:0], s.values[:0], s.found[:0], s.sorting[:0]
	searches.Put(s)
}

// volumes yields the volumes that have samples in the span, in key order, or
// the context's error.
func (s *search) volumes(ctx context.Context) iter.Seq2[volumeView, error] {
	return func(yield func(volumeView, error) bool) {
		if s.empty {
			return
		}
		for i := range s.terms {
			s.terms[i].ctx = ctx
		}
		for salt, b := range s.index.buckets {
			if !s.buckets.Has(salt) {
				continue
			}
			view := b.view.Load()
			for i := range view.volumes {
				if v := &view.volumes[i]; v.overlaps(s.span) && !yield(volumeView{v, b, view}, ctx.Err()) {
					return
				}
			}
		}
	}
}

// match appends the matching slots of a volume to s.slots and returns them.
func (s *search) match(v volumeView) (_ []uint16, err error) {
	lead, series, err := s.plan(v)
	if err != nil || series == 0 {
		return nil, cmp.Or(err, s.stopped())
	}
	start := len(s.slots)
	if lead != nil {
		s.slots = lead.label.appendSlots(s.slots, lead.numbers, v.slots())
	} else if s.slots, err = s.appendPresent(s.slots, v); err != nil {
		return nil, err
	}
	slots := s.slots[start:]
	for i := 0; i < len(s.terms) && len(slots) > 0; i++ {
		if t := &s.terms[i]; t != lead {
			if err := t.bind(v); err != nil {
				return nil, err
			}
			slots = t.filter(slots)
		}
	}
	if err := s.stopped(); err != nil {
		return nil, err
	}
	if lead != nil && len(slots) > 0 {
		if slots, err = s.keepPresent(slots, v); err != nil {
			return nil, err
		}
	}
	if slots, err = s.keepUndeleted(slots, v); err != nil {
		return nil, err
	}
	if len(slots) > 0 && s.expired.affects(v) {
		if slots, err = s.expired.keepLive(slots, v); err != nil {
			return nil, err
		}
	}
	s.slots = s.slots[:start+len(slots)]
	return slots, nil
}

// matchOnly is match that forgets the volumes before.
func (s *search) matchOnly(v volumeView) ([]uint16, error) {
	s.slots = s.slots[:0]
	return s.match(v)
}

// stopped returns an error if the terms may have left values untried.
func (s *search) stopped() error {
	if len(s.terms) == 0 {
		return nil
	}
	return s.terms[0].ctx.Err()
}

// takesAllPresent reports whether presence alone tells which series match.
func (s *search) takesAllPresent(v volumeView) bool {
	ends, _ := s.frayedEnds(v)
	return len(s.terms) == 0 && len(ends) == 0 && !s.expired.affects(v)
}

// countPresent returns an upper bound on how many of a volume's series have
// samples in the span, and fills in s.presence.
func (s *search) countPresent(v volumeView) (count int, err error) {
	p := &s.presence
	if p.volume != v.volume {
		if p.parts, p.all, err = v.presence(s.span, p.parts); err != nil {
			return 0, err
		}
		p.volume = v.volume
	}
	if p.all {
		return v.slots(), nil
	}
	for _, part := range p.parts {
		count += int(part.GetCardinality())
	}
	return min(count, v.slots()), nil
}

// present returns the series of a volume that have samples in the span, or nil
// if all have. The set is good until the next call.
func (s *search) present(v volumeView) (*slotSet, error) {
	if _, err := s.countPresent(v); err != nil || s.presence.all {
		return nil, err
	}
	s.set.setUnion(s.presence.parts, v.slots())
	return s.set, nil
}

// keepPresent drops the series that have no sample in the span.
func (s *search) keepPresent(slots []uint16, v volumeView) ([]uint16, error) {
	present, err := s.present(v)
	if present == nil {
		return slots, err
	}
	return slices.DeleteFunc(slots, func(slot uint16) bool { return !present.has(slot) }), nil
}

// appendPresent adds the series that have samples in the span.
func (s *search) appendPresent(dst []uint16, v volumeView) ([]uint16, error) {
	switch present, err := s.present(v); {
	case err != nil:
		return dst, err
	case present != nil:
		return appendSetBits(dst, present.words(v.slots()), 0), nil
	}
	return v.appendEverySlot(dst)
}

// shortList is up to how many series are cheaper to filter than to avoid.
const shortList = 64

// plan returns the term to start from and at most how many series it yields. No
// term means that it is best to start from all the series present in the span.
func (s *search) plan(v volumeView) (lead *term, series int, err error) {
	for i := range s.terms {
		s.terms[i].label, s.terms[i].listed = nil, false
	}
	series = v.slots()
	consider := func(rank int) error {
		for i := range s.terms {
			if t := &s.terms[i]; t.rank() == rank && series > fewCandidates {
				if err := t.bind(v); err != nil {
					return err
				}
				if n := t.list(series); t.listed && n < series {
					lead, series = t, n
				}
			}
		}
		return nil
	}
	if err := consider(literalTerm); err != nil || lead != nil && series <= shortList {
		return lead, series, err
	}
	// After much churn, few of a volume's series may be left.
	present, err := s.countPresent(v)
	if err != nil {
		return nil, 0, err
	}
	if present < series {
		lead, series = nil, present
	}
	err = consider(patternTerm)
	return lead, series, err
}

// appendEverySlot adds the slots in use, which are those with a metric name.
func (v volumeView) appendEverySlot(dst []uint16) ([]uint16, error) {
	l, err := v.label(metricLabel)
	if err != nil {
		return dst, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for slot, number := range l.valueOf[:min(len(l.valueOf), v.slots())] {
		if number != 0 {
			dst = append(dst, uint16(slot))
		}
	}
	return dst, nil
}
