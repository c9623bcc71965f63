package native

import (
	"encoding/binary"
	"math"

	"github.com/prometheus/prometheus/model/histogram"

	"github.com/halitedb/halite/tsdb/wire"
)

// AppendTo adds the sum's wire form, which keeps its rounding error.
func (s *Sum) AppendTo(dst []byte) []byte {
	dst = wire.AppendBool(appendHistogram(dst, s.total), s.correction != nil)
	if s.correction != nil {
		dst = appendHistogram(dst, s.correction)
	}
	return dst
}

// DecodeSum undoes AppendTo.
func DecodeSum(d *wire.Decoder) *Sum {
	s := NewSum(decodeHistogram(d))
	if d.Bool() {
		s.correction = decodeHistogram(d)
	}
	return s
}

func appendHistogram(dst []byte, h *histogram.FloatHistogram) []byte {
	dst = binary.AppendVarint(wire.AppendInt(dst, int(h.CounterResetHint)), int64(h.Schema))
	for _, f := range []float64{h.ZeroThreshold, h.ZeroCount, h.Count, h.Sum} {
		dst = wire.AppendFloat(dst, f)
	}
	dst = appendBuckets(dst, h.PositiveSpans, h.PositiveBuckets)
	dst = appendBuckets(dst, h.NegativeSpans, h.NegativeBuckets)
	return wire.AppendFloats(dst, h.CustomValues)
}

func decodeHistogram(d *wire.Decoder) *histogram.FloatHistogram {
	h := &histogram.FloatHistogram{
		CounterResetHint: histogram.CounterResetHint(d.Int(int(histogram.GaugeType))), Schema: int32(d.Varint()),
		ZeroThreshold: d.Float(), ZeroCount: d.Float(), Count: d.Float(), Sum: d.Float(),
	}
	h.PositiveSpans, h.PositiveBuckets = decodeBuckets(d)
	h.NegativeSpans, h.NegativeBuckets = decodeBuckets(d)
	h.CustomValues = d.Floats(nil)
	return h
}

func appendBuckets(dst []byte, spans []histogram.Span, counts []float64) []byte {
	dst = wire.AppendList(dst, spans, func(dst []byte, s histogram.Span) []byte {
		return wire.AppendInt(binary.AppendVarint(dst, int64(s.Offset)), int(s.Length))
	})
	return wire.AppendFloats(dst, counts)
}

func decodeBuckets(d *wire.Decoder) ([]histogram.Span, []float64) {
	covered := 0
	spans := wire.List(d, func(d *wire.Decoder) histogram.Span {
		s := histogram.Span{Offset: int32(d.Varint()), Length: uint32(d.Int(math.MaxInt32))}
		covered += int(s.Length)
		return s
	})
	counts := d.Floats(nil)
	if len(counts) != covered {
		d.Fail()
	}
	return spans, counts
}
