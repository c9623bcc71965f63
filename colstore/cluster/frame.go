package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// MaxMessageSize bounds a request, a reply, and each piece of a stream.
const MaxMessageSize = colstore.MaxBatchSize + 1<<20

const maxMethodSize = 255

var errMalformed = errors.New("malformed message from another node")

// frameKind is the first byte of a frame. docs/formats/cluster.md describes them.
type frameKind byte

const (
	frameHello frameKind = iota + 1
	frameCall
	framePiece
	frameReply   // ends a call that succeeded
	frameFailure // ends a call whose handler failed
	frameRefusal // ends a call that reached no handler
	frameEarly   // is a refusal by a node that has not started, and lacks the method
)

// header is what comes before a frame's body.
type header struct {
	kind    frameKind
	size    int
	version uint64 // of the newest manifest that the sender knows
	method  string
}

const headerSize = 14 // without the method

func (h header) append(dst []byte) []byte {
	dst = append(dst, byte(h.kind), byte(len(h.method)))
	dst = binary.LittleEndian.AppendUint32(dst, uint32(h.size))
	dst = binary.LittleEndian.AppendUint64(dst, h.version)
	return append(dst, h.method...)
}

// headerBuffer has room for any header.
type headerBuffer [headerSize + maxMethodSize]byte

func readHeader(r io.Reader, buf *headerBuffer) (header, error) {
	if _, err := io.ReadFull(r, buf[:headerSize]); err != nil {
		return header{}, err
	}
	kind, method, size := frameKind(buf[0]), buf[headerSize:][:buf[1]], binary.LittleEndian.Uint32(buf[2:])
	if kind < frameHello || kind > frameEarly || size > MaxMessageSize {
		return header{}, errMalformed
	}
	_, err := io.ReadFull(r, method)
	return header{kind, int(size), binary.LittleEndian.Uint64(buf[6:]), string(method)}, err
}

// readBody appends size bytes to dst, which grows only as fast as they arrive.
func readBody(r io.Reader, dst []byte, size int) ([]byte, error) {
	for size > 0 {
		step := min(size, max(len(dst), 1<<20))
		dst = slices.Grow(dst, step)
		if _, err := io.ReadFull(r, dst[len(dst):][:step]); err != nil {
			return nil, err
		}
		dst, size = dst[:len(dst)+step], size-step
	}
	return dst, nil
}

func checkSize(message []byte) error {
	if len(message) > MaxMessageSize {
		return fmt.Errorf("%w: a message between nodes takes %d bytes, and the limit is %d", colstore.ErrInvalid, len(message), MaxMessageSize)
	}
	return nil
}
