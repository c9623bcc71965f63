// Package native gives stored native histograms the form in which Prometheus's
// own chunks return them, and sums them.
//
// Invariants:
//   - A reset hint follows from the sample that is stored just before, whatever
//     the order of writes or the files they are in. "Not a reset" is never taken
//     from the sender, who did not know what would be written or deleted later.
//   - Neighbours that one chunk could hold have the same buckets, empty ones
//     included, because PromQL compares histograms by layout as well.
package native

import (
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// Sample is the histogram of one sample. It is zero for a float.
type Sample struct {
	Int   *histogram.Histogram      // if it was written so; keeps its own layout
	Float *histogram.FloatHistogram // in either case
}

// Type returns what an iterator calls the sample.
func (s *Sample) Type() chunkenc.ValueType {
	switch {
	case s.Int != nil:
		return chunkenc.ValHistogram
	case s.Float != nil:
		return chunkenc.ValFloatHistogram
	}
	return chunkenc.ValFloat
}

// Present returns a Sample for each cell of a run. It takes over stored, which
// holds a histogram for each Empty cell.
func Present(run *column.Run, stored []tsdb.Histogram) []Sample {
	samples, convert := make([]Sample, run.Len()), newConverter(stored)
	var previous Sample
	chunkStart := 0
	for i := range samples {
		s := &samples[i]
		switch {
		case run.Kind(i) == column.Empty:
			*s, stored = convert.sample(stored[0]), stored[1:]
		case value.IsStaleNaN(run.Values[i]):
			*s = previous.staleMarker(run.Values[i])
		}
		continues := s.continues(previous)
		if !continues {
			shareLayout(samples[chunkStart:i])
			chunkStart = i
		}
		s.deriveHint(continues)
		previous = *s
	}
	shareLayout(samples[chunkStart:])
	return samples
}

// staleMarker returns the marker that ends a series, in the type of its last sample.
func (s *Sample) staleMarker(staleNaN float64) (marker Sample) {
	if s.Int != nil {
		marker.Int = &histogram.Histogram{Sum: staleNaN}
	}
	if s.Float != nil {
		marker.Float = &histogram.FloatHistogram{Sum: staleNaN}
	}
	return marker
}

// continues reports whether a chunk that ends in previous would take s.
func (s *Sample) continues(previous Sample) bool {
	h, before := s.Float, previous.Float
	switch {
	case h == nil, s.Type() != previous.Type(),
		value.IsStaleNaN(h.Sum), value.IsStaleNaN(before.Sum),
		isGauge(h) != isGauge(before), h.CounterResetHint == histogram.CounterReset,
		h.Schema != before.Schema, h.ZeroThreshold != before.ZeroThreshold,
		!histogram.CustomBucketBoundsMatch(h.CustomValues, before.CustomValues):
		return false
	case isGauge(h):
		return true
	}
	return !(h.Count < before.Count || h.ZeroCount < before.ZeroCount ||
		positive(h).fellFrom(positive(before)) || negative(h).fellFrom(negative(before)))
}

func isGauge(h *histogram.FloatHistogram) bool { return h.CounterResetHint == histogram.GaugeType }

// deriveHint leaves even a certain reset "unknown", as chunks do, so that PromQL
// works it out by its own, slightly different, rules.
func (s *Sample) deriveHint(continues bool) {
	if s.Float == nil || isGauge(s.Float) {
		return
	}
	s.Float.CounterResetHint = histogram.UnknownCounterReset
	if continues {
		s.Float.CounterResetHint = histogram.NotCounterReset
	}
	if s.Int != nil {
		s.Int.CounterResetHint = s.Float.CounterResetHint
	}
}

// converter makes float histograms of integer ones, in two allocations for all.
type converter struct {
	histograms []histogram.FloatHistogram
	counts     []float64
}

func newConverter(stored []tsdb.Histogram) converter {
	var histograms, counts int
	for _, h := range stored {
		if h.Int != nil {
			histograms++
			counts += len(h.Int.PositiveBuckets) + len(h.Int.NegativeBuckets)
		}
	}
	return converter{make([]histogram.FloatHistogram, histograms), make([]float64, counts)}
}

func (c *converter) sample(stored tsdb.Histogram) Sample {
	h := stored.Int
	if h == nil {
		return Sample{Float: stored.Float}
	}
	float := &cut(&c.histograms, 1)[0]
	float.PositiveSpans, float.PositiveBuckets = h.PositiveSpans, cut(&c.counts, len(h.PositiveBuckets))
	float.NegativeSpans, float.NegativeBuckets = h.NegativeSpans, cut(&c.counts, len(h.NegativeBuckets))
	return Sample{Int: h, Float: h.ToFloat(float)}
}

func cut[T any](free *[]T, n int) []T {
	taken := slices.Clip((*free)[:n])
	*free = (*free)[n:]
	return taken
}
