package native

import (
	"iter"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
)

// side is the positive or the negative buckets of a histogram.
type side struct {
	spans  *[]histogram.Span
	counts *[]float64
}

func positive(h *histogram.FloatHistogram) side { return side{&h.PositiveSpans, &h.PositiveBuckets} }
func negative(h *histogram.FloatHistogram) side { return side{&h.NegativeSpans, &h.NegativeBuckets} }

func (s side) hasLayoutOf(other side) bool { return slices.Equal(*s.spans, *other.spans) }

// buckets yields the index and count of each bucket, in order.
func (s side) buckets() iter.Seq2[int32, float64] {
	return func(yield func(int32, float64) bool) {
		index, counts := int32(0), *s.counts
		for _, span := range *s.spans {
			index += span.Offset
			for range span.Length {
				if !yield(index, counts[0]) {
					return
				}
				index, counts = index+1, counts[1:]
			}
		}
	}
}

func (s side) appendIndexes(dst []int32) []int32 {
	for index := range s.buckets() {
		dst = append(dst, index)
	}
	return dst
}

// countsAt returns the counts of the buckets with some ascending indexes.
func (s side) countsAt(indexes []int32) []float64 {
	counts, i := make([]float64, len(indexes)), 0
	for index, count := range s.buckets() {
		for i < len(indexes) && indexes[i] < index {
			i++
		}
		if i < len(indexes) && indexes[i] == index {
			counts[i] = count
		}
	}
	return counts
}

// fellFrom reports whether some bucket holds less than it did before.
func (s side) fellFrom(before side) bool {
	counts := *s.counts
	if !s.hasLayoutOf(before) {
		counts = s.countsAt(before.appendIndexes(make([]int32, 0, len(*before.counts))))
	}
	for i, count := range *before.counts {
		if counts[i] < count {
			return true
		}
	}
	return false
}

// shareLayout gives histograms of one schema every bucket that any of them has.
func shareLayout(samples []Sample) {
	if len(samples) > 1 {
		shareSide(samples, positive)
		shareSide(samples, negative)
	}
}

func shareSide(samples []Sample, sideOf func(*histogram.FloatHistogram) side) {
	var indexes []int32
	for i, s := range samples[1:] {
		if now, before := sideOf(s.Float), sideOf(samples[i].Float); !now.hasLayoutOf(before) {
			if indexes == nil {
				indexes = before.appendIndexes(nil)
			}
			indexes = now.appendIndexes(indexes)
		}
	}
	if len(indexes) == 0 {
		return
	}
	slices.Sort(indexes)
	indexes = slices.Compact(indexes)
	spans := spansOf(indexes)
	for _, sample := range samples {
		s := sideOf(sample.Float)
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
