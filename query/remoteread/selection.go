package remoteread

import (
	"cmp"
	"context"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
)

const (
	// maxStretch is the most time, in ms, that is read from a series at once.
	maxStretch = 7 * 24 * 3600 * 1000
	// batchSize is how many samples have their histograms decoded at once.
	batchSize = 2048
)

// selection is what one query reads.
type selection struct {
	db        *tsdb.DB
	span      column.Span
	series    []tsdb.Series // in order of labels
	stretches []column.Span // ascending; they hold all the samples in span
	samples   tsdb.Samples
}

func newSelection(ctx context.Context, db *tsdb.DB, q query) (*selection, error) {
	s := &selection{db: db, span: q.span.Intersect(column.Span{From: tsdb.MinTime, To: tsdb.MaxTime})}
	var err error
	if s.series, err = promkit.Select(ctx, db, s.span, q.matchers); err != nil || len(s.series) == 0 {
		return s, err
	}
	promkit.SortByLabels(s.series)
	if s.stretches = []column.Span{s.span}; s.span.To-s.span.From >= maxStretch { // clients ask for all time
		s.stretches, err = db.Stretches(ctx, s.span, maxStretch, q.matchers)
	}
	return s, err
}

// sink receives series one after another, and the samples of each in time order.
type sink interface {
	begin(labels.Labels)
	addFloats(times []int64, values []float64) error
	addHistogram(t int64, h tsdb.Histogram) error
	// end drops a series that got no sample.
	end() error
}

func (s *selection) readInto(ctx context.Context, dst sink) error {
	return promkit.ReadEach(ctx, s.db, s.span, s.series, tsdb.ReadSamples|tsdb.ReadHistograms, s.stretches, func(reader *tsdb.Reader, series *tsdb.Series) error {
		dst.begin(series.Labels)
		for _, stretch := range s.stretches {
			reader.SetSpan(stretch)
			err := cmp.Or(ctx.Err(), reader.Read(series, &s.samples))
			s.samples.ToFloats()
			for at := 0; at < s.samples.Len() && err == nil; at += batchSize {
				err = addBatch(dst, reader, series, tsdb.Samples{Run: s.samples.Slice(at, min(at+batchSize, s.samples.Len()))})
			}
			if err != nil {
				return err
			}
		}
		return dst.end()
	})
}

func addBatch(dst sink, reader *tsdb.Reader, series *tsdb.Series, batch tsdb.Samples) error {
	if len(batch.Kinds) == 0 {
		return dst.addFloats(batch.Times, batch.Values)
	}
	histograms, err := reader.Histograms(series, &batch)
	for i := 0; i < batch.Len() && err == nil; i++ {
		if batch.Kinds[i] == column.Empty {
			err, histograms = dst.addHistogram(batch.Times[i], withoutResetHint(histograms[0])), histograms[1:]
		} else {
			err = dst.addFloats(batch.Times[i:i+1], batch.Values[i:i+1])
		}
	}
	return err
}

// withoutResetHint leaves it to the reader to find counter resets. A sender's
// hint speaks of the sample that it sent before, which need not be the one before here.
func withoutResetHint(h tsdb.Histogram) tsdb.Histogram {
	var hint *histogram.CounterResetHint
	if h.Int != nil {
		hint = &h.Int.CounterResetHint
	} else {
		hint = &h.Float.CounterResetHint
	}
	if *hint != histogram.GaugeType {
		*hint = histogram.UnknownCounterReset
	}
	return h
}
