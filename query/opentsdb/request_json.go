package opentsdb

import (
	"bytes"
	"math"
	"strconv"

	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

var parsers fastjson.ParserPool

// parseJSON reads the body of a POST.
func parseJSON(body []byte) (*request, error) {
	parser := parsers.Get()
	defer parsers.Put(parser)
	root, err := parseBody(parser, body)
	if err != nil {
		return nil, err
	}
	var d decoder
	req := d.request(root)
	return req, d.err
}

func parseBody(parser *fastjson.Parser, body []byte) (field, error) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\uFEFF")))
	if len(body) == 0 {
		return field{}, eval.Invalidf("Missing request content")
	}
	root, err := parser.ParseBytes(body)
	if err != nil {
		return field{}, eval.Invalidf("Unable to parse the given JSON: %.200v", err)
	}
	return field{"the request", root}, nil
}

// decoder reads fields as OpenTSDB does: unknown ones are ignored, and a scalar
// may come as a string. It keeps the first error.
type decoder struct{ err error }

type field struct {
	name  string
	value *fastjson.Value
}

func (d *decoder) request(from field) *request {
	var r request
	d.fields(from, func(f field) {
		switch f.name {
		case "start":
			r.start = d.text(f)
		case "end":
			r.end = d.text(f)
		case "timezone":
			r.timezone = d.text(f)
		case "queries":
			r.subQueries = list(d, f, d.subQuery)
		case "useCalendar":
			r.useCalendar = d.flag(f)
		case "delete":
			r.delete = d.flag(f)
		case "msResolution":
			r.milliseconds = d.flag(f)
		case "showQuery":
			r.showQuery = d.flag(f)
		case "showStats":
			r.showStats = d.flag(f)
		case "showSummary":
			r.showSummary = d.flag(f)
		case "showTSUIDs":
			r.showTSUIDs = d.flag(f)
		case "noAnnotations":
			r.noAnnotations = d.flag(f)
		case "globalAnnotations":
			r.globalAnnotations = d.flag(f)
		}
	})
	return &r
}

func (d *decoder) subQuery(from field) (s subQuery) {
	d.fields(from, func(f field) {
		switch f.name {
		case "aggregator":
			s.aggregator = d.text(f)
		case "metric":
			s.metric = d.text(f)
		case "downsample":
			s.downsample = d.text(f)
		case "rate":
			s.rate = d.flag(f)
		case "rateOptions":
			s.rateOptions = d.rateOptions(f)
		case "tags": // of tags and filters, the later wins
			s.filters = d.tags(f)
		case "filters":
			s.filters = list(d, f, d.filter)
		case "explicitTags":
			s.explicitTags = d.flag(f)
		case "tsuids":
			s.tsuids = list(d, f, d.text)
		case "percentiles":
			s.histograms = s.histograms || len(list(d, f, d.text)) > 0
		case "showHistogramBuckets":
			s.histograms = s.histograms || d.flag(f)
		}
	})
	return s
}

func (d *decoder) rateOptions(from field) *eval.Rate {
	r := eval.NewRate()
	d.fields(from, func(f field) {
		switch f.name {
		case "counter":
			r.Counter = d.flag(f)
		case "dropResets":
			r.DropResets = d.flag(f)
		case "counterMax":
			d.keep(parseRateOption(&r.CounterMax, f.name, d.text(f)))
		case "resetValue":
			d.keep(parseRateOption(&r.ResetValue, f.name, d.text(f)))
		}
	})
	return r
}

// parseRateOption sets dst, unless text is empty.
func parseRateOption(dst *column.Number, name, text string) error {
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		*dst = column.IntNumber(i)
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
		*dst = column.FloatNumber(f)
	} else if text != "" {
		return eval.Invalidf("The rate option %s is not a number: %s", name, text)
	}
	return nil
}

func (d *decoder) tags(from field) (filters []eval.Filter) {
	d.fields(from, func(f field) {
		filter, err := eval.ShorthandFilter(f.name, d.text(f), true)
		d.keep(err)
		filters = append(filters, filter)
	})
	return filters
}

func (d *decoder) filter(from field) (filter eval.Filter) {
	d.fields(from, func(f field) {
		switch f.name {
		case "type":
			filter.Type = d.text(f)
		case "tagk":
			filter.Key = d.text(f)
		case "filter":
			filter.Text = d.text(f)
		case "groupBy", "group_by":
			filter.GroupBy = d.flag(f)
		}
	})
	return filter
}

// fields visits the fields of an object in order, except those that are null.
func (d *decoder) fields(from field, visit func(field)) {
	object, err := from.value.Object()
	if err != nil {
		d.expected("an object", from)
		return
	}
	object.Visit(func(name []byte, value *fastjson.Value) {
		if value.Type() != fastjson.TypeNull {
			visit(field{string(name), value})
		}
	})
}

func list[E any](d *decoder, from field, decode func(field) E) (items []E) {
	values, err := from.value.Array()
	if err != nil {
		d.expected("an array", from)
	}
	name := "each of " + from.name
	for i := 0; i < len(values) && d.err == nil; i++ {
		items = append(items, decode(field{name, values[i]}))
	}
	return items
}

func (d *decoder) text(f field) string {
	switch f.value.Type() {
	case fastjson.TypeString:
		return string(f.value.GetStringBytes())
	case fastjson.TypeObject, fastjson.TypeArray:
		d.expected("a string, number or boolean", f)
		return ""
	}
	return f.value.String()
}

func (d *decoder) flag(f field) bool {
	text := d.text(f)
	on, err := strconv.ParseBool(text)
	if err != nil && text != "" {
		d.expected("true or false", f)
	}
	return on
}

func (d *decoder) expected(what string, f field) {
	if d.err == nil {
		d.err = eval.Invalidf("Unable to parse the given JSON: %s must be %s, not %.100s", f.name, what, f.value)
	}
}

func (d *decoder) keep(err error) {
	if d.err == nil {
		d.err = err
	}
}
