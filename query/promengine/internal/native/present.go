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
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// Sample is the histogram of one sample. It is zero for a float.
type Sample tsdb.Histogram

// Type returns what an iterator calls the sample.
func (s Sample) Type() chunkenc.ValueType {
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
	samples := make([]Sample, run.Len())
	var previous Sample
	chunkStart := 0
	for i := range samples {
		var s Sample
		switch {
		case run.Kind(i) == column.Empty:
			s, stored = Sample(stored[0]), stored[1:]
		case value.IsStaleNaN(run.Values[i]):
			s = previous.staleMarker(run.Values[i])
		}
		continues := s.continues(previous)
		if !continues {
			shareLayout(samples[chunkStart:i])
			chunkStart = i
		}
		s.deriveHint(continues)
		samples[i], previous = s, s
	}
	shareLayout(samples[chunkStart:])
	return samples
}

// staleMarker returns the marker that ends a series, in the type of its last sample.
func (s Sample) staleMarker(staleNaN float64) (marker Sample) {
	if s.Int != nil {
		marker.Int = &histogram.Histogram{Sum: staleNaN}
	}
	if s.Float != nil {
		marker.Float = &histogram.FloatHistogram{Sum: staleNaN}
	}
	return marker
}

// header is all of a histogram but its buckets.
type header struct {
	hint                                 *histogram.CounterResetHint
	schema                               int32
	zeroThreshold, zeroCount, count, sum float64
	bounds                               []float64
}

func (s Sample) header() header {
	if h := s.Int; h != nil {
		return header{&h.CounterResetHint, h.Schema, h.ZeroThreshold, float64(h.ZeroCount), float64(h.Count), h.Sum, h.CustomValues}
	}
	h := s.Float
	return header{&h.CounterResetHint, h.Schema, h.ZeroThreshold, h.ZeroCount, h.Count, h.Sum, h.CustomValues}
}

func (h header) isGauge() bool { return *h.hint == histogram.GaugeType }

// continues reports whether a chunk that ends in previous would take s.
func (s Sample) continues(previous Sample) bool {
	if s.Type() == chunkenc.ValFloat || s.Type() != previous.Type() {
		return false
	}
	switch h, before := s.header(), previous.header(); {
	case value.IsStaleNaN(h.sum), value.IsStaleNaN(before.sum),
		h.isGauge() != before.isGauge(), *h.hint == histogram.CounterReset,
		h.schema != before.schema, h.zeroThreshold != before.zeroThreshold,
		!histogram.CustomBucketBoundsMatch(h.bounds, before.bounds):
		return false
	case h.isGauge():
		return true
	case h.count < before.count, h.zeroCount < before.zeroCount:
		return false
	case s.Int != nil:
		return !anyFell(intSides(s), intSides(previous))
	}
	return !anyFell(floatSides(s), floatSides(previous))
}

// deriveHint leaves even a certain reset "unknown", as chunks do, so that PromQL
// works it out by its own, slightly different, rules.
func (s Sample) deriveHint(continues bool) {
	if s.Type() == chunkenc.ValFloat {
		return
	}
	switch h := s.header(); {
	case h.isGauge():
	case continues:
		*h.hint = histogram.NotCounterReset
	default:
		*h.hint = histogram.UnknownCounterReset
	}
}
