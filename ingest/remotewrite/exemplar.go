package remotewrite

import (
	"math"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// The fields of an Exemplar, after its labels.
const (
	exemplarValue = 2<<3 | fixed64
	exemplarTime  = 3<<3 | varint
)

var errHugeExemplar = ingest.Refuse(tsdb.ReasonInvalidExemplar, "an exemplar's labels take more than %d bytes", tsdb.MaxExemplarLabelBytes)

// exemplar appends an Exemplar message, or counts its refusal.
func (w *writer) exemplar(e *entry, data []byte) error {
	x := exemplar.Exemplar{HasTs: true}
	m := message{rest: data}
	for m.next() {
		switch m.tag {
		case exemplarValue:
			x.Value = math.Float64frombits(m.number)
		case exemplarTime:
			x.Ts = int64(m.number)
		default:
			m.skip(exemplarValue, exemplarTime)
		}
	}
	if m.err != nil || !w.admit(e, x.Ts, &w.written.exemplars) {
		return m.err
	}
	refusal, err := w.readLabels(data)
	if err != nil {
		return err
	}
	if refusal == nil {
		x.Labels, refusal = exemplarLabels(w.labels)
	}
	if refusal == nil {
		refusal = w.appender.AppendExemplar(e.ref, x)
	}
	if refusal != nil {
		w.refuse(e, refusal)
		return nil
	}
	w.written.exemplars++
	return nil
}

// exemplarLabels sorts labels and drops the empty ones, as for a series. It stops
// at the limit, since a builder panics on a huge string.
func exemplarLabels(ls []tsdb.Label) (labels.Labels, error) {
	var b labels.ScratchBuilder
	size := 0
	for _, l := range ls {
		if len(l.Value) == 0 {
			continue
		}
		if size += len(l.Name) + len(l.Value); size > tsdb.MaxExemplarLabelBytes {
			return labels.EmptyLabels(), errHugeExemplar
		}
		b.Add(string(l.Name), string(l.Value))
	}
	b.Sort()
	return b.Labels(), nil
}
