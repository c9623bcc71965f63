package native

import (
	"iter"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
)

type count interface{ int64 | float64 }

// side is the positive or the negative buckets of a histogram.
type side[C count] struct {
	spans  *[]histogram.Span
	counts *[]C
	deltas bool // each count is given as its difference from the one before
}

func intSides(s Sample) [2]side[int64] {
	h := s.Int
	return [2]side[int64]{{&h.PositiveSpans, &h.PositiveBuckets, true}, {&h.NegativeSpans, &h.NegativeBuckets, true}}
}

func floatSides(s Sample) [2]side[float64] {
	h := s.Float
	return [2]side[float64]{{&h.PositiveSpans, &h.PositiveBuckets, false}, {&h.NegativeSpans, &h.NegativeBuckets, false}}
}

func (s side[C]) hasLayoutOf(other side[C]) bool { return slices.Equal(*s.spans, *other.spans) }

// next returns the count of a bucket, from that of the one before.
func (s side[C]) next(previous, stored C) C {
	if s.deltas {
		return previous + stored
	}
	return stored
}

// buckets yields the index and count of each bucket, in order.
func (s side[C]) buckets() iter.Seq2[int32, C] {
	return func(yield func(int32, C) bool) {
		index, n, stored := int32(0), C(0), *s.counts
		for _, span := range *s.spans {
			index += span.Offset
			for range span.Length {
				if n = s.next(n, stored[0]); !yield(index, n) {
					return
				}
				index, stored = index+1, stored[1:]
			}
		}
	}
}

func (s side[C]) appendIndexes(dst []int32) []int32 {
	for index := range s.buckets() {
		dst = append(dst, index)
	}
	return dst
}

// countsAt returns what s.counts would be with buckets of these ascending indexes.
func (s side[C]) countsAt(indexes []int32) []C {
	counts, i := make([]C, len(indexes)), 0
	for index, n := range s.buckets() {
		for i < len(indexes) && indexes[i] < index {
			i++
		}
		if i < len(indexes) && indexes[i] == index {
			counts[i] = n
		}
	}
	for i := len(counts) - 1; s.deltas && i > 0; i-- {
		counts[i] -= counts[i-1]
	}
	return counts
}

// fellFrom reports whether some bucket holds less than it did before.
func (s side[C]) fellFrom(before side[C]) bool {
	counts := *s.counts
	if !s.hasLayoutOf(before) {
		counts = s.countsAt(before.appendIndexes(make([]int32, 0, len(*before.counts))))
	}
	var is, was C
	for i, stored := range *before.counts {
		if is, was = s.next(is, counts[i]), s.next(was, stored); is < was {
			return true
		}
	}
	return false
}

func anyFell[C count](now, before [2]side[C]) bool {
	return now[0].fellFrom(before[0]) || now[1].fellFrom(before[1])
}

// shareLayout gives histograms of one type and schema every bucket that any of
// them has.
func shareLayout(samples []Sample) {
	if len(samples) < 2 {
		return
	}
	for sign := range 2 {
		if samples[0].Int != nil {
			shareSide(samples, func(s Sample) side[int64] { return intSides(s)[sign] })
		} else {
			shareSide(samples, func(s Sample) side[float64] { return floatSides(s)[sign] })
		}
	}
}

func shareSide[C count](samples []Sample, sideOf func(Sample) side[C]) {
	var indexes []int32
	before := sideOf(samples[0])
	for _, s := range samples[1:] {
		if now := sideOf(s); !now.hasLayoutOf(before) {
			indexes, before = before.appendIndexes(indexes), now
		}
	}
	if before == sideOf(samples[0]) {
		return
	}
	indexes = before.appendIndexes(indexes)
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	spans := spansOf(indexes)
	for _, sample := range samples {
		s := sideOf(sample)
		if len(*s.counts) < len(indexes) {
			*s.counts = s.countsAt(indexes)
		}
		*s.spans = spans
	}
}

func spansOf(indexes []int32) (spans []histogram.Span) {
	var next int32
	for i, index := range indexes {
		if i == 0 || index > next {
			spans = append(spans, histogram.Span{Offset: index - next})
		}
		spans[len(spans)-1].Length++
		next = index + 1
	}
	return slices.Clip(spans)
}
