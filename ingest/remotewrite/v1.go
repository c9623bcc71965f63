package remotewrite

import (
	"errors"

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
	for {
		t, bits, size := usualSample(data[offset:])
		if size == 0 {
			break
		}
		d.sample(s, t, bits, describe)
		if offset += size; offset == len(data) {
			return nil
		}
	}
	m := message{rest: data[offset:]}
	for m.next() {
		switch m.tag {
		case seriesSample:
			t, bits, err := decodeSample(m.data)
			if err != nil {
				return err
			}
			d.sample(s, t, bits, describe)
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
