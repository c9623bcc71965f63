package remotewrite

import (
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// The fields of a 1.0 Label.
const (
	labelName  = 1<<3 | delimited
	labelValue = 2<<3 | delimited
)

// labelFields returns the label fields of a 1.0 entry, joined together, and
// the offset of the first field that is not a label.
func labelFields(entry []byte) (fields []byte, offset int, err error) {
	m := message{rest: entry}
	for start := 0; m.next(); start = len(entry) - len(m.rest) {
		switch end := len(entry) - len(m.rest); {
		case m.tag != seriesLabel:
			m.skip(seriesLabel)
		case start == offset:
			fields, offset = entry[:end:end], end
		default:
			fields = append(fields, entry[start:end]...)
		}
	}
	return fields, offset, m.err
}

// appendLabelsV1 decodes the labels of a 1.0 TimeSeries or Exemplar.
func appendLabelsV1(dst []tsdb.Label, fields []byte) ([]tsdb.Label, error) {
	m := message{rest: fields}
	for m.next() {
		if m.tag != seriesLabel {
			m.skip(seriesLabel)
			continue
		}
		label, err := decodeLabel(m.data)
		if err == nil && len(dst) == ingest.MaxSentLabels {
			err = ingest.ErrTooManyLabels
		}
		if err != nil {
			return dst, err
		}
		dst = append(dst, label)
	}
	return dst, m.err
}

func decodeLabel(data []byte) (label tsdb.Label, err error) {
	m := message{rest: data}
	for m.next() {
		switch m.tag {
		case labelName:
			label.Name = m.data
		case labelValue:
			label.Value = m.data
		default:
			m.skip(labelName, labelValue)
		}
	}
	return label, m.err
}

// originV1 finds the HA labels of a 1.0 entry, and a tail of it that holds all
// but labels. Damage is left for the writing of the entry to report.
func originV1(entry []byte, clusterLabel, replicaLabel string) (from origin, content []byte) {
	mayBeWanted := func(label []byte) bool {
		name, _ := shortField(label, labelName)
		return name == nil || string(name) == clusterLabel || string(name) == replicaLabel
	}
	note := func(data []byte) {
		switch label, _ := decodeLabel(data); string(label.Name) {
		case clusterLabel:
			from.set(&from.cluster, label.Value)
		case replicaLabel:
			from.set(&from.replica, label.Value)
		}
	}
	for content = entry; ; {
		label, rest := shortField(content, seriesLabel)
		if label == nil {
			break
		}
		if content = rest; mayBeWanted(label) {
			note(label)
		}
	}
	for m := (message{rest: content}); m.next(); {
		if m.tag == seriesLabel {
			note(m.data)
		}
	}
	return from, content
}
