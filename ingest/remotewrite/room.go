package remotewrite

import (
	"errors"
	"math"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/ingest"
)

// room is the memory, in bytes, within which a request is decoded. Nearly every
// request fits in its likelyRoom. Any other is decoded again, alone, in fullRoom.
type room struct{ message, samples int }

var (
	fullRoom = room{ingest.MaxBodySize, math.MaxInt - ingest.MaxBodySize}

	errNoRoom = errors.New("the request needs more memory than it has reserved")
)

func likelyRoom(v *version, body []byte) room {
	size, factor := likelySize(body), httpkit.WorkPerByte
	if v != version1 {
		factor *= 3 // new series spell out what their references stand for
	}
	return room{size, factor * size}
}
