package tsdb

import (
	"fmt"
	"slices"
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
	err = r.EachExemplar(s, func(e exemplar.Exemplar) error {
		exemplars = append(exemplars, e)
		return nil
	})
	return exemplars, err
}

// EachExemplar calls visit with each of Exemplars, until it fails, without holding
// them all. visit must not use the Reader.
func (r *Reader) EachExemplar(s *Series, visit func(exemplar.Exemplar) error) error {
	// A series' rows lie far apart, so a packed family lists its exemplars' times.
	if err := r.readTrack(ReadExemplars, s, &r.beside); err != nil {
		return err
	}
	for rest := (exemplarCursor{times: r.beside.Times}); len(rest.times) > 0; {
		here := r.fetcher.isHere(s)
		if err := r.visitExemplars(s, &rest, visit); err != nil && (!here || !r.fetcher.hasLeft(s, err)) {
			return err
		}
	}
	return nil
}

// exemplarCursor is the exemplars that are yet to be visited. A series that moves
// meanwhile is read on from there.
type exemplarCursor struct {
	times   []int64
	visited int // how many at times[0]
}

// skipTo leaves the times from t on.
func (c *exemplarCursor) skipTo(t int64) {
	if len(c.times) > 0 && c.times[0] < t {
		first, _ := slices.BinarySearch(c.times, t)
		c.times, c.visited = c.times[first:], 0
	}
}

// exemplarTimesAtOnce bounds a request to another node, whose reply lists the times again.
const exemplarTimesAtOnce = 16384

// visitExemplars moves rest on by as much as one scan gives.
func (r *Reader) visitExemplars(s *Series, rest *exemplarCursor, visit func(exemplar.Exemplar) error) error {
	scanner, end, err := r.scan(ReadExemplars, s, rest.times[:min(len(rest.times), exemplarTimesAtOnce)])
	if err != nil {
		return err
	}
	defer scanner.Close()
	for first, repeated := rest.times[0], rest.visited; scanner.Next(); {
		cell := scanner.Cell()
		if cell.Timestamp == first && repeated > 0 {
			repeated--
			continue
		}
		e, err := decodeExemplar(cell.Timestamp, cell.Value)
		if err != nil {
			return fmt.Errorf("an exemplar of %s at %d: %w", s.Labels, e.Ts, err)
		}
		if err := visit(e); err != nil {
			return err
		}
		if rest.skipTo(e.Ts); len(rest.times) > 0 && rest.times[0] == e.Ts {
			rest.visited++
		}
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	rest.skipTo(end + 1)
	return nil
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
