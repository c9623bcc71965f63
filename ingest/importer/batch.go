package importer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

// A batch appends the lines of one request, and keeps account of them.
type batch struct {
	appender *tsdb.Appender
	decoder  *dump.Decoder
	report   Report
	tally    ingest.Tally

	line    []byte
	number  int
	refused int   // how much of the line
	cause   error // of its first refusal
	key     []byte
}

func (b *batch) addLines(body []byte) {
	var frame dump.Frame
	for b.line = range bytes.Lines(body) {
		b.number++
		data, err := frame.Next(b.line)
		if data {
			b.addLine()
		}
		b.check(err, 1)
		b.finishLine()
		if err != nil && !errors.Is(err, dump.ErrTruncated) {
			return
		}
	}
	b.check(frame.Close(), 1)
	b.finishLine()
}

func (b *batch) addLine() {
	switch r, err := b.decoder.Decode(b.line); {
	case err != nil:
		b.check(err, 1)
	case r.Kind == dump.KindSeries:
		b.addSeries(r)
	case r.Kind == dump.KindMetadata:
		m := r.Metadata
		b.report.Stored.Metadata += b.check(b.appender.SetMetadata([]byte(m.Metric), []byte(m.Type), []byte(m.Help), []byte(m.Unit)), 1)
	}
}

func (b *batch) addSeries(r *dump.Record) {
	ref, err := b.find(r.Labels)
	if err != nil {
		b.check(err, max(1, r.Samples.Len()+len(r.Exemplars)))
		return
	}
	s, histograms := &r.Samples, r.Samples.Histograms
	for i, t := range s.Times {
		if n := s.At(i); n.Kind == column.Empty {
			err, histograms = b.appender.AppendHistogram(ref, t, histograms[0]), histograms[1:]
		} else {
			err = b.appender.Append(ref, t, n)
		}
		b.report.Stored.Samples += b.check(err, 1)
		if err == nil && len(s.Starts) > 0 {
			b.appender.AppendStart(ref, t, s.Starts[i])
		}
	}
	for _, e := range r.Exemplars {
		b.report.Stored.Exemplars += b.check(b.appender.AppendExemplar(ref, e), 1)
	}
}

func (b *batch) find(labels []tsdb.Label) (tsdb.Ref, error) {
	b.key = b.key[:0]
	for _, l := range labels {
		b.key = append(binary.AppendUvarint(b.key, uint64(len(l.Name))), l.Name...)
		b.key = append(binary.AppendUvarint(b.key, uint64(len(l.Value))), l.Value...)
	}
	key := tsdb.FingerprintOf(tsdb.DoorImport, b.key)
	if ref := b.appender.Lookup(make([]tsdb.Ref, 0, 1), []tsdb.Fingerprint{key})[0]; ref != tsdb.NoRef {
		return ref, nil
	}
	return b.appender.Resolve(key, labels)
}

// check counts n refusals if there is an error, and returns how many were stored.
func (b *batch) check(err error, n int) int64 {
	if err == nil {
		return int64(n)
	}
	if b.refused += n; b.cause == nil {
		b.cause = err
	}
	b.tally.Add(err, n, func() []byte { return b.line })
	return 0
}

func (b *batch) finishLine() {
	if b.cause == nil {
		return
	}
	if b.report.BadLines++; len(b.report.Errors) < MaxListed {
		cause := ingest.Excerpt([]byte(b.cause.Error()))
		if b.refused > 1 {
			cause = fmt.Sprintf("%s (%d values refused)", cause, b.refused)
		}
		b.report.Errors = append(b.report.Errors, LineError{b.number, cause})
	}
	b.refused, b.cause = 0, nil
}
