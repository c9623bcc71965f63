package remotewrite

import (
	"fmt"

	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

var errHugeHistogram = ingest.Refuse(tsdb.ReasonInvalidHistogram, "a histogram may take at most %d bytes", tsdb.MaxHistogramBytes)

// histogram appends a Histogram message, or counts its refusal. That of 2.0 only
// adds a field to that of 1.0, so one decoder serves both.
func (w *writer) histogram(e *entry, data []byte) error {
	if len(data) > tsdb.MaxHistogramBytes { // it would take many times that once decoded
		w.refuse(e, errHugeHistogram)
		return nil
	}
	p := &w.histogramScratch
	*p = writev2.Histogram{ // CustomValues must be nil if there are none
		NegativeSpans: p.NegativeSpans[:0], NegativeDeltas: p.NegativeDeltas[:0], NegativeCounts: p.NegativeCounts[:0],
		PositiveSpans: p.PositiveSpans[:0], PositiveDeltas: p.PositiveDeltas[:0], PositiveCounts: p.PositiveCounts[:0],
	}
	if err := p.Unmarshal(data); err != nil {
		return fmt.Errorf("histogram: %w", err)
	}
	if !w.admit(e, p.Timestamp, &w.written.histograms) {
		return nil
	}
	h := tsdb.Histogram{Int: p.ToIntHistogram()}
	if h.Int == nil {
		h.Float = p.ToFloatHistogram()
	}
	if err := w.appender.AppendHistogram(e.ref, p.Timestamp, h); err != nil {
		w.refuse(e, err)
		return nil
	}
	w.written.histograms++
	w.appended(e, p.Timestamp, p.StartTimestamp)
	return nil
}
