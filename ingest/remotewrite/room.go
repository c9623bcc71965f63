package remotewrite

import (
	"errors"
	"math"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
)

// room is the memory, in bytes, within which a request is decoded. Nearly every
// request fits in the first of its rooms. Any other is decoded again in the next.
type room struct{ message, samples int }

var (
	fullRoom = room{ingest.MaxBodySize, math.MaxInt - ingest.MaxBodySize}

	errNoRoom = errors.New("the request needs more memory than it has reserved")
)

func roomsFor(v *version, body []byte) [3]room {
	size, factor := likelySize(body), httpkit.WorkPerByte
	if v != version1 {
		factor *= 3 // new series spell out what their references stand for
	}
	samples := factor*size + 4<<10
	return [...]room{{size, samples}, {min(8*size, ingest.MaxBodySize), 8 * samples}, fullRoom}
}
