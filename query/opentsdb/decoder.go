package opentsdb

import (
	"bytes"
	"math"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

const maxBodySize = 1 << 20

// decoder reads fields as OpenTSDB does: unknown ones are ignored, and a scalar
// may come as a string. It keeps the first error.
type decoder struct{ err error }

type field struct {
	name  string
	value *fastjson.Value
}

var parsers fastjson.ParserPool

// body has read decode the request's JSON, which is valid only during the call.
func (d *decoder) body(rc *fasthttp.RequestCtx, read func(root field)) error {
	text, err := httpkit.Body(rc, nil, maxBodySize)
	if err != nil {
		return err
	}
	if text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte("\uFEFF"))); len(text) == 0 {
		return eval.Invalidf("Missing request content")
	}
	parser := parsers.Get()
	defer parsers.Put(parser)
	root, err := parser.ParseBytes(text)
	if err != nil {
		return eval.Invalidf("Unable to parse the given JSON: %.200v", err)
	}
	read(field{"the request", root})
	return d.err
}

// escaper makes any bytes a string that fastjson reads back unchanged. Its own
// NewString escapes control characters as Go does, and cannot undo that.
var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// parameters visits those in the URL, and then the fields of the body if there is
// one. A URL's start_time is given as startTime, which is how JSON spells it.
func (d *decoder) parameters(rc *fasthttp.RequestCtx, visit func(field)) error {
	for name, text := range rc.QueryArgs().All() {
		first, second, _ := strings.Cut(string(name), "_")
		if second != "" {
			first += strings.ToUpper(second[:1]) + second[1:]
		}
		visit(field{first, fastjson.MustParse(`"` + escaper.Replace(string(text)) + `"`)})
	}
	if len(rc.PostBody()) == 0 {
		return d.err
	}
	return d.body(rc, func(root field) { d.fields(root, visit) })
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

// switchedOn reads a flag that a URL may give without a value.
func (d *decoder) switchedOn(f field) bool { return d.text(f) == "" || d.flag(f) }

// names reads an array, or the comma-separated list of a URL.
func (d *decoder) names(f field) (names []string) {
	if f.value.Type() == fastjson.TypeArray {
		return list(d, f, d.text)
	}
	for name := range strings.SplitSeq(d.text(f), ",") {
		if name = strings.TrimSpace(name); name != "" {
			names = append(names, name)
		}
	}
	return names
}

func (d *decoder) count(f field) int {
	n, err := strconv.ParseUint(d.text(f), 10, 31)
	if err != nil {
		d.keep(eval.Invalidf("Unable to parse '%s' as a whole number from 0 to %d: %.100s", f.name, math.MaxInt32, f.value))
	}
	return int(n)
}

func (d *decoder) pairs(from field) map[string]string {
	pairs := map[string]string{}
	d.fields(from, func(f field) { pairs[f.name] = d.text(f) })
	return pairs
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
