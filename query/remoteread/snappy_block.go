package remoteread

import (
	"bytes"
	"encoding/binary"
	"io"
	"net"

	"github.com/klauspost/compress/s2"
	"google.golang.org/protobuf/encoding/protowire"
)

// pieceSize is about how many bytes are compressed at once.
const pieceSize = 256 << 10

// snappyBlock builds one snappy block without ever holding its plain bytes. A
// block is its length, then operations that refer back only by distance. So the
// operations of blocks that were compressed apart can be joined.
type snappyBlock struct {
	size       int      // plain bytes so far
	compressed int      // bytes in pieces
	pieces     [][]byte // operations
	pending    []byte   // plain bytes that follow the pieces
	scratch    []byte
}

func (b *snappyBlock) write(p []byte) {
	b.size += len(p)
	if b.pending = append(b.pending, p...); len(b.pending) >= pieceSize {
		b.flush()
	}
}

func (b *snappyBlock) flush() {
	b.pieces, b.pending = append(b.pieces, b.compress(b.pending)), b.pending[:0]
}

func (b *snappyBlock) compress(plain []byte) []byte {
	b.scratch = s2.EncodeSnappy(b.scratch[:cap(b.scratch)], plain)
	b.compressed += len(b.scratch)
	return bytes.Clone(b.scratch[protowire.SizeVarint(uint64(len(plain))):])
}

// reserve leaves a place for bytes that are not yet known.
func (b *snappyBlock) reserve() (place int) {
	b.flush()
	b.pieces = append(b.pieces, nil)
	return len(b.pieces) - 1
}

func (b *snappyBlock) fill(place int, p []byte) {
	b.size += len(p)
	b.pieces[place] = b.compress(p)
}

// finish returns the block and its compressed size.
func (b *snappyBlock) finish() (block io.Reader, size int) {
	b.flush()
	all := append(net.Buffers{binary.AppendUvarint(nil, uint64(b.size))}, b.pieces...)
	for _, piece := range all {
		size += len(piece)
	}
	return &all, size
}
