package index

import (
	"encoding/binary"

	"github.com/cespare/xxhash/v2"
	"github.com/prometheus/prometheus/model/labels"
)

const metricLabel = "__name__"

// LabelSet is the canonical form of a series' labels: for each label, in order
// of name, the name and then the value, each after its length as a uvarint.
// Names are distinct, nothing is empty, and one label is the metric name.
type LabelSet []byte

// Append adds a label, which must sort after those already there.
func (s LabelSet) Append(name, value []byte) LabelSet {
	return appendField(appendField(s, name), value)
}

// Labels returns a copy of the labels.
func (s LabelSet) Labels() labels.Labels {
	var builder labels.ScratchBuilder
	for len(s) > 0 {
		name, value, rest, _ := cutLabel(s)
		builder.Add(string(name), string(value))
		s = rest
	}
	return builder.Labels()
}

// Hash returns the XXH64 of the label set, with seed 0. It decides the bucket,
// so it can never change.
func (s LabelSet) Hash() uint64 { return xxhash.Sum64(s) }

// Bucket returns the series' salt bucket among so many.
func (s LabelSet) Bucket(buckets int) int { return int(s.Hash() % uint64(buckets)) }

// Metric returns the metric name.
func (s LabelSet) Metric() []byte {
	for len(s) > 0 {
		name, value, rest, _ := cutLabel(s)
		if s = rest; string(name) == metricLabel {
			return value
		}
	}
	return nil
}

// IsWellFormed reports whether s is in the canonical form.
func (s LabelSet) IsWellFormed() bool {
	var previous []byte
	for rest := []byte(s); len(rest) > 0; {
		name, value, next, ok := cutLabel(rest)
		if !ok || len(value) == 0 || string(name) <= string(previous) {
			return false
		}
		previous, rest = name, next
	}
	return s.Metric() != nil
}

func appendField[T string | []byte](dst []byte, field T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// cutUvarint splits a number of at most limit off the front of src.
func cutUvarint(src []byte, limit uint64) (n uint64, rest []byte, ok bool) {
	n, size := binary.Uvarint(src)
	if size <= 0 || n > limit {
		return 0, nil, false
	}
	return n, src[size:], true
}

// cutField undoes appendField.
func cutField(src []byte) (field, rest []byte, ok bool) {
	if len(src) > 0 && src[0] < 0x80 && int(src[0]) < len(src) {
		return src[1 : 1+src[0]], src[1+src[0]:], true
	}
	n, rest, ok := cutUvarint(src, uint64(len(src)))
	if !ok || n > uint64(len(rest)) {
		return nil, nil, false
	}
	return rest[:n], rest[n:], true
}

// cutLabel splits one label off the front of a label set.
func cutLabel(src []byte) (name, value, rest []byte, ok bool) {
	name, rest, _ = cutField(src)
	value, rest, ok = cutField(rest)
	return name, value, rest, ok
}
