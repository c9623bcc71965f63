package tsdb

import (
	"bytes"
	"encoding/binary"

	"github.com/prometheus/prometheus/model/histogram"

	"github.com/halitedb/halite/tsdb/wire"
)

// A stored histogram starts with a byte: its counter-reset hint over this flag.
const floatCounts = 1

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

func (hd *histogramDecoder) decode(value []byte) (h Histogram, _ error) {
	if len(value) == 0 || value[0]>>1 > byte(histogram.GaugeType) {
		return Histogram{}, errMalformedCell
	}
	counts, err := hd.cutLayout(value[1:])
	if err != nil {
		return Histogram{}, err
	}
	hint, l, d := histogram.CounterResetHint(value[0]>>1), &hd.layout, wire.NewDecoder(counts)
	if value[0]&floatCounts != 0 {
		h.Float = &histogram.FloatHistogram{
			CounterResetHint: hint, Schema: l.schema, ZeroThreshold: l.zeroThreshold,
			PositiveSpans: l.positive, NegativeSpans: l.negative, CustomValues: l.custom,
			Sum: decodeFloat(d), Count: decodeFloat(d), ZeroCount: decodeFloat(d),
			PositiveBuckets: decodeFloats(d, bucketCount(l.positive)), NegativeBuckets: decodeFloats(d, bucketCount(l.negative)),
		}
		return h, finishCell(d)
	}
	if len(hd.histograms) == 0 {
		hd.histograms = make([]histogram.Histogram, slabHistograms)
	}
	h.Int, hd.histograms = &hd.histograms[0], hd.histograms[1:]
	*h.Int = histogram.Histogram{
		CounterResetHint: hint, Schema: l.schema, ZeroThreshold: l.zeroThreshold,
		PositiveSpans: l.positive, NegativeSpans: l.negative, CustomValues: l.custom,
		Sum: decodeFloat(d), Count: d.Uvarint(), ZeroCount: d.Uvarint(),
		PositiveBuckets: hd.deltas(d, bucketCount(l.positive)), NegativeBuckets: hd.deltas(d, bucketCount(l.negative)),
	}
	return h, finishCell(d)
}

// cutLayout makes hd.layout the one that src begins with, and returns what follows it.
func (hd *histogramDecoder) cutLayout(src []byte) (rest []byte, _ error) {
	if rest, same := bytes.CutPrefix(src, hd.encoded); same && len(hd.encoded) > 0 {
		return rest, nil
	}
	d := wire.NewDecoder(src)
	layout := bucketLayout{int32(d.Varint()), decodeFloat(d), wire.List(d, decodeSpan), wire.List(d, decodeSpan), decodeFloats(d, d.Uvarint())}
	if rest = d.Rest(); d.Err() != nil {
		return nil, errMalformedCell
	}
	hd.layout, hd.encoded = layout, append(hd.encoded[:0], src[:len(src)-len(rest)]...)
	return rest, nil
}

func decodeSpan(d *wire.Decoder) histogram.Span {
	return histogram.Span{Offset: int32(d.Varint()), Length: uint32(d.Uvarint())}
}

func bucketCount(spans []histogram.Span) (n uint64) {
	for _, span := range spans {
		n += uint64(span.Length)
	}
	return n
}

func (hd *histogramDecoder) deltas(d *wire.Decoder, count uint64) (deltas []int64) {
	n := d.Count(count)
	if n == 0 {
		return nil
	}
	if len(hd.buckets) < n {
		hd.buckets = make([]int64, max(n, min(n*slabHistograms, 1<<12)))
	}
	deltas, hd.buckets = hd.buckets[:n:n], hd.buckets[n:]
	d.Varints(deltas)
	return deltas
}
