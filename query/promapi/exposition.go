package promapi

import (
	"cmp"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
)

// negotiateFormat also settles how names outside the classic set are escaped.
// OpenMetrics is not on offer, since it forbids two families of one name.
func negotiateFormat(accept string) expfmt.Format {
	return expfmt.NegotiateAccept(http.Header{"Accept": {accept}}, expfmt.NewFormat(expfmt.TypeProtoDelim),
		expfmt.NewFormat(expfmt.TypeProtoText), expfmt.NewFormat(expfmt.TypeProtoCompact), expfmt.NewFormat(expfmt.TypeTextPlain))
}

// family is what the samples of one metric family share.
type family struct {
	name string
	kind dto.MetricType
}

func familyOf(s *promql.Sample) family {
	f := family{s.Metric.Get(model.MetricNameLabel), dto.MetricType_UNTYPED}
	if s.H != nil {
		f.kind = dto.MetricType_HISTOGRAM
		if s.H.CounterResetHint == histogram.GaugeType {
			f.kind = dto.MetricType_GAUGE_HISTOGRAM
		}
	}
	return f
}

// expose writes samples in one of Prometheus's exposition formats.
func expose(w io.Writer, format expfmt.Format, samples promql.Vector) error {
	families := map[family][]*promql.Sample{}
	isText := format.FormatType() == expfmt.TypeTextPlain
	for i := range samples {
		// Text has no syntax for exponential buckets.
		if s := &samples[i]; s.H == nil || s.H.UsesCustomBuckets() || !isText {
			f := familyOf(s)
			families[f] = append(families[f], s)
		}
	}
	byName := func(a, b family) int { return cmp.Or(strings.Compare(a.name, b.name), cmp.Compare(a.kind, b.kind)) }
	encoder := expfmt.NewEncoder(w, format)
	for _, f := range slices.SortedFunc(maps.Keys(families), byName) {
		members := families[f]
		slices.SortFunc(members, func(a, b *promql.Sample) int { return labels.Compare(a.Metric, b.Metric) })
		message := &dto.MetricFamily{Name: &f.name, Type: &f.kind, Metric: make([]*dto.Metric, len(members))}
		for i, s := range members {
			message.Metric[i] = exposedMetric(s)
		}
		if err := encoder.Encode(message); err != nil {
			return err
		}
	}
	return nil
}

func exposedMetric(s *promql.Sample) *dto.Metric {
	m := &dto.Metric{TimestampMs: &s.T, Label: make([]*dto.LabelPair, 0, s.Metric.Len())}
	s.Metric.Range(func(l labels.Label) {
		if l.Name != model.MetricNameLabel {
			m.Label = append(m.Label, &dto.LabelPair{Name: &l.Name, Value: &l.Value})
		}
	})
	// An empty instance keeps a scraper that honours labels from adding its own.
	if !s.Metric.Has(model.InstanceLabel) {
		m.Label = append(m.Label, &dto.LabelPair{Name: new(model.InstanceLabel), Value: new("")})
	}
	if s.H == nil {
		m.Untyped = &dto.Untyped{Value: &s.F}
	} else {
		m.Histogram = exposedHistogram(s.H)
	}
	return m
}

// exposedHistogram turns custom buckets into a classic histogram, whose +Inf bucket is implied.
func exposedHistogram(h *histogram.FloatHistogram) *dto.Histogram {
	out := &dto.Histogram{SampleCountFloat: &h.Count, SampleSum: &h.Sum}
	if !h.UsesCustomBuckets() {
		out.Schema, out.ZeroThreshold, out.ZeroCountFloat = &h.Schema, &h.ZeroThreshold, &h.ZeroCount
		out.PositiveSpan, out.PositiveCount = exposedSpans(h.PositiveSpans), h.PositiveBuckets
		out.NegativeSpan, out.NegativeCount = exposedSpans(h.NegativeSpans), h.NegativeBuckets
		return out
	}
	counts := make([]float64, len(h.CustomValues)+1)
	for it := h.PositiveBucketIterator(); it.Next(); {
		counts[it.At().Index] = it.At().Count
	}
	for i := range h.CustomValues {
		out.Bucket = append(out.Bucket, &dto.Bucket{UpperBound: &h.CustomValues[i], CumulativeCountFloat: &counts[i]})
		counts[i+1] += counts[i]
	}
	return out
}

func exposedSpans(spans []histogram.Span) (out []*dto.BucketSpan) {
	for i := range spans {
		out = append(out, &dto.BucketSpan{Offset: &spans[i].Offset, Length: &spans[i].Length})
	}
	return out
}
