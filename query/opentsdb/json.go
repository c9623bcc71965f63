package opentsdb

import (
	"bufio"
	"encoding/json"
	"math"
	"strconv"

	"github.com/valyala/fasthttp"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/jsontext"
)

type object = map[string]any

// sendJSON answers with the JSON of value.
func sendJSON(rc *fasthttp.RequestCtx, value any) {
	body := jsontext.AppendValue(nil, value)
	admission.Respond(rc, opentsdbkit.ContentType, len(body), func(w *bufio.Writer) error {
		_, err := w.Write(body)
		return err
	})
}

// appendParsed writes a value back. Its own MarshalTo would repeat what the
// parser lets pass but JSON does not: bad escapes, bytes and numbers.
func appendParsed(dst []byte, v *fastjson.Value) []byte {
	switch v.Type() {
	case fastjson.TypeObject:
		dst = append(dst, '{')
		i := 0
		v.GetObject().Visit(func(name []byte, field *fastjson.Value) {
			dst = appendParsed(append(jsontext.AppendString(jsontext.AppendComma(dst, i), string(name)), ':'), field)
			i++
		})
		return append(dst, '}')
	case fastjson.TypeArray:
		dst = append(dst, '[')
		for i, item := range v.GetArray() {
			dst = appendParsed(jsontext.AppendComma(dst, i), item)
		}
		return append(dst, ']')
	case fastjson.TypeString:
		return jsontext.AppendString(dst, string(v.GetStringBytes()))
	}
	text := v.MarshalTo(nil)
	if !json.Valid(text) {
		return jsontext.AppendString(dst, string(text))
	}
	return append(dst, text...)
}

// appendNumber writes an integer bare, and a float with a fraction or an
// exponent. What JSON has no number for becomes a string, as in OpenTSDB.
func appendNumber(dst []byte, n column.Number) []byte {
	if n.Kind == column.Int {
		return strconv.AppendInt(dst, int64(n.Bits), 10)
	}
	v := n.Float()
	switch abs := math.Abs(v); {
	case abs < 1e15 && abs == float64(int64(abs)):
		return append(jsontext.AppendFloat(dst, v), ".0"...)
	case abs < 1e15 && abs >= 1e-6:
		return jsontext.AppendFloat(dst, v)
	case math.IsNaN(v):
		return append(dst, `"NaN"`...)
	case math.IsInf(v, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(v, -1):
		return append(dst, `"-Infinity"`...)
	}
	return strconv.AppendFloat(dst, v, 'e', -1, 64)
}
