package native

import "github.com/prometheus/prometheus/model/histogram"

// Sum is a compensated sum of gauge histograms, such as rates.
type Sum struct {
	// FirstSize is the bytes of the first term, which stand for the sum's own.
	FirstSize int

	total, correction *histogram.FloatHistogram
}

// NewSum returns the sum of h alone, and takes h over.
func NewSum(h *histogram.FloatHistogram) *Sum { return &Sum{FirstSize: h.Size(), total: h} }

// Add reports false, and spoils the sum, where Prometheus would annotate the
// result or where the order of the terms would show in it.
func (s *Sum) Add(h *histogram.FloatHistogram) bool {
	if h.ZeroThreshold != s.total.ZeroThreshold {
		return false
	}
	correction, _, boundsDiffered, err := s.total.KahanAdd(h, s.correction)
	s.correction = correction
	return err == nil && !boundsDiffered
}

// Merge is Add for all the terms of another sum.
func (s *Sum) Merge(other *Sum) bool {
	return s.Add(other.total) && (other.correction == nil || s.Add(other.correction))
}

// Finish returns the sum, after which s must not be used.
func (s *Sum) Finish() (*histogram.FloatHistogram, error) {
	if s.correction != nil {
		if _, _, _, err := s.total.Add(s.correction); err != nil {
			return nil, err
		}
	}
	return s.total.Compact(0), nil
}
