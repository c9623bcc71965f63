package remotewrite

import (
	"errors"

	"github.com/halitedb/halite/tsdb"
)

// A decoderV1 feeds a remote write 1.0 message to a writer.
//
// A series is known by the bytes of its label fields. Senders put those first
// and samples after, so the decoder guesses from an entry's tail where they
// end, and does not walk them. Nothing but whole label fields is ever resolved,
// so a hit proves the guess right.
type decoderV1 struct {
	*writer
	*queue

	// Scratch for a miss.
	retry    [1]tsdb.Fingerprint
	retryRef [1]tsdb.Ref
}

// decode returns an error if body is not a well-formed message.
func (d *decoderV1) decode(body []byte) error {
	d.appendLabels = appendLabelsV1
	m := message{rest: body}
	for m.next() {
		var err error
		switch m.tag {
		case v1Series:
			err = d.enqueue(m.data)
		case v1Metadata:
			err = d.familyMetadata(m.data)
		case v2Symbol:
			err = errors.New("it looks like remote write 2.0, but the Content-Type says 1.0")
		default:
			m.skip(v1Series, v1Metadata)
		}
		if err != nil {
			return err
		}
	}
	if m.err != nil {
		return m.err
	}
	return d.flush(d.writer, d.write)
}

func (d *decoderV1) enqueue(data []byte) error {
	e := d.vacancy()
	e.data, e.refusal, e.ballot = data, nil, nil
	if d.poll != nil {
		var from origin
		from, e.content = originV1(data, d.poll.clusterLabel, d.poll.replicaLabel)
		if e.ballot = d.poll.ballotOf(from); e.ballot.isIdle() {
			return d.writeContent(e)
		}
	}
	labels := trimSamples(data)
	e.content = data[len(labels):]
	if d.push(tsdb.FingerprintOf(tsdb.DoorRemoteWrite, labels)) {
		return d.flush(d.writer, d.write)
	}
	return nil
}

func (d *decoderV1) write(e *entry, key tsdb.Fingerprint) error {
	if e.ref == tsdb.NoRef {
		labels, offset, err := labelFields(e.data)
		if err != nil {
			return err
		}
		if offset != len(e.data)-len(e.content) || offset != len(labels) { // the guess was wrong
			d.retry[0] = tsdb.FingerprintOf(tsdb.DoorRemoteWrite, labels)
			key, e.ref, e.content = d.retry[0], d.appender.Lookup(d.retryRef[:0], d.retry[:])[0], e.data[offset:]
		}
		if err := d.resolve(e, key); err != nil {
			return err
		}
	}
	return d.writeContent(e)
}
