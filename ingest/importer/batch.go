package importer

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

// A batch appends the lines of one request in the export format.
type batch struct {
	*account
	appender  *tsdb.Appender
	decoder   *dump.Decoder
	key       []byte
	notes     []tsdb.Note
	noteLines []int
}

func storeExport(ctx context.Context, db *tsdb.DB, body []byte, decoder *dump.Decoder, a *account) error {
	b := batch{account: a, appender: db.Appender(), decoder: decoder}
	defer b.appender.Close()
	b.appender.Backfill()
	if err := b.addLines(ctx, body); err != nil {
		return err
	}
	if err := b.appender.Commit(ctx); err != nil {
		return err
	}
	return b.putNotes(ctx, db, b.notes, b.noteLines)
}

// putNotes halves a list that is refused, down to the notes that are to blame.
func (b *batch) putNotes(ctx context.Context, db *tsdb.DB, notes []tsdb.Note, lines []int) error {
	if len(notes) == 0 {
		return nil
	}
	err := db.PutNotes(ctx, notes...)
	if _, refused := errors.AsType[*tsdb.Refusal](err); err != nil && !refused {
		return err
	}
	if half := len(notes) / 2; err != nil && half > 0 {
		return errors.Join(b.putNotes(ctx, db, notes[:half], lines[:half]), b.putNotes(ctx, db, notes[half:], lines[half:]))
	}
	b.line, b.number = nil, lines[0]
	b.report.Stored.Notes += b.check(err, len(notes))
	b.finishLine()
	return nil
}

func (b *batch) addLines(ctx context.Context, body []byte) error {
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
			return nil
		}
		if b.appender.Size() > maxPending {
			if err := b.appender.Commit(ctx); err != nil {
				return err
			}
			b.appender.Backfill()
		}
	}
	b.check(frame.Close(), 1)
	b.finishLine()
	return nil
}

func (b *batch) addLine() {
	switch r, err := b.decoder.Decode(b.line); {
	case err != nil:
		b.check(err, 1)
	case r.Kind == dump.KindSeries:
		b.addSeries(r)
	case r.Kind == dump.KindNote:
		b.notes, b.noteLines = append(b.notes, r.Note), append(b.noteLines, b.number)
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
