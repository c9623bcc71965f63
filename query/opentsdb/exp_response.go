package opentsdb

import (
	"bufio"
	"math"
	"strconv"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/opentsdb/internal/expr"
)

// expResponse is the answer of /api/query/exp.
type expResponse struct {
	tables []expTable
	query  []byte
}

// expTable is an output: a row for each time, and a column for each series.
type expTable struct {
	expOutput
	*variable
	times []int64
}

func (r *expResponse) send(rc *fasthttp.RequestCtx) {
	size := len(r.query)
	for _, t := range r.tables {
		size += len(t.Series) * (resultSize + pointSize*len(t.times))
	}
	admission.Respond(rc, opentsdbkit.ContentType, size, r.write)
}

func (r *expResponse) write(w *bufio.Writer) error {
	out := jsontext.NewWriter(w)
	out.Buf = append(out.Buf, `{"outputs":[`...)
	for i, t := range r.tables {
		out.Buf = jsontext.AppendString(append(jsontext.AppendComma(out.Buf, i), `{"id":`...), t.id)
		if t.alias != "" {
			out.Buf = jsontext.AppendString(append(out.Buf, `,"alias":`...), t.alias)
		}
		t.writeRows(out)
		t.writeMeta(out)
		out.Buf = append(out.Buf, '}')
	}
	out.Buf = append(append(append(out.Buf, `],"query":`...), r.query...), '}')
	return out.Flush()
}

func (t *expTable) writeRows(out *jsontext.Writer) {
	cursors := make([]expr.Cursor, len(t.Series))
	for i := range cursors {
		cursors[i] = expr.Cursor{Points: t.Series[i].Points, Fill: t.Fill}
	}
	out.Buf = append(out.Buf, `,"dps":[`...)
	for row := 0; row < len(t.times) && out.More(); row++ {
		buf := strconv.AppendInt(append(jsontext.AppendComma(out.Buf, row), '['), t.times[row], 10)
		for i := range cursors {
			if v := cursors[i].At(t.times[row]); t.nanIsNull && math.IsNaN(v) {
				buf = append(buf, ",null"...)
			} else {
				buf = appendNumber(append(buf, ','), column.FloatNumber(v))
			}
		}
		out.Buf = append(buf, ']')
	}
	out.Buf = append(out.Buf, ']')
}

func (t *expTable) writeMeta(out *jsontext.Writer) {
	var first, last int64
	if len(t.times) > 0 {
		first, last = t.times[0], t.times[len(t.times)-1]
	}
	out.Buf = jsontext.AppendValue(append(out.Buf, `,"dpsMeta":`...),
		object{"firstTimestamp": first, "lastTimestamp": last, "setCount": len(t.times), "series": len(t.Series)})
	out.Buf = append(out.Buf, `,"meta":[{"index":0,"metrics":["timestamp"]}`...)
	for i := 0; i < len(t.Series) && out.More(); i++ {
		s, tags := &t.Series[i], map[string]string{}
		for _, tag := range s.Tags {
			tags[tag.Name] = tag.Value
		}
		out.Buf = jsontext.AppendValue(append(out.Buf, ','), object{
			"index": i + 1, "metrics": sortedSet(s.Metrics), "commonTags": tags, "aggregatedTags": append([]string{}, s.AggregateTags...),
		})
	}
	out.Buf = append(out.Buf, ']')
}
