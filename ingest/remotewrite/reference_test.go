package remotewrite

import (
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// A plainWriter stores requests with Prometheus's own decoders and no shortcut.
type plainWriter struct {
	appender *tsdb.Appender
	written  counts
	refused  int
}

// writePlainly reports false if Prometheus's decoder refuses message, or if an
// entry has a float and a histogram at one time: protobuf gives those no order.
func writePlainly(t *testing.T, db *tsdb.DB, v *version, message []byte) (w plainWriter, ok bool) {
	w.appender = db.Appender()
	defer w.appender.Close()
	var v1 prompb.WriteRequest
	v2 := new(writev2.Request)
	if v == version1 {
		ok = v1.Unmarshal(message) == nil
		v2 = toV2(v1.Timeseries...)
	} else {
		ok = v2.Unmarshal(message) == nil
	}
	if !ok {
		return w, false
	}
	for _, m := range v1.Metadata {
		kind := metricTypes[typeIndex(uint64(m.Type))].name
		w.count(new(int), w.appender.SetMetadata([]byte(m.MetricFamilyName), []byte(kind), []byte(m.Help), []byte(m.Unit)))
	}
	for _, series := range v2.Timeseries {
		for _, h := range series.Histograms {
			if slices.ContainsFunc(series.Samples, func(s writev2.Sample) bool { return s.Timestamp == h.Timestamp }) {
				return w, false
			}
		}
		w.series(series, v2.Symbols, v == version2)
	}
	require.NoError(t, w.appender.Commit(t.Context()))
	return w, true
}

func (w *plainWriter) count(written *int, err error) bool {
	if err != nil {
		written = &w.refused
	}
	*written++
	return err == nil
}

func (w *plainWriter) series(s writev2.TimeSeries, symbols []string, hasStarts bool) {
	items := len(s.Samples) + len(s.Histograms) + len(s.Exemplars)
	ls, err := plainLabels(s.LabelsRefs, symbols)
	texts := append([]string{""}, symbols[min(1, len(symbols)):]...)
	metadata, metadataErr := s.ToMetadata(texts)
	if err != nil || metadataErr != nil {
		w.refused += max(items, 1)
		return
	}
	ref, err := w.appender.Resolve(tsdb.FingerprintOf(tsdb.DoorImport, fmt.Append(nil, ls)), ls)
	if err != nil {
		w.refused += items
		return
	}
	family := ls[slices.IndexFunc(ls, func(l tsdb.Label) bool { return string(l.Name) == "__name__" && len(l.Value) > 0 })].Value
	if len(s.Histograms) == 0 {
		family = metricTypes[typeIndex(uint64(s.Metadata.Type))].familyOf(family)
	}
	w.count(new(int), w.appender.SetMetadata(family, []byte(metadata.Type), []byte(metadata.Help), []byte(metadata.Unit)))

	for _, sample := range s.Samples {
		if w.count(&w.written.samples, w.appender.Append(ref, sample.Timestamp, column.FloatNumber(sample.Value))) && hasStarts {
			w.appender.AppendStart(ref, sample.Timestamp, sample.StartTimestamp)
		}
	}
	for _, p := range s.Histograms {
		h := tsdb.Histogram{Int: p.ToIntHistogram()}
		if p.IsFloatHistogram() {
			h.Float = p.ToFloatHistogram()
		}
		if w.count(&w.written.histograms, w.appender.AppendHistogram(ref, p.Timestamp, h)) && hasStarts {
			w.appender.AppendStart(ref, p.Timestamp, p.StartTimestamp)
		}
	}
	for _, p := range s.Exemplars {
		e, err := p.ToExemplar(new(labels.ScratchBuilder), symbols)
		if err == nil {
			err = w.appender.AppendExemplar(ref, exemplar.Exemplar{Labels: e.Labels.WithoutEmpty(), Value: e.Value, Ts: e.Ts})
		}
		w.count(&w.written.exemplars, err)
	}
}

func plainLabels(refs []uint32, symbols []string) (ls []tsdb.Label, err error) {
	for pair := range slices.Chunk(refs, 2) {
		if len(pair) == 1 || int(slices.Max(pair)) >= len(symbols) {
			return nil, errors.New("bad reference")
		}
		ls = append(ls, tsdb.Label{Name: []byte(symbols[pair[0]]), Value: []byte(symbols[pair[1]])})
	}
	return ls, nil
}
