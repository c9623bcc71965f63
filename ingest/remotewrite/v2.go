package remotewrite

import (
	"errors"

	"github.com/halitedb/halite/tsdb"
)

// A decoderV2 feeds a remote write 2.0 message to a writer.
type decoderV2 struct {
	*writer
	*queue
	symbols *symbolTable
}

// decode returns an error if body is not a well-formed message.
func (d *decoderV2) decode(body []byte) error {
	d.appendLabels = d.symbols.appendLabels
	series, err := d.readSymbols(body)
	if err != nil {
		return err
	}
	for m := (message{rest: series}); m.next(); {
		if m.tag == v2Series {
			if err := d.enqueue(m.data); err != nil {
				return err
			}
		}
	}
	return d.flush(d.writer, d.write)
}

// readSymbols reads the whole message, since symbols may follow the series that
// use them. It returns the part that begins with the first series.
func (d *decoderV2) readSymbols(body []byte) (series []byte, err error) {
	m := message{rest: body}
	for before := body; m.next(); before = m.rest {
		switch m.tag {
		case v2Series:
			if series == nil {
				series = before
			}
			for skipped, rest := shortField(m.rest, v2Series); skipped != nil; skipped, rest = shortField(rest, v2Series) {
				m.rest = rest
			}
		case v2Symbol:
			if err := d.symbols.add(m.data, d.poll); err != nil {
				return nil, err
			}
		case v1Series, v1Metadata:
			return nil, errors.New("it looks like remote write 1.0, but the Content-Type says 2.0")
		default:
			m.skip(v2Symbol, v2Series)
		}
	}
	return series, m.err
}

func (d *decoderV2) enqueue(data []byte) error {
	e := d.vacancy()
	refs, err := d.split(e, data)
	if err != nil {
		return err
	}
	var from origin
	key, refusal := d.symbols.fingerprint(refs, &e.metadata.metric, &from)
	if refusal != nil && errors.Is(refusal, errBrokenReference) {
		return refusal
	}
	if refusal == nil {
		refusal = d.symbols.checkMetadata(&e.metadata)
	}
	if e.refusal, e.ballot = refusal, nil; refusal != nil {
		if len(e.content) == 0 {
			d.refuse(e, refusal)
		}
		return d.writeContent(e)
	}
	if d.poll != nil {
		if e.ballot = d.poll.ballotOf(from); e.ballot.isIdle() {
			return d.writeContent(e)
		}
	}
	if d.push(key) {
		return d.flush(d.writer, d.write)
	}
	return nil
}

// split sets e's content and metadata from a TimeSeries message, and returns its
// packed label references, which are good until the next use of the symbols.
func (d *decoderV2) split(e *entry, data []byte) (refs []byte, err error) {
	e.data, e.metadata = data, seriesMetadata{}
	// Nearly every entry is labels, one sample and perhaps metadata, each short.
	refs, content := shortField(data, seriesLabel)
	sample, tail := shortField(content, seriesSample)
	if metadata, rest := shortField(tail, seriesMetadataV2); sample != nil && len(rest) == 0 {
		e.content = content[:len(content)-len(tail)]
		return refs, e.metadata.decode(metadata)
	}

	refs = d.symbols.refs[:0]
	from, to := len(data), len(data)
	m := message{rest: data}
	for start := 0; m.next(); start = len(data) - len(m.rest) {
		switch m.tag {
		case seriesLabel, seriesLabelUnpacked:
			refs = m.appendPacked(refs)
		case seriesMetadataV2:
			if err := e.metadata.decode(m.data); err != nil {
				return nil, err
			}
		case seriesSample, version2.histogram, version2.exemplar:
			from, to = min(from, start), len(data)-len(m.rest)
			e.metadata.native = e.metadata.native || m.tag == version2.histogram
		default:
			m.skip(seriesLabel, seriesSample, version2.histogram, version2.exemplar, seriesMetadataV2)
		}
	}
	e.content, d.symbols.refs = data[from:to], refs
	return refs, m.err
}

func (d *decoderV2) write(e *entry, key tsdb.Fingerprint) error {
	if err := d.resolve(e, key); err != nil {
		return err
	}
	if e.refusal == nil && d.symbols.isNews(&e.metadata) {
		d.seriesMetadata(e)
	}
	return d.writeContent(e)
}
