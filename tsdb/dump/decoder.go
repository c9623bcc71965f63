package dump

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/tsdb"
)

// Decoder reads lines. The zero value is ready; it belongs to one goroutine.
type Decoder struct {
	parser  fastjson.Parser
	record  Record
	times   []int64
	scratch []byte

	line  []byte
	field []byte // the one being read, for messages
	err   error  // the line's first fault
}

// Decode reads one line. The record is valid until the next call.
func (d *Decoder) Decode(line []byte) (*Record, error) {
	if len(line) > MaxLineBytes || len(line) > maxLineItems && bytes.Count(line, []byte(",")) > maxLineItems {
		return nil, fmt.Errorf("the line has over %d bytes or %d commas; spread the series over several lines", MaxLineBytes, maxLineItems)
	}
	v, err := d.parser.ParseBytes(line)
	if err != nil {
		// The parser names every enclosing value, and quotes the rest of the line.
		cause, _, _ := strings.Cut(err.Error(), "; unparsed tail")
		for _, enclosing := range []string{"JSON", "object", "object value", "array", "array value"} {
			cause = strings.ReplaceAll(cause, "cannot parse "+enclosing+": ", "")
		}
		return nil, fmt.Errorf("not valid JSON: %.100s", cause)
	}
	r := &d.record
	r.Samples.Reset()
	*r = Record{Labels: r.Labels[:0], Samples: r.Samples}
	d.line, d.field, d.err = line, nil, nil
	switch {
	case v.Exists("series"):
		d.series(v)
	case v.Exists("metadata"):
		d.metadata(d.only(v, "metadata"))
	case v.Exists("annotation"):
		d.note(v, "annotation", new(tsdb.Annotation))
	case v.Exists("name_meta"):
		d.note(v, "name_meta", new(tsdb.NameMeta))
	case v.Exists("series_meta"):
		d.note(v, "series_meta", new(tsdb.SeriesMeta))
	case v.Exists("halite_export"):
		// A later version may add fields, and must still be known for what it is.
		r.Kind, r.Version = KindHeader, d.int(v.Get("halite_export"))
	case v.Exists("end"):
		d.end(d.only(v, "end"))
	default:
		d.refuse(v, `an object with a field such as "series", "metadata" or "end"`)
	}
	if d.err != nil {
		return nil, d.err
	}
	return r, nil
}

func (d *Decoder) series(v *fastjson.Value) {
	r, values := &d.record, emptyList
	r.Kind, d.times = KindSeries, d.times[:0]
	d.fields(v, func(name []byte, v *fastjson.Value) {
		switch string(name) {
		case "series":
			d.labels(v, func(name, value []byte) { r.Labels = append(r.Labels, tsdb.Label{Name: name, Value: value}) })
		case "times":
			d.times = readList(d, d.times, v, d.int)
		case "values":
			values = v
		case "starts":
			r.Samples.Starts = readList(d, r.Samples.Starts, v, d.int)
		case "exemplars":
			r.Exemplars = readList(d, nil, v, d.exemplar)
		default:
			d.unknown(name)
		}
	})
	d.field = []byte("values")
	d.samples(d.list(values))
}

func (d *Decoder) samples(values []*fastjson.Value) {
	s := &d.record.Samples
	d.field = nil
	if len(values) != len(d.times) {
		d.fail("there are %d times but %d values", len(d.times), len(values))
		return
	}
	if len(s.Starts) > 0 && len(s.Starts) != len(d.times) {
		d.fail("there are %d times but %d starts", len(d.times), len(s.Starts))
	}
	d.field = []byte("values")
	for i, v := range values {
		if v.Type() == fastjson.TypeObject {
			s.AppendHistogram(d.times[i], d.histogram(v))
		} else {
			s.Append(d.times[i], d.number(v))
		}
	}
}

func (d *Decoder) exemplar(v *fastjson.Value) exemplar.Exemplar {
	if !v.Exists("time") || !v.Exists("value") {
		d.refuse(v, `an exemplar, with a "time" and a "value"`)
	}
	e := exemplar.Exemplar{HasTs: true}
	var set labels.ScratchBuilder
	d.fields(v, func(name []byte, v *fastjson.Value) {
		switch string(name) {
		case "time":
			e.Ts = d.int(v)
		case "value":
			e.Value = d.float(v)
		case "labels":
			d.labels(v, func(name, value []byte) { set.Add(string(name), string(value)) })
		default:
			d.unknown(name)
		}
	})
	set.Sort()
	e.Labels = set.Labels()
	return e
}

func (d *Decoder) metadata(v *fastjson.Value) {
	d.record.Kind = KindMetadata
	m := &d.record.Metadata
	parts := map[string]*string{"metric": &m.Metric, "type": &m.Type, "help": &m.Help, "unit": &m.Unit}
	d.fields(v, func(name []byte, v *fastjson.Value) {
		if part := parts[string(name)]; part != nil {
			*part = string(d.text(v))
		} else {
			d.unknown(name)
		}
	})
}

func (d *Decoder) end(v *fastjson.Value) {
	if v.Type() != fastjson.TypeObject {
		d.refuse(v, "an object")
	}
	d.record.Kind = KindEnd
	d.record.Totals = Totals{v.GetInt64("samples"), v.GetInt64("exemplars"), v.GetInt64("metadata"), v.GetInt64("notes")}
}

// only returns the one field of an object.
func (d *Decoder) only(v *fastjson.Value, wanted string) *fastjson.Value {
	d.fields(v, func(name []byte, _ *fastjson.Value) {
		if string(name) != wanted {
			d.unknown(name)
		}
	})
	d.field = []byte(wanted)
	return v.Get(wanted)
}

// fields visits an object whose names are the format's own.
func (d *Decoder) fields(v *fastjson.Value, visit func(name []byte, v *fastjson.Value)) {
	outer, seen := d.field, make([][]byte, 0, 16)
	d.members(v, func(name []byte, v *fastjson.Value) {
		if d.field = name; slices.ContainsFunc(seen, func(s []byte) bool { return bytes.Equal(s, name) }) {
			d.fail("the field occurs twice")
		}
		seen = append(seen, name)
		visit(name, v)
	})
	d.field = outer
}

func (d *Decoder) labels(v *fastjson.Value, visit func(name, value []byte)) {
	d.members(v, func(name []byte, v *fastjson.Value) { visit(name, d.text(v)) })
}

// members visits an object up to the line's first fault.
func (d *Decoder) members(v *fastjson.Value, visit func(name []byte, v *fastjson.Value)) {
	object, err := v.Object()
	if err != nil {
		d.refuse(v, "an object")
		return
	}
	object.Visit(func(name []byte, v *fastjson.Value) {
		if d.err == nil {
			visit(name, v)
		}
	})
}

func (d *Decoder) list(v *fastjson.Value) []*fastjson.Value {
	items, err := v.Array()
	if err != nil {
		d.refuse(v, "a list")
	}
	return items
}

func readList[T any](d *Decoder, dst []T, v *fastjson.Value, read func(*fastjson.Value) T) []T {
	items := d.list(v)
	dst = slices.Grow(dst, len(items))
	for _, item := range items {
		dst = append(dst, read(item))
	}
	return dst
}

func (d *Decoder) text(v *fastjson.Value) []byte {
	text, err := v.StringBytes()
	if err != nil {
		d.refuse(v, "a string")
	}
	return text
}

// spelling returns v as JSON, valid until the next call.
func (d *Decoder) spelling(v *fastjson.Value) []byte {
	d.scratch = v.MarshalTo(d.scratch[:0])
	return d.scratch
}

func (d *Decoder) refuse(v *fastjson.Value, wanted string) {
	if d.err == nil {
		d.fail("%.60s is not %s", d.spelling(v), wanted)
	}
}

func (d *Decoder) unknown(name []byte) {
	d.field = nil
	d.fail("unknown field %.60q", name)
}

func (d *Decoder) fail(format string, args ...any) {
	if d.err != nil {
		return
	}
	if d.err = fmt.Errorf(format, args...); d.field != nil {
		d.err = fmt.Errorf("in %q: %w", d.field, d.err)
	}
}
