package tsdb

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"

	"github.com/prometheus/prometheus/model/histogram"
)

// A stored histogram starts with a byte: its counter-reset hint over this flag.
const floatCounts = 1

var errMalformedCell = errors.New("malformed cell")

// bucketLayout is the part of a histogram that seldom changes between samples.
type bucketLayout struct {
	schema             int32
	zeroThreshold      float64
	positive, negative []histogram.Span
	custom             []float64
}

func appendHistogram(dst []byte, h Histogram) []byte {
	if f := h.Float; f != nil {
		dst = append(dst, byte(f.CounterResetHint)<<1|floatCounts)
		dst = bucketLayout{f.Schema, f.ZeroThreshold, f.PositiveSpans, f.NegativeSpans, f.CustomValues}.append(dst)
		return appendFloats(appendFloats(appendFloats(dst, f.Sum, f.Count, f.ZeroCount), f.PositiveBuckets...), f.NegativeBuckets...)
	}
	i := h.Int
	dst = append(dst, byte(i.CounterResetHint)<<1)
	dst = bucketLayout{i.Schema, i.ZeroThreshold, i.PositiveSpans, i.NegativeSpans, i.CustomValues}.append(dst)
	dst = binary.AppendUvarint(binary.AppendUvarint(appendFloats(dst, i.Sum), i.Count), i.ZeroCount)
	for _, deltas := range [][]int64{i.PositiveBuckets, i.NegativeBuckets} {
		for _, delta := range deltas {
			dst = binary.AppendVarint(dst, delta)
		}
	}
	return dst
}

func (l bucketLayout) append(dst []byte) []byte {
	dst = appendFloats(binary.AppendVarint(dst, int64(l.schema)), l.zeroThreshold)
	for _, spans := range [][]histogram.Span{l.positive, l.negative} {
		dst = binary.AppendUvarint(dst, uint64(len(spans)))
		for _, span := range spans {
			dst = binary.AppendUvarint(binary.AppendVarint(dst, int64(span.Offset)), uint64(span.Length))
		}
	}
	return appendFloats(binary.AppendUvarint(dst, uint64(len(l.custom))), l.custom...)
}

func appendFloats(dst []byte, floats ...float64) []byte {
	for _, f := range floats {
		dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(f))
	}
	return dst
}

// histogramDecoder decodes a series' histograms in turn. Those with the same
// layout share its slices.
type histogramDecoder struct {
	layout  bucketLayout
	encoded []byte // layout's bytes
	// Integer histograms, the usual kind, are cut from slabs.
	histograms []histogram.Histogram
	buckets    []int64
}

// slabHistograms is how many histograms are allocated at once.
const slabHistograms = 32

func (d *histogramDecoder) decode(value []byte) (Histogram, error) {
	if len(value) == 0 || value[0]>>1 > byte(histogram.GaugeType) {
		return Histogram{}, errMalformedCell
	}
	hint, c := histogram.CounterResetHint(value[0]>>1), cellDecoder{rest: value[1:]}
	if len(d.encoded) > 0 && bytes.HasPrefix(c.rest, d.encoded) {
		c.rest = c.rest[len(d.encoded):]
	} else {
		d.layout = bucketLayout{int32(c.varint()), c.float(), c.spans(), c.spans(), c.floats(c.uvarint())}
		if d.encoded = append(d.encoded[:0], value[1:len(value)-len(c.rest)]...); c.failed {
			d.encoded = nil
		}
	}
	l, h := &d.layout, Histogram{}
	if value[0]&floatCounts != 0 {
		h.Float = &histogram.FloatHistogram{
			CounterResetHint: hint, Schema: l.schema, ZeroThreshold: l.zeroThreshold,
			PositiveSpans: l.positive, NegativeSpans: l.negative, CustomValues: l.custom,
			Sum: c.float(), Count: c.float(), ZeroCount: c.float(),
			PositiveBuckets: c.floats(bucketCount(l.positive)), NegativeBuckets: c.floats(bucketCount(l.negative)),
		}
	} else {
		if len(d.histograms) == 0 {
			d.histograms = make([]histogram.Histogram, slabHistograms)
		}
		h.Int, d.histograms = &d.histograms[0], d.histograms[1:]
		*h.Int = histogram.Histogram{
			CounterResetHint: hint, Schema: l.schema, ZeroThreshold: l.zeroThreshold,
			PositiveSpans: l.positive, NegativeSpans: l.negative, CustomValues: l.custom,
			Sum: c.float(), Count: c.uvarint(), ZeroCount: c.uvarint(),
			PositiveBuckets: d.deltas(&c, bucketCount(l.positive)), NegativeBuckets: d.deltas(&c, bucketCount(l.negative)),
		}
	}
	return h, c.finish()
}

func bucketCount(spans []histogram.Span) (n uint64) {
	for _, span := range spans {
		n += uint64(span.Length)
	}
	return n
}

func (c *cellDecoder) spans() []histogram.Span {
	spans := listOf[histogram.Span](c, c.uvarint())
	for i := range spans {
		spans[i] = histogram.Span{Offset: int32(c.varint()), Length: uint32(c.uvarint())}
	}
	return spans
}

func (c *cellDecoder) floats(n uint64) []float64 {
	floats := listOf[float64](c, n)
	for i := range floats {
		floats[i] = c.float()
	}
	return floats
}

func (d *histogramDecoder) deltas(c *cellDecoder, n uint64) (deltas []int64) {
	if n > uint64(len(c.rest)) {
		c.fail()
	}
	if n == 0 || c.failed {
		return nil
	}
	if uint64(len(d.buckets)) < n {
		d.buckets = make([]int64, max(n, min(n*slabHistograms, 1<<12)))
	}
	deltas, d.buckets = d.buckets[:n:n], d.buckets[n:]
	rest := c.rest
	for i := range deltas {
		delta, size := binary.Varint(rest)
		if size <= 0 {
			c.fail()
			return nil
		}
		deltas[i], rest = delta, rest[size:]
	}
	c.rest = rest
	return deltas
}
