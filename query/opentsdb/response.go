package opentsdb

import (
	"bufio"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// Typical sizes in bytes, for choosing whether to stream.
const (
	resultSize = 200
	pointSize  = 24
)

// response is the answer to a request.
type response struct {
	*request
	outcomes []outcome
	elapsed  time.Duration
	globals  []byte // the field globalAnnotations, if results carry it
}

func (r *response) send(rc *fasthttp.RequestCtx) {
	size := 0
	for i := range r.outcomes {
		o := &r.outcomes[i]
		size += resultSize*len(o.Results) + pointSize*o.points() + len(r.globals)*len(o.Results)
		for _, fields := range o.ownFields {
			size += len(fields)
		}
		if r.showQuery {
			size += resultSize * len(o.Results) * len(o.query.Filters)
		}
	}
	admission.Respond(rc, opentsdbkit.ContentType, size, r.write)
}

func (r *response) write(w *bufio.Writer) error {
	out := jsontext.NewWriter(w)
	out.Buf = append(out.Buf, '[')
	separator := ""
	for i := range r.outcomes {
		o := &r.outcomes[i]
		extras := r.extras(i)
		for j := 0; j < len(o.Results) && out.More(); j++ {
			out.Buf = appendHead(append(out.Buf, separator...), o.query.Metric, &o.Results[j])
			out.Buf = append(out.Buf, extras...)
			if o.ownFields != nil {
				out.Buf = append(out.Buf, o.ownFields[j]...)
			}
			r.writePoints(out, &o.Results[j].Points, o.nanIsNull())
			out.Buf, separator = append(out.Buf, '}'), ","
		}
	}
	if r.showSummary {
		out.Buf = jsontext.AppendValue(append(out.Buf, separator...), object{"statsSummary": r.summary()})
	}
	out.Buf = append(out.Buf, ']')
	return out.Flush()
}

// appendHead opens a result's object.
func appendHead(dst []byte, metric string, result *eval.Result) []byte {
	dst = append(jsontext.AppendString(append(dst, `{"metric":`...), metric), `,"tags":{`...)
	for i, tag := range result.Tags {
		dst = jsontext.AppendString(append(jsontext.AppendString(jsontext.AppendComma(dst, i), tag.Name), ':'), tag.Value)
	}
	dst = append(dst, `},"aggregateTags":[`...)
	for i, key := range result.AggregateTags {
		dst = jsontext.AppendString(jsontext.AppendComma(dst, i), key)
	}
	return append(dst, ']')
}

func (r *response) writePoints(out *jsontext.Writer, points *column.Run, nanIsNull bool) {
	open, before, between, after, end := `,"dps":{`, `"`, `":`, ``, `}`
	if r.arrays {
		open, before, between, after, end = `,"dps":[`, `[`, `,`, `]`, `]`
	}
	out.Buf = append(out.Buf, open...)
	for i := 0; i < points.Len() && out.More(); i++ {
		t := points.Times[i]
		if !r.milliseconds {
			t = eval.Seconds(t)
		}
		buf := append(strconv.AppendInt(append(jsontext.AppendComma(out.Buf, i), before...), t, 10), between...)
		if n := points.At(i); nanIsNull && math.IsNaN(n.Float()) {
			buf = append(buf, "null"...)
		} else {
			buf = appendNumber(buf, n)
		}
		out.Buf = append(buf, after...)
	}
	out.Buf = append(out.Buf, end...)
}

// extras returns the optional fields that every result of a sub-query carries.
func (r *response) extras(index int) (fields []byte) {
	if r.showQuery {
		fields = appendEcho(append(fields, `,"query":`...), &r.subQueries[index], index)
	}
	if r.showStats {
		fields = jsontext.AppendValue(append(fields, `,"stats":`...), r.outcomes[index].stats(index))
	}
	return append(fields, r.globals...)
}

func (r *response) summary() object {
	summary := object{"processingPreWriteTime": inMilliseconds(r.elapsed)}
	var points, samples int64
	for i := range r.outcomes {
		o := &r.outcomes[i]
		points, samples = points+int64(o.points()), samples+o.SamplesRead
		summary[fmt.Sprintf("queryIdx_%02d", i)] = o.stats(i)
	}
	summary["emittedDPs"], summary["dpsPostFilter"] = points, samples
	return summary
}

func (o *outcome) stats(index int) object {
	return object{"queryIndex": index, "emittedDPs": o.points(), "dpsPostFilter": o.SamplesRead, "queryScanTime": inMilliseconds(o.elapsed)}
}

func (o *outcome) points() (n int) {
	for i := range o.Results {
		n += o.Results[i].Points.Len()
	}
	return n
}

func (o *outcome) nanIsNull() bool {
	return o.query.Downsample != nil && o.query.Downsample.Fill == eval.FillNull
}

func inMilliseconds(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
