package remotewrite

import (
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// maxSamples bounds the samples of one request, and so the size of its commit.
// Only samples with no timestamp are small enough to reach it.
const maxSamples = ingest.MaxBodySize / 8

var (
	errTooMany   = ingest.Refuse(ingest.ReasonTooLarge, "a request may have at most %d samples", maxSamples)
	errHistogram = ingest.Refuse("native_histogram", "native histograms are not supported")
	errExemplar  = ingest.Refuse("exemplar", "exemplars are not supported")
)

// A writer takes what a decoder finds in one request, in terms that do not
// depend on the protocol's version, and keeps account of it.
type writer struct {
	appender *tsdb.Appender
	stored   int
	tally    ingest.Tally
}

// A series is the verdict on an entry's labels.
type series struct {
	ref     tsdb.Ref
	refusal error // if not nil, ref means nothing
}

// sample appends a float sample or counts its refusal. describe names the series.
func (w *writer) sample(s series, t int64, bits uint64, describe func() []byte) {
	err := s.refusal
	if w.stored == maxSamples {
		err = errTooMany
	} else if err == nil {
		err = w.appender.Append(s.ref, t, column.Number{Kind: column.Float, Bits: bits})
	}
	if err != nil {
		w.tally.Add(err, 1, describe)
		return
	}
	w.stored++
}
