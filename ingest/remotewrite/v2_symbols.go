package remotewrite

import (
	"math/bits"

	"github.com/prometheus/common/model"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// seriesLabelUnpacked is a label reference in a field of its own, which protobuf
// allows in place of a packed list.
const seriesLabelUnpacked = 1<<3 | varint

const (
	// maxSymbols bounds the table, in which an empty symbol takes far more than
	// its two bytes on the wire.
	maxSymbols = 1 << 21
	// maxExpansion bounds the text that one request has looked at through
	// references, each of which can stand for any amount.
	maxExpansion = 8 * ingest.MaxBodySize

	reasonBadReference tsdb.Reason = "bad_symbol_reference"
)

var (
	errTooManySymbols = ingest.Refuse(ingest.ReasonTooLarge, "a request may have at most %d symbols", maxSymbols)
	errExpansion      = ingest.Refuse(ingest.ReasonTooLarge, "a request's new series, exemplars and metadata may have at most %d bytes of text", maxExpansion)
	errOddReferences  = ingest.Refuse(reasonBadReference, "the label references do not come in pairs")
)

// A symbolTable holds the strings of one 2.0 request.
type symbolTable struct {
	symbols  []symbol
	texts    [][]byte
	expanded int      // bytes, towards maxExpansion
	refs     []uint32 // scratch
}

// A symbol is what the path of a known series needs to know of a string.
type symbol struct {
	hash tsdb.Fingerprint
	role role
	// described is what the request last said of the metric of this name.
	described description
}

// A role is what a symbol means as a label's name.
type role uint8

const (
	ordinary role = iota
	namesMetric
	namesCluster
	namesReplica
)

// add appends a symbol. poll is nil unless there are HA labels to watch for.
func (t *symbolTable) add(text []byte, poll *poll) error {
	if len(t.symbols) == maxSymbols {
		return errTooManySymbols
	}
	s := symbol{hash: tsdb.FingerprintOf(tsdb.DoorRemoteWrite2, text)}
	switch {
	case string(text) == model.MetricNameLabel:
		s.role = namesMetric
	case poll == nil:
	case string(text) == poll.clusterLabel:
		s.role = namesCluster
	case string(text) == poll.replicaLabel:
		s.role = namesReplica
	}
	t.symbols, t.texts = append(t.symbols, s), append(t.texts, text)
	return nil
}

// recycled returns the table emptied for the next request.
func (t *symbolTable) recycled() symbolTable {
	if cap(t.symbols)+cap(t.refs) > 1<<17 {
		return symbolTable{}
	}
	clear(t.texts)
	return symbolTable{symbols: t.symbols[:0], texts: t.texts[:0], refs: t.refs}
}

// fingerprint combines the hashes of a label set's symbols, so the result does
// not depend on how a request numbers them. Each label adds the product of its
// name's hash and its value's, and those are as secret as the seed. On the way
// it notes the metric's name and the HA labels. Its only error is a refusal.
func (t *symbolTable) fingerprint(refs []uint32, metric *uint32, from *origin) (tsdb.Fingerprint, error) {
	// Without this, a label and its mirror image would give the halves the same two terms.
	const skew = 0x9e3779b97f4a7c15
	var low, high uint64
	symbols := t.symbols
	for ; len(refs) >= 2; refs = refs[2:] {
		if int(refs[0]) >= len(symbols) || int(refs[1]) >= len(symbols) {
			return tsdb.Fingerprint{}, t.outOfRange(max(refs[0], refs[1]))
		}
		name, value := &symbols[refs[0]], &symbols[refs[1]]
		low += foldedProduct(name.hash[0], value.hash[1])
		high += foldedProduct(name.hash[1]^skew, value.hash[0])
		if name.role == ordinary {
			continue
		}
		switch text := t.texts[refs[1]]; {
		case name.role == namesCluster:
			from.set(&from.cluster, text)
		case name.role == namesReplica:
			from.set(&from.replica, text)
		case len(text) > 0:
			*metric = refs[1]
		}
	}
	if len(refs) > 0 {
		return tsdb.Fingerprint{}, errOddReferences
	}
	return tsdb.Fingerprint{low, high}, nil
}

func foldedProduct(a, b uint64) uint64 {
	high, low := bits.Mul64(a, b)
	return high ^ low
}

// appendLabels decodes the labels of a 2.0 TimeSeries or Exemplar. With a
// refusal, it still returns those that it can.
func (t *symbolTable) appendLabels(dst []tsdb.Label, fields []byte) ([]tsdb.Label, error) {
	t.refs = t.refs[:0]
	m := message{rest: fields}
	for m.next() {
		if m.tag == seriesLabel || m.tag == seriesLabelUnpacked {
			t.refs = m.appendUint32s(t.refs)
		} else {
			m.skip(seriesLabel)
		}
	}
	if m.err != nil {
		return dst, m.err
	}
	refs := t.refs
	for ; len(refs) >= 2; refs = refs[2:] {
		if last := max(refs[0], refs[1]); int(last) >= len(t.texts) {
			return dst, t.outOfRange(last)
		}
		label := tsdb.Label{Name: t.texts[refs[0]], Value: t.texts[refs[1]]}
		if err := t.expand(labelOverhead + len(label.Name) + len(label.Value)); err != nil {
			return dst, err
		}
		dst = append(dst, label)
	}
	if len(refs) > 0 {
		return dst, errOddReferences
	}
	return dst, nil
}

// labelOverhead is about what a label takes on the wire in 1.0, beside its text.
const labelOverhead = 6

// expand accounts for the use of some bytes of text.
func (t *symbolTable) expand(bytes int) error {
	if t.expanded += bytes; t.expanded > maxExpansion {
		return errExpansion
	}
	return nil
}

func (t *symbolTable) outOfRange(ref uint32) error {
	return ingest.Refuse(reasonBadReference, "there is a reference to symbol %d, but the request has only %d", ref, len(t.symbols))
}
