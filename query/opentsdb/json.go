package opentsdb

import (
	"bufio"
	"math"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/jsontext"
)

type object = map[string]any

// sendJSON answers with the JSON of value.
func sendJSON(rc *fasthttp.RequestCtx, value any) {
	body := jsontext.AppendValue(nil, value)
	httpkit.Respond(rc, contentType, len(body), func(w *bufio.Writer) error {
		_, err := w.Write(body)
		return err
	})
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
