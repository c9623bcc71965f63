package opentsdb

import (
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/query/internal/jsontext"
)

// What a request is charged for the parts of its answer. Package tsdb charges the notes.
const (
	// The least for a name and for a series in a list, with their JSON.
	nameBytes   = 128
	listedBytes = 1024

	describedBytes = 512 // a name's uidmeta, if that is blank
	tagBytes       = 64  // the lists from which a TSUID is made

	// jsonCopies covers a buffer that has doubled, and the copy that is sent.
	jsonCopies = 3
)

// shownBytes is the memory of a text on its way into an answer.
func shownBytes(text string) int { return jsonCopies * jsontext.StringSize(text) }

// listedSeriesBytes is the memory of a series in a list, which depends on its labels if they are long.
func listedSeriesBytes(set labels.Labels) (size int) {
	set.Range(func(l labels.Label) { size += shownBytes(l.Name) + shownBytes(l.Value) })
	return max(listedBytes, size)
}
