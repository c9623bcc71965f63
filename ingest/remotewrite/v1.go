package remotewrite

import (
	"encoding/binary"
	"errors"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// The fields of prometheus.WriteRequest and of the messages within it.
const (
	requestSeries   = 1<<3 | delimited
	requestMetadata = 3<<3 | delimited

	seriesLabel     = 1<<3 | delimited
	seriesSample    = 2<<3 | delimited
	seriesExemplar  = 3<<3 | delimited
	seriesHistogram = 4<<3 | delimited

	labelName  = 1<<3 | delimited
	labelValue = 2<<3 | delimited

	sampleValue = 1<<3 | fixed64
	sampleTime  = 2<<3 | varint

	// Version 2.0 starts with this field, which 1.0 leaves unused.
	requestSymbolsV2 = 4<<3 | delimited
)

// probeSize is how many series are looked up at once: enough for their cache
// misses to overlap, few enough that their bytes are still in the CPU's cache.
const probeSize = 128

// A decoderV1 feeds a remote write 1.0 message to a writer.
//
// A series is known by the bytes of its label fields. Senders put those first
// and samples after, so the decoder guesses from an entry's tail where they
// end, and does not walk them. Nothing but whole label fields is ever resolved,
// so a hit proves the guess right.
type decoderV1 struct {
	writer
	waiting int // entries and keys in use
	entries [probeSize]entry
	keys    [probeSize]tsdb.Fingerprint
	refs    [probeSize]tsdb.Ref

	// Scratch for a miss.
	retry    [1]tsdb.Fingerprint
	retryRef [1]tsdb.Ref
	labels   []tsdb.Label
}

// An entry is one TimeSeries message, split in two.
type entry struct {
	data  []byte
	split int // the key covers data[:split]
}

// decode returns an error if body is not a well-formed message.
func (d *decoderV1) decode(body []byte) error {
	m := message{rest: body}
	for m.next() {
		switch m.tag {
		case requestSeries:
			split := len(trimSamples(m.data))
			d.entries[d.waiting] = entry{m.data, split}
			d.keys[d.waiting] = tsdb.FingerprintOf(tsdb.DoorRemoteWrite, m.data[:split])
			if d.waiting++; d.waiting == probeSize {
				if err := d.flush(); err != nil {
					return err
				}
			}
		case requestMetadata:
		case requestSymbolsV2:
			return errors.New("it looks like remote write 2.0, but the Content-Type says 1.0")
		default:
			m.skip(requestSeries, requestMetadata)
		}
	}
	if m.err != nil {
		return m.err
	}
	return d.flush()
}

func (d *decoderV1) flush() error {
	for i, ref := range d.appender.Lookup(d.refs[:0], d.keys[:d.waiting]) {
		var err error
		if e := &d.entries[i]; ref == tsdb.NoRef {
			err = d.writeUnknown(e, d.keys[i])
		} else {
			err = d.writeFields(series{ref: ref}, e.data, e.split)
		}
		if err != nil {
			return err
		}
	}
	d.waiting = 0
	return nil
}

// writeUnknown writes an entry whose key missed.
func (d *decoderV1) writeUnknown(e *entry, key tsdb.Fingerprint) error {
	labels, offset, err := labelFields(e.data)
	if err != nil {
		return err
	}
	s := series{ref: tsdb.NoRef}
	if offset != e.split || offset != len(labels) { // the guess was wrong
		d.retry[0] = tsdb.FingerprintOf(tsdb.DoorRemoteWrite, labels)
		key, s.ref = d.retry[0], d.appender.Lookup(d.retryRef[:0], d.retry[:])[0]
	}
	if s.ref == tsdb.NoRef {
		if d.labels, err = appendLabels(d.labels[:0], labels); err != nil {
			return err
		}
		s.ref, s.refusal = d.appender.Resolve(key, d.labels)
	}
	return d.writeFields(s, e.data, offset)
}

// writeFields writes what an entry holds from the given offset on.
func (d *decoderV1) writeFields(s series, data []byte, offset int) error {
	describe := func() []byte { return describeEntry(data) }
	m := message{rest: data[offset:]}
	for m.next() {
		switch m.tag {
		case seriesSample:
			t, bits, err := decodeSample(m.data)
			if err != nil {
				return err
			}
			d.sample(s, t, column.Number{Kind: column.Float, Bits: bits}, describe)
		case seriesExemplar:
			d.tally.Add(errExemplar, 1, describe)
		case seriesHistogram:
			d.tally.Add(errHistogram, 1, describe)
		case seriesLabel:
		default:
			m.skip(seriesLabel, seriesSample, seriesExemplar, seriesHistogram)
		}
	}
	return m.err
}

// The sizes of a usual sample's fields. A time from 1971 to 2109 is a varint
// of six bytes, and a value of zero is left out.
const (
	timeSize  = 1 + 6
	valueSize = 1 + 8
)

// trimSamples returns an entry less what look like usual samples at its end.
// What it cuts off is a whole number of sample fields.
func trimSamples(data []byte) []byte {
	for n := len(data); n >= 2+valueSize+timeSize && tag(data[n-timeSize]) == sampleTime; n = len(data) {
		size := valueSize + timeSize
		if tag(data[n-size-2]) != seriesSample || int(data[n-size-1]) != size {
			size = timeSize
			if tag(data[n-size-2]) != seriesSample || int(data[n-size-1]) != size {
				break
			}
		}
		data = data[:n-size-2]
	}
	return data
}

func decodeSample(data []byte) (t int64, bits uint64, err error) {
	if len(data) == valueSize+timeSize && tag(data[0]) == sampleValue {
		bits, data = binary.LittleEndian.Uint64(data[1:]), data[valueSize:]
	}
	if len(data) == timeSize && tag(data[0]) == sampleTime {
		v := uint64(binary.LittleEndian.Uint32(data[1:])) | uint64(binary.LittleEndian.Uint16(data[5:]))<<32
		if v&0x8080_8080_8080 == 0x0080_8080_8080 { // only the sixth byte ends the varint
			v = v&0x007f_007f_007f | v&0x7f00_7f00_7f00>>1
			return int64(v&0x3fff | v>>16&0x3fff<<14 | v>>32<<28), bits, nil
		}
	}
	m := message{rest: data}
	for m.next() {
		switch m.tag {
		case sampleValue:
			bits = m.number
		case sampleTime:
			t = int64(m.number)
		default:
			m.skip(sampleValue, sampleTime)
		}
	}
	return t, bits, m.err
}
