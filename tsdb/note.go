package tsdb

import (
	"crypto/sha256"
	"encoding/binary"

	"github.com/prometheus/prometheus/model/labels"
)

// Note is something that people wrote about the data: an *Annotation, a *NameMeta
// or a *SeriesMeta. It names its subject by text, not by UID, so it means the same
// in any database. It outlives the samples, and is stored as its JSON.
//
// In a server, those that a call returns or stores count against the memory of its request.
type Note interface {
	// place returns where the note is stored, or a *Refusal.
	place() (family string, row []byte, err error)
	text() *Text
}

// Text is the free text that every Note has.
type Text struct {
	Description string            `json:"description,omitempty"`
	Notes       string            `json:"notes,omitempty"`
	Custom      map[string]string `json:"custom,omitempty"`
}

func (t *Text) text() *Text { return t }

// Annotation marks an event. Its Series and Start identify it.
type Annotation struct {
	// Series is empty for a global annotation.
	Series labels.Labels `json:"series"`
	// Start and End are in milliseconds. End is 0 if the event has none.
	Start int64 `json:"start"`
	End   int64 `json:"end,omitempty"`
	Text
}

// NameMeta describes a name, as OpenTSDB's uidmeta does. Its Kind and Name identify it.
type NameMeta struct {
	Kind NameKind `json:"kind"`
	Name string   `json:"name"`
	// Created is when the note was first stored, in milliseconds.
	Created     int64  `json:"created,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
	Text
}

// SeriesMeta describes a series, as OpenTSDB's tsmeta does. Its Series identifies it.
type SeriesMeta struct {
	Series labels.Labels `json:"series"`
	// Created is when the note was first stored, in milliseconds.
	Created     int64  `json:"created,omitempty"`
	DisplayName string `json:"display_name,omitempty"`
	Units       string `json:"units,omitempty"`
	DataType    string `json:"data_type,omitempty"`
	// Retention is in days. It is only a remark, and expires nothing.
	Retention int64 `json:"retention,omitempty"`
	// Min and Max are finite, or nil.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
	Text
}

func (a *Annotation) place() (family string, row []byte, err error) {
	row = annotationPrefix(a.Series.Get(metricLabel), a.Start)
	if !a.Series.IsEmpty() {
		row, err = appendSeriesDigest(row, a.Series)
	}
	return annotationFamily, row, err
}

func (m *NameMeta) place() (family string, row []byte, err error) {
	return nameMetaFamily, []byte(string(m.Kind) + ":" + m.Name), CheckName(m.Kind, m.Name)
}

func (m *SeriesMeta) place() (family string, row []byte, err error) {
	row, err = appendSeriesDigest(appendDigest(nil, []byte(m.Series.Get(metricLabel))), m.Series)
	return seriesMetaFamily, row, err
}

func annotationPrefix(metric string, start int64) []byte {
	return binary.BigEndian.AppendUint64(appendDigest(nil, []byte(metric)), uint64(start)^1<<63)
}

// appendDigest adds a stand-in for text, which may be too long for a row key.
func appendDigest(dst, text []byte) []byte {
	sum := sha256.Sum256(text)
	return append(dst, sum[:16]...)
}

func appendSeriesDigest(dst []byte, series labels.Labels) ([]byte, error) {
	var list []Label
	series.Range(func(l labels.Label) { list = append(list, Label{[]byte(l.Name), []byte(l.Value)}) })
	set, err := appendLabelSet(nil, list)
	return appendDigest(dst, set), err
}
