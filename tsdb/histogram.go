package tsdb

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"

	"github.com/halitedb/halite/colstore/column"
)

// MaxHistogramBytes bounds one stored histogram: over 100,000 buckets.
const MaxHistogramBytes = 1 << 20

// Histogram is a native histogram. Exactly one of the two is set.
//
// In the sample family a histogram is a cell of kind column.Empty, and its body
// is in a family of its own. So one column decides which write was the last.
type Histogram struct {
	Int   *histogram.Histogram
	Float *histogram.FloatHistogram
}

func (h Histogram) isStale() bool {
	return h.Int != nil && value.IsStaleNaN(h.Int.Sum) || h.Float != nil && value.IsStaleNaN(h.Float.Sum)
}

// validated returns h, or a copy at the finest resolution that PromQL knows.
func (h Histogram) validated() (Histogram, error) {
	isTooFine := func(schema int32) bool {
		return schema > histogram.ExponentialSchemaMax && histogram.IsExponentialSchemaReserved(schema)
	}
	var hint histogram.CounterResetHint
	var err error
	if h.Float != nil {
		if isTooFine(h.Float.Schema) {
			h.Float = h.Float.Copy()
			err = h.Float.ReduceResolution(histogram.ExponentialSchemaMax)
		}
		hint, err = h.Float.CounterResetHint, cmp.Or(err, h.Float.Validate())
	} else {
		if isTooFine(h.Int.Schema) {
			h.Int = h.Int.Copy()
			err = h.Int.ReduceResolution(histogram.ExponentialSchemaMax)
		}
		hint, err = h.Int.CounterResetHint, cmp.Or(err, h.Int.Validate())
	}
	if hint > histogram.GaugeType {
		err = fmt.Errorf("unknown counter-reset hint %d", hint)
	}
	return h, err
}

// AppendHistogram adds a native histogram, as Append adds a number. One whose sum
// is the stale marker is stored as that marker. It neither changes nor keeps h.
func (a *Appender) AppendHistogram(ref Ref, t int64, h Histogram) error {
	if h.isStale() {
		return a.Append(ref, t, staleMarker)
	}
	h, err := h.validated()
	if err != nil {
		return refuse(ReasonInvalidHistogram, "invalid native histogram: %v", err)
	}
	bodies := appendHistogram(a.attached.values, h)
	if size := len(bodies) - len(a.attached.values); size > MaxHistogramBytes {
		return refuse(ReasonInvalidHistogram, "the native histogram takes %d bytes, and the limit is %d", size, MaxHistogramBytes)
	}
	if err := a.Append(ref, t, column.Number{Kind: column.Empty}); err != nil {
		return err
	}
	a.attach(a.db.histograms, bodies)
	return nil
}

// Histograms returns the histogram of each sample of kind column.Empty, in order
// and as it was written. samples is what Read gave for s; any whose histogram has
// been deleted since is removed from it. The histograms are the caller's, but may
// share their spans and custom bounds with each other.
func (r *Reader) Histograms(s *Series, samples *Samples) ([]Histogram, error) {
	times := appendHistogramTimes(nil, samples.Run)
	if len(times) == 0 {
		return nil, nil
	}
	histograms, err := r.histogramsAt(s, samples, times)
	if r.fetcher.hasLeft(s, err) {
		return r.histogramsAt(s, samples, times)
	}
	return histograms, err
}

func appendHistogramTimes(dst []int64, samples column.Run) []int64 {
	for i, kind := range samples.Kinds {
		if kind == column.Empty {
			dst = append(dst, samples.Times[i])
		}
	}
	return dst
}

func (r *Reader) histogramsAt(s *Series, samples *Samples, times []int64) ([]Histogram, error) {
	scanner, _, err := r.scan(ReadHistograms, s, times)
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	var decoder histogramDecoder
	var deleted []int
	histograms, more := make([]Histogram, 0, len(times)), scanner.Next()
	for i, t := range samples.Times {
		if samples.Kinds[i] != column.Empty {
			continue
		}
		// A body that a later float replaced is passed over.
		for more && scanner.Cell().Timestamp < t {
			more = scanner.Next()
		}
		if !more || scanner.Cell().Timestamp != t {
			deleted = append(deleted, i)
			continue
		}
		h, err := decoder.decode(scanner.Cell().Value)
		if err != nil {
			return nil, fmt.Errorf("the histogram of %s at %d: %w", s.Labels, t, err)
		}
		histograms = append(histograms, h)
	}
	if err := scanner.Err(); err != nil {
		return nil, err
	}
	for _, i := range slices.Backward(deleted) {
		samples.Remove(i, i+1)
	}
	return histograms, nil
}
