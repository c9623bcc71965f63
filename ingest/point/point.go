// Package point reads OpenTSDB's data points and appends them to a tsdb. Its
// rules for timestamps, values and tags hold for every form that a point can
// take: a telnet line, a line of a file, a JSON object.
//
// Parsers return slices of their input and allocate only for an error. Every
// error is a *tsdb.Refusal, in OpenTSDB's words where it has them.
package point

import (
	"bytes"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// Reasons for refusing a point.
const (
	ReasonMissingField     tsdb.Reason = "missing_field"
	ReasonInvalidNumber    tsdb.Reason = "invalid_number"
	ReasonInvalidTimestamp tsdb.Reason = "invalid_timestamp"
	ReasonInvalidTag       tsdb.Reason = "invalid_tag"
	ReasonDuplicateTag     tsdb.Reason = "duplicate_tag"
	ReasonIllegalCharacter tsdb.Reason = "illegal_character"
)

// A Point is a sample whose series is still spelled as it was sent.
type Point struct {
	Source       []byte // the text of the whole point
	Metric, Tags []byte // not yet checked
	Time         int64  // ms
	Value        column.Number
}

var metricLabel = []byte("__name__")

// Labels turns tags, in place, into the label set of a series of metric. It
// drops empty values and a pair's repeats, and refuses a key with two values.
func Labels(metric []byte, tags []tsdb.Label) ([]tsdb.Label, error) {
	ls := append(tags, tsdb.Label{Name: metricLabel, Value: metric})
	ls = slices.DeleteFunc(ls, func(l tsdb.Label) bool { return len(l.Value) == 0 })
	slices.SortFunc(ls, func(a, b tsdb.Label) int { return bytes.Compare(a.Name, b.Name) })
	ls = slices.CompactFunc(ls, func(a, b tsdb.Label) bool {
		return bytes.Equal(a.Name, b.Name) && bytes.Equal(a.Value, b.Value)
	})
	for i := 1; i < len(ls); i++ {
		if bytes.Equal(ls[i-1].Name, ls[i].Name) {
			key := ingest.Excerpt(ls[i].Name)
			return nil, ingest.Refuse(ReasonDuplicateTag, "duplicate tag: %s=%s, tags={%s=%s}",
				key, ingest.Excerpt(ls[i].Value), key, ingest.Excerpt(ls[i-1].Value))
		}
	}
	return ls, nil
}
