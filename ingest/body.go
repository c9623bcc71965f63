package ingest

import (
	"github.com/halitedb/halite/tsdb"
)

// ByteOrderMark is what some editors put at the start of a UTF-8 file.
const ByteOrderMark = "\xef\xbb\xbf"

// MaxBodySize bounds a request's body, both as sent and once decompressed.
const MaxBodySize = 32 << 20

// MaxSentLabels is where a door stops decoding a series' labels, each of which takes
// far more in memory than on the wire. Empty ones count, though tsdb drops them.
const MaxSentLabels = 16 * tsdb.MaxLabels

// ErrTooManyLabels is the refusal at MaxSentLabels.
var ErrTooManyLabels = Refuse(tsdb.ReasonTooManyLabels, "the series has over %d labels, and the limit is %d", MaxSentLabels, tsdb.MaxLabels)

// Recycle returns buf emptied for the next request, or nil if it is so large
// that a pool should not hold on to it.
func Recycle(buf []byte) []byte {
	if cap(buf) > MaxBodySize/8 {
		return nil
	}
	return buf[:0]
}
