package dump

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"unicode/utf16"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// A series goes on in a new line at either of these, far below the limits.
const (
	entriesPerLine    = 2000
	valueBytesPerLine = 128 << 10
)

// Writer writes records, with one Write for each line. It keeps the first error
// and writes nothing after it.
type Writer struct {
	dst          io.Writer
	err          error
	line, values []byte
	totals       Totals
	// The line of exemplars that is being made, if open is not 0: how many it has, and at what length it is full.
	open, full int
}

// NewWriter returns a Writer to dst.
func NewWriter(dst io.Writer) *Writer { return &Writer{dst: dst} }

// Err returns the first error of a write.
func (w *Writer) Err() error { return w.err }

// Header opens an export.
func (w *Writer) Header() { w.write(append(w.line[:0], HeaderLine...)) }

// End closes an export, and so vouches that it is whole.
func (w *Writer) End() {
	totals, _ := json.Marshal(w.totals) // integers always marshal
	w.finish(append(append(w.line[:0], `{"end":`...), totals...))
}

// Samples writes samples of a series, on as many lines as they need.
func (w *Writer) Samples(series labels.Labels, s *Samples) {
	histograms := s.Histograms
	for first, end := 0, 0; first < s.Len(); first = end {
		values := w.values[:0]
		for ; end < min(s.Len(), first+entriesPerLine) && len(values) < valueBytesPerLine; end++ {
			switch s.Kind(end) {
			case column.Float:
				values = appendFloat(values, s.Values[end])
			case column.Int:
				values = appendInt(values, int64(s.At(end).Bits))
			case column.Empty:
				values, histograms = appendHistogram(values, histograms[0]), histograms[1:]
			}
			values = append(values, ',')
		}
		w.values = values

		line := appendList(w.beginSeries(series), "times", s.Times[first:end], appendInt)
		line = append(append(append(line, `,"values":[`...), values[:len(values)-1]...), ']')
		if len(s.Starts) > 0 && slices.ContainsFunc(s.Starts[first:end], func(start int64) bool { return start != 0 }) {
			line = appendList(line, "starts", s.Starts[first:end], appendInt)
		}
		w.finish(line)
	}
	w.totals.Samples += int64(s.Len())
}

// Exemplars writes exemplars of a series.
func (w *Writer) Exemplars(series labels.Labels, exemplars []exemplar.Exemplar) {
	for _, e := range exemplars {
		w.Exemplar(series, e)
	}
	w.EndExemplars()
}

// Exemplar writes one more. Call EndExemplars before anything of another kind or series.
func (w *Writer) Exemplar(series labels.Labels, e exemplar.Exemplar) {
	if w.open == 0 {
		w.line = append(w.beginSeries(series), `,"exemplars":[`...)
		w.full = len(w.line) + valueBytesPerLine
	}
	w.line = append(appendExemplar(w.line, e), ',')
	w.totals.Exemplars++
	if w.open++; w.open == entriesPerLine || len(w.line) >= w.full {
		w.EndExemplars()
	}
}

// EndExemplars finishes their line, if one is begun.
func (w *Writer) EndExemplars() {
	if w.open > 0 {
		w.open = 0
		w.finish(append(w.line[:len(w.line)-1], ']'))
	}
}

// Metadata writes what is known of a metric.
func (w *Writer) Metadata(m tsdb.Metadata) {
	line := appendString(append(w.line[:0], `{"metadata":{"metric":`...), m.Metric)
	line = appendString(append(line, `,"type":`...), m.Type)
	line = appendString(append(line, `,"help":`...), m.Help)
	line = appendString(append(line, `,"unit":`...), m.Unit)
	w.finish(append(line, '}'))
	w.totals.Metadata++
}

func (w *Writer) beginSeries(series labels.Labels) []byte {
	return appendLabels(append(w.line[:0], `{"series":`...), series)
}

func (w *Writer) finish(line []byte) { w.write(append(line, "}\n"...)) }

func (w *Writer) write(line []byte) {
	if w.line = line; w.err == nil {
		_, w.err = w.dst.Write(line)
	}
}

func appendExemplar(dst []byte, e exemplar.Exemplar) []byte {
	dst = appendInt(append(dst, `{"time":`...), e.Ts)
	dst = appendFloat(append(dst, `,"value":`...), e.Value)
	return append(appendLabels(append(dst, `,"labels":`...), e.Labels), '}')
}

func appendLabels(dst []byte, set labels.Labels) []byte {
	dst = append(dst, '{')
	first := len(dst)
	set.Range(func(l labels.Label) {
		if len(dst) > first {
			dst = append(dst, ',')
		}
		dst = appendString(append(appendString(dst, l.Name), ':'), l.Value)
	})
	return append(dst, '}')
}

// appendList adds a further field to an object, unless the list is empty.
func appendList[T any](dst []byte, name string, items []T, appendItem func([]byte, T) []byte) []byte {
	if len(items) == 0 {
		return dst
	}
	dst = append(appendString(append(dst, ','), name), ":["...)
	for _, item := range items {
		dst = append(appendItem(dst, item), ',')
	}
	dst[len(dst)-1] = ']'
	return dst
}

// appendString writes a JSON string in printable ASCII.
func appendString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	for _, r := range s {
		if r == '"' || r == '\\' {
			dst = append(dst, '\\')
		}
		dst = appendASCII(dst, r)
	}
	return append(dst, '"')
}

// appendASCII writes r as itself or, unless it is printable ASCII, as JSON's escape.
func appendASCII(dst []byte, r rune) []byte {
	if ' ' <= r && r <= '~' {
		return append(dst, byte(r))
	}
	for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
		dst = fmt.Appendf(dst, `\u%04x`, unit)
	}
	return dst
}
