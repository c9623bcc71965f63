package workload

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/labels"
	"google.golang.org/protobuf/encoding/protowire"
)

// A Protocol is a way to send samples.
type Protocol int

// The protocols. Put and Telnet carry whole seconds, as collectors do.
const (
	RemoteWrite Protocol = iota
	Put
	Telnet
)

// An encoding writes one protocol's batches. A series' labels are encoded once, which keeps preparing a load short.
type encoding interface {
	labels(ls labels.Labels) (head, tail []byte)
	appendSample(dst []byte, s *series, t int64, v float64) []byte
	// seal turns the appended samples into a body, which is valid until the next call.
	seal(samples []byte) []byte
}

func (p Protocol) encoding() encoding {
	switch p {
	case Put:
		return putEncoding{}
	case Telnet:
		return telnetEncoding{}
	default:
		return &remoteWriteEncoding{}
	}
}

// remoteWriteEncoding gives the bytes that Prometheus would: remote write 1.0 with one sample an entry.
type remoteWriteEncoding struct{ compressed []byte }

// Each field's number and wire type, as the byte that introduces it.
const (
	entryField      = 1<<3 | byte(protowire.BytesType)
	labelField      = 1<<3 | byte(protowire.BytesType)
	sampleField     = 2<<3 | byte(protowire.BytesType)
	labelNameField  = 1<<3 | byte(protowire.BytesType)
	labelValueField = 2<<3 | byte(protowire.BytesType)
	valueField      = 1<<3 | byte(protowire.Fixed64Type)
	timeField       = 2<<3 | byte(protowire.VarintType)
)

func (*remoteWriteEncoding) labels(ls labels.Labels) (head, tail []byte) {
	var label []byte
	ls.Range(func(l labels.Label) {
		label = protowire.AppendString(append(label[:0], labelNameField), l.Name)
		label = protowire.AppendString(append(label, labelValueField), l.Value)
		head = protowire.AppendBytes(append(head, labelField), label)
	})
	return head, nil
}

func (*remoteWriteEncoding) appendSample(dst []byte, s *series, t int64, v float64) []byte {
	sample := make([]byte, 0, 20)
	if v != 0 {
		sample = protowire.AppendFixed64(append(sample, valueField), math.Float64bits(v))
	}
	sample = protowire.AppendVarint(append(sample, timeField), uint64(t))
	dst = protowire.AppendVarint(append(dst, entryField), uint64(len(s.head)+1+protowire.SizeBytes(len(sample))))
	dst = append(dst, s.head...)
	return protowire.AppendBytes(append(dst, sampleField), sample)
}

func (e *remoteWriteEncoding) seal(samples []byte) []byte {
	e.compressed = snappy.Encode(e.compressed[:cap(e.compressed)], samples)
	return e.compressed
}

type putEncoding struct{}

func (putEncoding) labels(ls labels.Labels) (head, tail []byte) {
	tags := ls.Map()
	delete(tags, "__name__")
	// Strings and maps of strings always marshal.
	metric, _ := json.Marshal(ls.Get("__name__"))
	tagsJSON, _ := json.Marshal(tags)
	return fmt.Appendf(nil, `,{"metric":%s,"timestamp":`, metric), fmt.Appendf(nil, `,"tags":%s}`, tagsJSON)
}

func (putEncoding) appendSample(dst []byte, s *series, t int64, v float64) []byte {
	return appendText(dst, s, t, `,"value":`, v)
}

func (putEncoding) seal(samples []byte) []byte {
	samples[0] = '[' // in place of the first point's comma
	return append(samples, ']')
}

type telnetEncoding struct{}

func (telnetEncoding) labels(ls labels.Labels) (head, tail []byte) {
	ls.Range(func(l labels.Label) {
		if l.Name != "__name__" {
			tail = fmt.Appendf(tail, " %s=%s", l.Name, l.Value)
		}
	})
	return fmt.Appendf(nil, "put %s ", ls.Get("__name__")), append(tail, '\n')
}

func (telnetEncoding) appendSample(dst []byte, s *series, t int64, v float64) []byte {
	return appendText(dst, s, t, " ", v)
}

func (telnetEncoding) seal(samples []byte) []byte { return samples }

func appendText(dst []byte, s *series, t int64, separator string, v float64) []byte {
	dst = strconv.AppendInt(append(dst, s.head...), t/1000, 10)
	dst = strconv.AppendFloat(append(dst, separator...), v, 'f', -1, 64)
	return append(dst, s.tail...)
}
