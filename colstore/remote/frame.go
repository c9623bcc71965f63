package remote

import (
	"encoding/binary"
	"io"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// A streamed answer is a row of frames: a kind, a four-byte big-endian size, and
// a message of that size.
const (
	frameMore  byte = iota // other frames follow
	frameLast              // the answer is complete
	frameError             // it has failed, with the error in this frame

	frameHeaderSize = 5
	// frameSize is the size from which a frame takes no more cells.
	frameSize    = 64 << 10
	maxFrameSize = 2 * colstore.MaxCellSize
)

// frame adds a frame with the message that write writes, and the kind that it returns.
func (e *encoder) frame(write func() (kind byte)) {
	start := len(e.buf)
	e.buf = append(e.buf, make([]byte, frameHeaderSize)...)
	e.forget()
	kind := write()
	e.buf[start] = kind
	binary.BigEndian.PutUint32(e.buf[start+1:], uint32(len(e.buf)-start-frameHeaderSize))
}

// readFrame reads a frame's message into buf[:0]. It never returns io.EOF, since
// a reader knows from the kind whether another frame is due.
func readFrame(r io.Reader, buf []byte) (kind byte, message []byte, err error) {
	var header [frameHeaderSize]byte
	if _, err = io.ReadFull(r, header[:]); err == nil {
		size := binary.BigEndian.Uint32(header[1:])
		if kind = header[0]; kind > frameError || size > maxFrameSize {
			return 0, nil, errMalformed
		}
		message = slices.Grow(buf[:0], int(size))[:size]
		_, err = io.ReadFull(r, message)
	}
	if err == io.EOF {
		err = io.ErrUnexpectedEOF
	}
	return kind, message, err
}
