package tsdb

import (
	"fmt"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/wire"
)

// MaxExemplarLabelBytes bounds an exemplar's label names and values together. It
// is well above the 128 characters that OpenMetrics allows.
const MaxExemplarLabelBytes = 4 << 10

// AppendExemplar adds an exemplar at e.Ts. A series can have several at one time;
// the same one again changes nothing. Its only error is a *Refusal.
func (a *Appender) AppendExemplar(ref Ref, e exemplar.Exemplar) error {
	values, size, valid := appendFloats(a.attached.values, e.Value), 0, true
	e.Labels.Range(func(l labels.Label) {
		if l.Value != "" {
			values, size = wire.AppendText(wire.AppendText(values, l.Name), l.Value), size+len(l.Name)+len(l.Value)
			valid = valid && l.Name != "" && utf8.ValidString(l.Name) && utf8.ValidString(l.Value)
		}
	})
	if name, twice := e.Labels.HasDuplicateLabelNames(); twice {
		return refuse(ReasonInvalidExemplar, "an exemplar has the label %.64q twice", name)
	}
	switch {
	case !valid:
		return refuse(ReasonInvalidExemplar, "an exemplar has a label that is nameless or not valid UTF-8")
	case size > MaxExemplarLabelBytes:
		return refuse(ReasonInvalidExemplar, "an exemplar's labels take %d bytes, and the limit is %d", size, MaxExemplarLabelBytes)
	}
	if err := a.Append(ref, e.Ts, column.Number{Kind: notASample}); err != nil {
		return err
	}
	a.attach(a.db.exemplars, values)
	return nil
}

// Exemplars returns the exemplars of s within the Reader's span, in time order.
func (r *Reader) Exemplars(s *Series) (exemplars []exemplar.Exemplar, err error) {
	// A series' rows lie far apart, so a packed family lists its exemplars' times.
	if err := r.readTrack(ReadExemplars, s, &r.beside); err != nil || r.beside.Len() == 0 {
		return nil, err
	}
	exemplars, err = r.exemplarsAt(s, r.beside.Times)
	if r.fetcher.hasLeft(s, err) {
		return r.exemplarsAt(s, r.beside.Times)
	}
	return exemplars, err
}

func (r *Reader) exemplarsAt(s *Series, times []int64) (exemplars []exemplar.Exemplar, _ error) {
	scanner, err := r.scan(ReadExemplars, s, times)
	if err != nil {
		return nil, err
	}
	defer scanner.Close()
	for scanner.Next() {
		e, err := decodeExemplar(scanner.Cell().Timestamp, scanner.Cell().Value)
		if err != nil {
			return nil, fmt.Errorf("an exemplar of %s at %d: %w", s.Labels, e.Ts, err)
		}
		exemplars = append(exemplars, e)
	}
	return exemplars, scanner.Err()
}

func decodeExemplar(t int64, value []byte) (exemplar.Exemplar, error) {
	d := wire.NewDecoder(value)
	e := exemplar.Exemplar{Value: decodeFloat(d), Ts: t, HasTs: true}
	var builder labels.ScratchBuilder
	for d.More() {
		builder.Add(d.Text(), d.Text())
	}
	e.Labels = builder.Labels() // a copy
	return e, finishCell(d)
}
