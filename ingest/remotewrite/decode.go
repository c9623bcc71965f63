package remotewrite

import (
	"fmt"
	"sync"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/tsdb"
)

// scratch is the memory that decoding a request takes. It is given back before
// the commit, so that requests waiting for the disk hold none.
type scratch struct {
	message []byte
	symbols symbolTable
	queue   queue
	writer  writer
	v1      decoderV1
	v2      decoderV2
}

var scratches = sync.Pool{New: func() any { return new(scratch) }}

// decodeBody appends what a compressed message holds. poll is nil without HA.
func decodeBody(v *version, appender *tsdb.Appender, poll *poll, body []byte, room room) (_ account, err error) {
	s := scratches.Get().(*scratch)
	defer func() {
		if poll != nil {
			poll.last, poll.lastOf = nil, origin{} // it points into the message
		}
		*s = scratch{message: ingest.Recycle(s.message), symbols: s.symbols.recycled()}
		scratches.Put(s)
	}()
	if s.message, err = decompress(s.message, body, room.message); err != nil {
		return account{}, err
	}
	s.writer = writer{version: v, appender: appender, room: room.samples, poll: poll}
	if v == version1 {
		s.v1 = decoderV1{writer: &s.writer, queue: &s.queue}
		err = s.v1.decode(s.message)
	} else {
		s.v2 = decoderV2{&s.writer, &s.queue, &s.symbols}
		err = s.v2.decode(s.message)
	}
	if err != nil {
		return account{}, fmt.Errorf("the body is not a valid %s: %w", v.message, err)
	}
	return s.writer.account, nil
}
