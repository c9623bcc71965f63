package remoteread

import (
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"google.golang.org/protobuf/encoding/protowire"
)

// Field numbers of the messages in prompb.
const (
	resultsField    = 1 // of ReadResponse
	seriesField     = 1 // of QueryResult and ChunkedReadResponse
	queryIndexField = 2 // of ChunkedReadResponse
	labelsField     = 1 // of TimeSeries and ChunkedSeries
	samplesField    = 2 // of TimeSeries
	histogramsField = 4 // of TimeSeries
	chunksField     = 2 // of ChunkedSeries
	valueField      = 1 // of Sample
	timestampField  = 2 // of Sample
)

// appendHeader starts a field that holds a message of size bytes.
func appendHeader(dst []byte, field protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.BytesType), uint64(size))
}

type message interface {
	Size() int
	MarshalToSizedBuffer([]byte) (int, error)
}

func appendMessage(dst []byte, field protowire.Number, m message) []byte {
	size := m.Size()
	dst = slices.Grow(appendHeader(dst, field, size), size)
	_, _ = m.MarshalToSizedBuffer(dst[len(dst) : len(dst)+size]) // prompb's messages cannot fail
	return dst[:len(dst)+size]
}

func appendLabels(dst []byte, ls labels.Labels) []byte {
	var label prompb.Label
	ls.Range(func(l labels.Label) {
		label.Name, label.Value = l.Name, l.Value
		dst = appendMessage(dst, labelsField, &label)
	})
	return dst
}

// appendSample always writes the value. prompb leaves out one that equals zero,
// and so turns -0 into 0.
func appendSample(dst []byte, t int64, v float64) []byte {
	dst = appendHeader(dst, samplesField, 1+8+1+protowire.SizeVarint(uint64(t)))
	dst = protowire.AppendFixed64(protowire.AppendTag(dst, valueField, protowire.Fixed64Type), math.Float64bits(v))
	return protowire.AppendVarint(protowire.AppendTag(dst, timestampField, protowire.VarintType), uint64(t))
}
