package dump

import (
	"math"
	"slices"
	"strconv"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/valyala/fastjson"

	"github.com/halitedb/halite/tsdb"
)

var hintNames = []string{
	histogram.UnknownCounterReset: "unknown",
	histogram.CounterReset:        "reset",
	histogram.NotCounterReset:     "no_reset",
	histogram.GaugeType:           "gauge",
}

// shape is what integer and float histograms have in common.
type shape struct {
	hint               histogram.CounterResetHint
	schema             int32
	sum, zeroThreshold float64
	positive, negative []histogram.Span
	bounds             []float64
}

func appendHistogram(dst []byte, either tsdb.Histogram) []byte {
	if h := either.Int; h != nil {
		dst = strconv.AppendUint(append(dst, `{"histogram":"int","count":`...), h.Count, 10)
		dst = strconv.AppendUint(append(dst, `,"zero_count":`...), h.ZeroCount, 10)
		dst = appendList(dst, "positive", h.PositiveBuckets, runningTotal())
		dst = appendList(dst, "negative", h.NegativeBuckets, runningTotal())
		return shape{h.CounterResetHint, h.Schema, h.Sum, h.ZeroThreshold, h.PositiveSpans, h.NegativeSpans, h.CustomValues}.appendTo(dst)
	}
	h := either.Float
	dst = appendFloat(append(dst, `{"histogram":"float","count":`...), h.Count)
	dst = appendFloat(append(dst, `,"zero_count":`...), h.ZeroCount)
	dst = appendList(dst, "positive", h.PositiveBuckets, appendFloat)
	dst = appendList(dst, "negative", h.NegativeBuckets, appendFloat)
	return shape{h.CounterResetHint, h.Schema, h.Sum, h.ZeroThreshold, h.PositiveSpans, h.NegativeSpans, h.CustomValues}.appendTo(dst)
}

// runningTotal writes the counts that successive differences stand for.
func runningTotal() func([]byte, int64) []byte {
	var count int64
	return func(dst []byte, delta int64) []byte {
		count += delta
		return appendInt(dst, count)
	}
}

// appendTo finishes a histogram's object.
func (s shape) appendTo(dst []byte) []byte {
	dst = appendFloat(append(dst, `,"sum":`...), s.sum)
	dst = appendInt(append(dst, `,"schema":`...), int64(s.schema))
	dst = appendFloat(append(dst, `,"zero_threshold":`...), s.zeroThreshold)
	dst = appendList(dst, "positive_spans", s.positive, appendSpan)
	dst = appendList(dst, "negative_spans", s.negative, appendSpan)
	dst = appendList(dst, "custom_values", s.bounds, appendFloat)
	if s.hint != histogram.UnknownCounterReset && int(s.hint) < len(hintNames) {
		dst = appendString(append(dst, `,"hint":`...), hintNames[s.hint])
	}
	return append(dst, '}')
}

func appendSpan(dst []byte, s histogram.Span) []byte {
	dst = appendInt(append(dst, '['), int64(s.Offset))
	return append(appendInt(append(dst, ','), int64(s.Length)), ']')
}

var (
	zero      = fastjson.MustParse("0")
	emptyList = fastjson.MustParse("[]")
)

func (d *Decoder) histogram(v *fastjson.Value) tsdb.Histogram {
	var s shape
	var kind string
	count, zeroCount, positive, negative := zero, zero, emptyList, emptyList
	d.fields(v, func(name []byte, v *fastjson.Value) {
		switch string(name) {
		case "histogram":
			kind = string(d.text(v))
		case "count":
			count = v
		case "zero_count":
			zeroCount = v
		case "positive":
			positive = v
		case "negative":
			negative = v
		case "sum":
			s.sum = d.float(v)
		case "schema":
			s.schema = int32(d.intBetween(v, math.MinInt32, math.MaxInt32))
		case "zero_threshold":
			s.zeroThreshold = d.float(v)
		case "positive_spans":
			s.positive = readList(d, nil, v, d.span)
		case "negative_spans":
			s.negative = readList(d, nil, v, d.span)
		case "custom_values":
			s.bounds = readList(d, nil, v, d.float)
		case "hint":
			s.hint = d.hint(v)
		default:
			d.unknown(name)
		}
	})
	switch kind {
	case "int":
		return tsdb.Histogram{Int: &histogram.Histogram{
			Count: d.uint(count), ZeroCount: d.uint(zeroCount), PositiveBuckets: d.deltas(positive), NegativeBuckets: d.deltas(negative),
			CounterResetHint: s.hint, Schema: s.schema, Sum: s.sum, ZeroThreshold: s.zeroThreshold,
			PositiveSpans: s.positive, NegativeSpans: s.negative, CustomValues: s.bounds,
		}}
	case "float":
		return tsdb.Histogram{Float: &histogram.FloatHistogram{
			Count: d.float(count), ZeroCount: d.float(zeroCount),
			PositiveBuckets: readList(d, nil, positive, d.float), NegativeBuckets: readList(d, nil, negative, d.float),
			CounterResetHint: s.hint, Schema: s.schema, Sum: s.sum, ZeroThreshold: s.zeroThreshold,
			PositiveSpans: s.positive, NegativeSpans: s.negative, CustomValues: s.bounds,
		}}
	}
	d.refuse(v, `a histogram, whose field "histogram" is "int" or "float"`)
	return tsdb.Histogram{}
}

// deltas reads counts, and returns the difference of each from the one before.
func (d *Decoder) deltas(v *fastjson.Value) []int64 {
	counts := readList(d, nil, v, d.int)
	for i := len(counts) - 1; i > 0; i-- {
		counts[i] -= counts[i-1]
	}
	return counts
}

func (d *Decoder) span(v *fastjson.Value) histogram.Span {
	pair := d.list(v)
	if len(pair) != 2 {
		d.refuse(v, "a span, [offset, length]")
		return histogram.Span{}
	}
	return histogram.Span{
		Offset: int32(d.intBetween(pair[0], math.MinInt32, math.MaxInt32)),
		Length: uint32(d.intBetween(pair[1], 0, math.MaxUint32)),
	}
}

func (d *Decoder) hint(v *fastjson.Value) histogram.CounterResetHint {
	hint := slices.Index(hintNames, string(d.text(v)))
	if hint < 0 {
		d.refuse(v, `"unknown", "reset", "no_reset" or "gauge"`)
	}
	return histogram.CounterResetHint(hint)
}
