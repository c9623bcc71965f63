package remotewrite

import (
	"errors"
	"math/bits"

	"github.com/prometheus/common/model"
	"google.golang.org/protobuf/encoding/protowire"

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
	maxExpansion = 2 * ingest.MaxBodySize

	reasonBadReference tsdb.Reason = "bad_symbol_reference"
)

var (
	errTooManySymbols = ingest.Refuse(ingest.ReasonTooLarge, "a request may have at most %d symbols", maxSymbols)
	errExpansion      = ingest.Refuse(ingest.ReasonTooLarge, "a request's new series, exemplars and metadata may have at most %d bytes of text", maxExpansion)
	errOddReferences  = ingest.Refuse(reasonBadReference, "the label references do not come in pairs")

	// errBrokenReference is no refusal: the message is not well formed.
	errBrokenReference = errors.New("a label reference is not a varint")
)

// A symbolTable holds the strings of one 2.0 request.
type symbolTable struct {
	symbols  []symbol
	texts    [][]byte
	expanded int    // bytes, towards maxExpansion
	refs     []byte // scratch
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
// it notes the metric's name and the HA labels.
func (t *symbolTable) fingerprint(refs []byte, metric *uint32, from *origin) (tsdb.Fingerprint, error) {
	// Without this, a label and its mirror image would give the halves the same two terms.
	const skew = 0x9e3779b97f4a7c15
	var low, high uint64
	symbols := t.symbols
	for len(refs) > 0 {
		n, nameSize := shortVarint(refs)
		v, valueSize := shortVarint(refs[nameSize:])
		size := nameSize + valueSize
		if valueSize == 0 || int(max(n, v)) >= len(symbols) {
			var err error
			if n, v, size, err = t.firstPair(refs); err != nil {
				return tsdb.Fingerprint{}, err
			}
		}
		refs = refs[size:]
		name, value := &symbols[n], &symbols[v]
		low += foldedProduct(name.hash[0], value.hash[1])
		high += foldedProduct(name.hash[1]^skew, value.hash[0])
		if name.role == ordinary {
			continue
		}
		switch text := t.texts[v]; {
		case name.role == namesCluster:
			from.set(&from.cluster, text)
		case name.role == namesReplica:
			from.set(&from.replica, text)
		case len(text) > 0:
			*metric = v
		}
	}
	return tsdb.Fingerprint{low, high}, nil
}

// firstPair decodes and checks the first two of a packed list of references.
func (t *symbolTable) firstPair(refs []byte) (name, value uint32, size int, err error) {
	var pair [2]uint32
	for i := range pair {
		if size == len(refs) {
			return 0, 0, 0, errOddReferences
		}
		ref, n := protowire.ConsumeVarint(refs[size:])
		if n < 0 {
			return 0, 0, 0, errBrokenReference
		}
		if pair[i], size = uint32(ref), size+n; int(pair[i]) >= len(t.symbols) {
			return 0, 0, 0, t.outOfRange(pair[i])
		}
	}
	return pair[0], pair[1], size, nil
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
			t.refs = m.appendPacked(t.refs)
		} else {
			m.skip(seriesLabel)
		}
	}
	if m.err != nil {
		return dst, m.err
	}
	for refs := t.refs; len(refs) > 0; {
		name, value, size, err := t.firstPair(refs)
		if err == nil {
			err = t.expand(labelOverhead + len(t.texts[name]) + len(t.texts[value]))
		}
		if err == nil && len(dst) == ingest.MaxSentLabels {
			err = ingest.ErrTooManyLabels
		}
		if err != nil {
			return dst, err
		}
		dst, refs = append(dst, tsdb.Label{Name: t.texts[name], Value: t.texts[value]}), refs[size:]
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
