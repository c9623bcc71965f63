// Package render prints the result of a PromQL query.
//
// Text from the database stays text: it cannot steer a terminal in a table, nor
// become a formula in a spreadsheet.
package render

import (
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

// Result is the data of an answer of Prometheus's HTTP API.
type Result struct {
	Type   model.ValueType `json:"resultType"`
	Result json.RawMessage `json:"result"`
}

// IsEmpty reports whether the result has no series.
func (r Result) IsEmpty() bool { return string(r.Result) == "[]" }

// Time spells t in RFC 3339.
func Time(t model.Time) string { return t.Time().UTC().Format(time.RFC3339Nano) }

// A grid is a result with a row for each sample: its labels, time and value.
type grid struct {
	labels []model.LabelName
	series model.Matrix
	text   *model.String // the one value of a string result
}

func newGrid(r Result) (g grid, err error) {
	switch r.Type {
	case model.ValMatrix:
		err = json.Unmarshal(r.Result, &g.series)
	case model.ValVector:
		var vector model.Vector
		err = json.Unmarshal(r.Result, &vector)
		for _, s := range vector {
			g.series = append(g.series, streamOf(s))
		}
	case model.ValScalar:
		var s model.Scalar
		err = json.Unmarshal(r.Result, &s)
		g.series = model.Matrix{streamOf(&model.Sample{Timestamp: s.Timestamp, Value: s.Value})}
	case model.ValString:
		g.text = new(model.String)
		err = json.Unmarshal(r.Result, g.text)
	default:
		err = fmt.Errorf("the answer has no result of a known type, but %q", r.Type)
	}
	names := map[model.LabelName]bool{}
	for _, s := range g.series {
		for name := range s.Metric {
			names[name] = true
		}
	}
	if names[model.MetricNameLabel] {
		g.labels = []model.LabelName{model.MetricNameLabel}
		delete(names, model.MetricNameLabel)
	}
	g.labels = append(g.labels, slices.Sorted(maps.Keys(names))...)
	return g, err
}

func streamOf(s *model.Sample) *model.SampleStream {
	if s.Histogram != nil {
		return &model.SampleStream{Metric: s.Metric, Histograms: []model.SampleHistogramPair{{Timestamp: s.Timestamp, Histogram: s.Histogram}}}
	}
	return &model.SampleStream{Metric: s.Metric, Values: []model.SamplePair{{Timestamp: s.Timestamp, Value: s.Value}}}
}

// header names the columns. A label makes way for a column of the same name.
func (g grid) header(escape func(string) string) []string {
	var names []string
	for _, name := range g.labels {
		if name == "time" || name == "value" {
			for name = "label_" + name; slices.Contains(g.labels, name); {
				name = "label_" + name
			}
		}
		names = append(names, escape(string(name)))
	}
	return append(names, "time", "value")
}

// rows yields the header and then each sample. It reuses the slice.
func (g grid) rows(escape func(string) string) iter.Seq[[]string] {
	return func(yield func([]string) bool) {
		row := g.header(escape)
		if !yield(row) || g.text != nil && !yield([]string{Time(g.text.Timestamp), escape(g.text.Value)}) {
			return
		}
		for _, s := range g.series {
			for i, name := range g.labels {
				row[i] = escape(string(s.Metric[name]))
			}
			for t, value := range samples(s) {
				if !yield(append(row[:len(g.labels)], Time(t), value)) {
					return
				}
			}
		}
	}
}

// samples yields a series' floats and histograms in time order.
func samples(s *model.SampleStream) iter.Seq2[model.Time, string] {
	return func(yield func(model.Time, string) bool) {
		floats, histograms := s.Values, s.Histograms
		for more := true; more && len(floats)+len(histograms) > 0; {
			if len(histograms) == 0 || len(floats) > 0 && floats[0].Timestamp < histograms[0].Timestamp {
				more, floats = yield(floats[0].Timestamp, number(floats[0].Value)), floats[1:]
			} else {
				more, histograms = yield(histograms[0].Timestamp, histogramText(histograms[0].Histogram)), histograms[1:]
			}
		}
	}
}

func number[F ~float64](f F) string {
	if plain := strconv.FormatFloat(float64(f), 'f', -1, 64); len(plain) <= 24 {
		return plain
	}
	return strconv.FormatFloat(float64(f), 'e', -1, 64)
}

// histogramText spells h as Prometheus does: {count:3, sum:4, (1,2]:3}.
func histogramText(h *model.SampleHistogram) string {
	var text strings.Builder
	fmt.Fprintf(&text, "{count:%s, sum:%s", number(h.Count), number(h.Sum))
	for _, b := range h.Buckets {
		ends := [4]string{"(]", "[)", "()", "[]"}[b.Boundaries&3]
		fmt.Fprintf(&text, ", %c%s,%s%c:%s", ends[0], number(b.Lower), number(b.Upper), ends[1], number(b.Count))
	}
	return text.String() + "}"
}
