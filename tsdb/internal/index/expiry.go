package index

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/retention"
)

// Cutoff is the time of the oldest sample that some series keep.
type Cutoff struct {
	Selector retention.Selector
	KeepFrom int64
}

// Expiry says which samples have expired at one moment. Under a nil one, none have.
type Expiry struct {
	// Cutoffs are tried in order. The last selects every series.
	Cutoffs []Cutoff
}

func (e *Expiry) cutoffs() []Cutoff {
	if e == nil {
		return []Cutoff{{KeepFrom: math.MinInt64}}
	}
	return e.Cutoffs
}

func byKeepFrom(a, b Cutoff) int { return cmp.Compare(a.KeepFrom, b.KeepFrom) }

// Earliest returns the time before which every sample has expired.
func (e *Expiry) Earliest() int64 { return slices.MinFunc(e.cutoffs(), byKeepFrom).KeepFrom }

// Latest returns the time from which no sample has expired.
func (e *Expiry) Latest() int64 { return slices.MaxFunc(e.cutoffs(), byKeepFrom).KeepFrom }

// KeepFrom returns the cut-off of one series.
func (e *Expiry) KeepFrom(series labels.Labels) int64 {
	for _, c := range e.cutoffs() {
		if c.Selector.Matches(series) {
			return c.KeepFrom
		}
	}
	return math.MinInt64
}

// SetExpiry makes each search ask now what has expired, and leave that out.
func (x *Index) SetExpiry(now func() *Expiry) { x.expiry.Store(&now) }

// divide calls visit with each cut-off and those of the slots that it governs.
func (e *Expiry) divide(v volumeView, slots []uint16, visit func(keepFrom int64, slots []uint16) error) error {
	rest := slices.Clone(slots)
	var taken slotSet
	for _, c := range e.Cutoffs {
		governed := slices.Clone(rest)
		terms := appendTerms(nil, c.Selector)
		for i := 0; i < len(terms) && len(governed) > 0; i++ {
			if err := terms[i].bind(v); err != nil {
				return err
			}
			governed = terms[i].filter(governed)
		}
		if len(governed) == 0 {
			continue
		}
		for _, slot := range governed {
			taken.add(slot)
		}
		rest = slices.DeleteFunc(rest, taken.has)
		if err := visit(c.KeepFrom, governed); err != nil {
			return err
		}
	}
	return nil
}

// expiredFilter takes out of a search the series that it found only for samples
// that have expired.
type expiredFilter struct {
	*Expiry
	*prober
	span column.Span
	last Window // the latest that holds anything expired
}

func newExpiredFilter(e *Expiry, span column.Span, p *prober) *expiredFilter {
	last := nearestWindow(e.Latest())
	if last < nearestWindow(span.From) {
		return nil
	}
	return &expiredFilter{e, p, span, last}
}

func (f *expiredFilter) affects(v volumeView) bool { return f != nil && v.hull.first <= f.last }

func (f *expiredFilter) keepLive(slots []uint16, v volumeView) ([]uint16, error) {
	var expired slotSet
	err := f.divide(v, slots, func(keepFrom int64, governed []uint16) error {
		return f.addExpired(&expired, v, keepFrom, governed)
	})
	return slices.DeleteFunc(slots, expired.has), err
}

func (f *expiredFilter) addExpired(expired *slotSet, v volumeView, keepFrom int64, slots []uint16) error {
	windows, edge := windowsOf(f.span), nearestWindow(keepFrom)
	if edge < max(windows.first, v.hull.first) {
		return nil
	}
	var inEdge, afterEdge slotSet
	if keepFrom <= f.span.To {
		if err := v.setPresent(&inEdge, windowSpan{edge, edge}); err != nil {
			return err
		}
		if err := v.setPresent(&afterEdge, windowSpan{edge + 1, windows.last}); err != nil {
			return err
		}
	}
	for _, slot := range slots {
		live := afterEdge.has(slot)
		if !live && inEdge.has(slot) {
			var err error
			if live, err = f.hasSample(v, slot, column.Span{From: keepFrom, To: edge.Span().To}); err != nil {
				return err
			}
		}
		if !live {
			expired.add(slot)
		}
	}
	return nil
}

// setPresent makes an empty set hold the series that have samples in span.
func (v volumeView) setPresent(set *slotSet, span windowSpan) error {
	if span.first > span.last {
		return nil
	}
	parts, all, err := v.presence(span, nil)
	if all {
		for i := range set {
			set[i] = math.MaxUint64
		}
	} else {
		set.setUnion(parts, v.slots())
	}
	return err
}

// Expired tells the series that may have expired samples by their keys alone.
type Expired map[rangeKey][]expiredGroup

// expiredGroup is the series of a volume that share a cut-off.
type expiredGroup struct {
	slots    *roaring.Bitmap
	keepFrom int64
}

// FindExpired applies an Expiry to the series that some buckets have now.
func (x *Index) FindExpired(ctx context.Context, buckets BucketSet, e *Expiry) (Expired, error) {
	expired := Expired{}
	s := x.newSearchOfAll(buckets, column.Span{From: math.MinInt64, To: e.Latest()}, nil)
	defer s.close()
	for v, err := range s.volumes(ctx) {
		if err != nil {
			return nil, err
		}
		slots, err := s.matchOnly(v)
		if err != nil {
			return nil, err
		}
		err = e.divide(v, slots, func(keepFrom int64, governed []uint16) error {
			if nearestWindow(keepFrom) >= v.hull.first {
				group := expiredGroup{roaring.New(), keepFrom}
				for _, slot := range governed {
					group.slots.Add(uint32(slot))
				}
				expired[v.key()] = append(expired[v.key()], group)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return expired, nil
}

// KeepFrom returns the time of the oldest sample that a series keeps.
func (e Expired) KeepFrom(key Key) int64 {
	for _, group := range e[volumeKeyOf(key)] {
		if group.slots.Contains(uint32(key.ID % volumeSize)) {
			return group.keepFrom
		}
	}
	return math.MinInt64
}

// Removals returns, for each volume, the removal of what has expired.
func (e Expired) Removals() (removals []*Removal) {
	for volume, groups := range e {
		r := &Removal{volume: volume}
		for _, group := range groups {
			r.cuts = append(r.cuts, cut{column.Span{From: math.MinInt64, To: group.keepFrom - 1}, group.slots})
		}
		removals = append(removals, r)
	}
	return removals
}
