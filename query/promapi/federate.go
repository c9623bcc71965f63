package promapi

import (
	"bufio"
	"cmp"
	"context"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/promql"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/query/promengine"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// federate answers with the latest sample of each series, as a page to scrape.
func (a *API) federate(rc *fasthttp.RequestCtx) {
	form := promkit.ReadForm(rc)
	ctx, cancel := httpkit.ContextWithTimeout(rc, a.timeout)
	defer cancel()
	err := a.gate.Run(ctx, rc, a.timeout, func(ctx context.Context) error { return a.sendLatest(ctx, rc, form.Within(ctx)) })
	if err != nil {
		promkit.FailInText(rc, a.logger, promkit.Internal(err))
	}
}

func (a *API) sendLatest(ctx context.Context, rc *fasthttp.RequestCtx, f *promkit.Form) error {
	selectors, err := f.Selectors()
	if f.Refuse(err); f.Err() != nil {
		return f.Err()
	}
	samples, err := a.latestSamples(ctx, selectors)
	if err != nil {
		return err
	}
	format, size := negotiateFormat(string(rc.Request.Header.Peek(fasthttp.HeaderAccept))), valueSize(samples)
	admission.Respond(rc, string(format), size, func(w *bufio.Writer) error { return expose(w, format, samples) })
	return nil
}

// exposedBytes is the memory that exposing series takes: a sample for each, and
// the messages of one metric at a time.
func exposedBytes(series []tsdb.Series) int {
	const sampleBytes, metricBytes, labelBytes = 100, 200, 120
	largest, byMetric := 0, map[uint32]int{}
	for i := range series {
		s := &series[i]
		byMetric[s.Metric] += metricBytes + labelBytes*s.Labels.Len()
		largest = max(largest, byMetric[s.Metric])
	}
	return largest + sampleBytes*len(series)
}

// latestSamples leaves out the series that have ended or fallen silent.
func (a *API) latestSamples(ctx context.Context, selectors [][]*labels.Matcher) (latest promql.Vector, _ error) {
	now := a.now()
	span := column.Span{From: now.Add(-promengine.DefaultLookback).UnixMilli(), To: now.UnixMilli()}
	series, err := promkit.Select(ctx, a.db, span, selectors...)
	memory := allowance.Of(ctx)
	if err := cmp.Or(err, memory.Spend(exposedBytes(series))); err != nil {
		return nil, err
	}
	var samples tsdb.Samples
	err = promkit.ReadEach(ctx, a.db, span, series, tsdb.ReadSamples|tsdb.ReadHistograms, nil, func(reader *tsdb.Reader, s *tsdb.Series) error {
		if err := reader.Read(s, &samples); err != nil || samples.Len() == 0 {
			return err
		}
		last := tsdb.Samples{Run: samples.Slice(samples.Len()-1, samples.Len())}
		histograms, err := reader.Histograms(s, &last)
		if err != nil || last.Len() == 0 {
			return err
		}
		sample := promql.Sample{Metric: s.Labels, T: last.Times[0]}
		switch {
		case len(histograms) == 0:
			sample.F = last.At(0).Float()
		case histograms[0].Int != nil:
			sample.H = histograms[0].Int.ToFloat(nil)
		default:
			sample.H = histograms[0].Float
		}
		if !value.IsStaleNaN(sample.F) {
			latest = append(latest, sample)
		}
		if sample.H != nil {
			return memory.Spend(sample.H.Size())
		}
		return nil
	})
	return latest, err
}
