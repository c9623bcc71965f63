// Package dump reads and writes Halite's export format: JSON lines that hold
// everything a database knows of its series. docs/formats/export.md defines it.
//
// Invariants:
//   - What is written reads back bit for bit.
//   - A line means the same wherever it stands, so lines can be sent in batches,
//     and a bad one costs no other.
//   - An export opens with a header and closes with an end line; one that was
//     cut short cannot pass for whole.
//   - What is written is ASCII, which no editor or shell re-encodes wrongly.
package dump

import (
	"github.com/prometheus/prometheus/model/exemplar"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// Version is the version of the format that this package reads and writes.
const Version = 1

// ContentType is the media type of an export.
const ContentType = "application/x-ndjson"

// The first line of every export, and the shortest last one.
const (
	HeaderLine = `{"halite_export":1}` + "\n"
	EndLine    = `{"end":{}}` + "\n"
)

// Limits on one line.
const (
	MaxLineBytes = 16 << 20
	maxLineItems = 1 << 20 // JSON values; each takes far more memory than text
)

// Kind is what a line holds.
type Kind uint8

// The kinds of line.
const (
	KindHeader Kind = iota + 1
	KindSeries
	KindMetadata
	KindNote
	KindEnd
)

// Record is one line. Only the fields of its kind have a meaning.
type Record struct {
	Kind Kind

	Version int64 // KindHeader

	Labels    []tsdb.Label // KindSeries
	Samples   Samples
	Exemplars []exemplar.Exemplar

	Metadata tsdb.Metadata // KindMetadata

	Note tsdb.Note // KindNote

	Totals Totals // KindEnd
}

// Samples is some samples of one series.
type Samples struct {
	column.Run
	Histograms []tsdb.Histogram // one for each cell of kind column.Empty
	Starts     []int64          // empty, or one for each cell; 0 is unknown
}

// Reset empties s and keeps its buffers.
func (s *Samples) Reset() {
	s.Run.Reset()
	clear(s.Histograms)
	s.Histograms, s.Starts = s.Histograms[:0], s.Starts[:0]
}

// AppendHistogram adds a sample whose value is h.
func (s *Samples) AppendHistogram(t int64, h tsdb.Histogram) {
	s.Append(t, column.Number{Kind: column.Empty})
	s.Histograms = append(s.Histograms, h)
}

// Totals counts what was exported or imported.
type Totals struct {
	Samples   int64 `json:"samples"` // histograms and stale markers included
	Exemplars int64 `json:"exemplars"`
	Metadata  int64 `json:"metadata"`
	Notes     int64 `json:"notes,omitempty"`
}

// Add adds o to t.
func (t *Totals) Add(o Totals) {
	t.Samples += o.Samples
	t.Exemplars += o.Exemplars
	t.Metadata += o.Metadata
	t.Notes += o.Notes
}
