package remotewrite

import (
	"errors"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// maxSamples bounds the samples, histograms and exemplars of one request, and so
// the size of its commit. Only those with no timestamp are small enough to reach it.
const maxSamples = ingest.MaxBodySize / 8

var errTooMany = ingest.Refuse(ingest.ReasonTooLarge, "a request may have at most %d samples", maxSamples)

// A writer appends the entries that a decoder finds in one request, in terms
// that do not depend on the protocol's version, and keeps account of them. Its
// methods return an error only for a message that is not well formed, or errNoRoom.
type writer struct {
	version  *version
	appender *tsdb.Appender
	room     int   // for the appender's Size
	poll     *poll // nil without HA
	// appendLabels decodes the labels of a TimeSeries or an Exemplar.
	appendLabels func(dst []tsdb.Label, fields []byte) ([]tsdb.Label, error)

	account

	labels           []tsdb.Label // scratch
	histogramScratch writev2.Histogram
}

// An account is what became of a request's data.
type account struct {
	written    counts
	duplicates int // those of written that were dropped, since another HA replica gives them
	tally      ingest.Tally
}

type counts struct{ samples, histograms, exemplars int }

func (c counts) total() int { return c.samples + c.histograms + c.exemplars }

// resolve gives an entry whose key missed a ref or a refusal.
func (w *writer) resolve(e *entry, key tsdb.Fingerprint) (err error) {
	if e.ref != tsdb.NoRef {
		return nil
	}
	if e.refusal, err = w.readLabels(e.data); err != nil || e.refusal != nil {
		return err
	}
	if e.ballot != nil {
		w.labels = slices.DeleteFunc(w.labels, func(l tsdb.Label) bool { return string(l.Name) == w.poll.replicaLabel })
	}
	e.ref, e.refusal = w.appender.Resolve(key, w.labels)
	return w.checkRoom()
}

// checkRoom follows each batch of entries, and each thing that can take far more
// memory than it took of the message.
func (w *writer) checkRoom() error {
	if w.appender.Size() > w.room {
		return errNoRoom
	}
	return nil
}

// readLabels sets w.labels to those of a TimeSeries or an Exemplar.
func (w *writer) readLabels(fields []byte) (refusal, err error) {
	if w.labels, err = w.appendLabels(w.labels[:0], fields); err == nil {
		return nil, nil
	}
	if refusal, ok := errors.AsType[*tsdb.Refusal](err); ok {
		return refusal, nil
	}
	return nil, err
}

// writeContent writes an entry's samples, histograms and exemplars.
func (w *writer) writeContent(e *entry) error {
	m := message{rest: e.content}
	for len(m.rest) > 0 {
		if t, bits, size := usualSample(m.rest); size > 0 {
			w.sample(e, t, bits, 0)
			m.rest = m.rest[size:]
		} else if m.next() {
			if err := w.writeField(e, &m); err != nil {
				return err
			}
			if err := w.checkRoom(); err != nil {
				return err
			}
		}
	}
	return m.err
}

func (w *writer) writeField(e *entry, m *message) error {
	switch m.tag {
	case seriesSample:
		t, bits, start, err := decodeSample(m.data)
		if err == nil {
			w.sample(e, t, bits, start)
		}
		return err
	case w.version.histogram:
		return w.histogram(e, m.data)
	case w.version.exemplar:
		return w.exemplar(e, m.data)
	case seriesLabel, seriesLabelUnpacked:
	default:
		m.skip(seriesLabel, seriesSample, w.version.histogram, w.version.exemplar)
	}
	return nil
}

// sample appends a float sample or counts its refusal.
func (w *writer) sample(e *entry, t int64, bits uint64, start int64) {
	if !w.admit(e, t, &w.written.samples) {
		return
	}
	if err := w.appender.Append(e.ref, t, column.Number{Kind: column.Float, Bits: bits}); err != nil {
		w.refuse(e, err)
		return
	}
	w.written.samples++
	w.appended(e, t, start)
}

// admit reports whether what e holds at time t should be appended. If not, it
// counts that as refused, or in written as a duplicate.
func (w *writer) admit(e *entry, t int64, written *int) bool {
	return e.refusal == nil && e.ballot == nil && w.written.total() < maxSamples || w.judge(e, t, written)
}

func (w *writer) judge(e *entry, t int64, written *int) bool {
	switch {
	case e.refusal != nil:
		w.refuse(e, e.refusal)
	case w.written.total() == maxSamples:
		w.refuse(e, errTooMany)
	case e.ballot.refusal != nil:
		w.refuse(e, e.ballot.refusal)
	case w.poll.admits(w.appender, e, t, written == &w.written.exemplars):
		return true
	default:
		*written++
		w.duplicates++
	}
	return false
}

// appended follows the appending of a sample or histogram at t.
func (w *writer) appended(e *entry, t, start int64) {
	if e.ballot != nil {
		e.ballot.wrote(t)
	}
	if start != 0 && w.version.hasStarts {
		w.appender.AppendStart(e.ref, t, start)
	}
}

// refuse counts one refusal, with e's labels as they were sent for an example.
func (w *writer) refuse(e *entry, refusal error) {
	w.tally.Add(refusal, 1, func() []byte {
		ls, _ := w.appendLabels(nil, e.data) // those before any fault will do
		var b labels.ScratchBuilder
		for _, l := range ls[:min(len(ls), tsdb.MaxLabels)] {
			b.Add(ingest.Excerpt(l.Name), ingest.Excerpt(l.Value))
		}
		return []byte(b.Labels().String())
	})
}
