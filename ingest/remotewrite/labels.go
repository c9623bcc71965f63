package remotewrite

import (
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// labelFields returns the label fields of a 1.0 entry, joined together, and
// the offset of the first field that is not a label.
func labelFields(entry []byte) (fields []byte, offset int, err error) {
	m := message{rest: entry}
	for start := 0; m.next(); start = len(entry) - len(m.rest) {
		switch end := len(entry) - len(m.rest); {
		case m.tag != seriesLabel:
		case start == offset:
			fields, offset = entry[:end:end], end
		default:
			fields = append(fields, entry[start:end]...)
		}
	}
	return fields, offset, m.err
}

// appendLabels decodes the labels among the fields of a 1.0 entry.
func appendLabels(dst []tsdb.Label, fields []byte) ([]tsdb.Label, error) {
	m := message{rest: fields}
	for m.next() {
		if m.tag != seriesLabel {
			continue
		}
		var label tsdb.Label
		pair := message{rest: m.data}
		for pair.next() {
			switch pair.tag {
			case labelName:
				label.Name = pair.data
			case labelValue:
				label.Value = pair.data
			default:
				pair.skip(labelName, labelValue)
			}
		}
		if pair.err != nil {
			return dst, pair.err
		}
		dst = append(dst, label)
	}
	return dst, m.err
}

// describeEntry spells the labels of a 1.0 entry as they were sent.
func describeEntry(entry []byte) []byte {
	ls, _ := appendLabels(nil, entry) // a broken entry fails its whole request
	var b labels.ScratchBuilder
	for _, l := range ls {
		b.Add(ingest.Excerpt(l.Name), ingest.Excerpt(l.Value))
	}
	return []byte(b.Labels().String())
}
