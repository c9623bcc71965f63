package blockfile

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/halitedb/halite/colstore/internal/wire"
)

// Writer writes a block file. It keeps no reference to its arguments.
type Writer struct {
	out     *bufio.Writer
	size    int64
	index   []byte
	lastKey []byte
	extras  int
	sum     uint32
}

// NewWriter returns a Writer onto out.
func NewWriter(out io.Writer) *Writer { return &Writer{out: bufio.NewWriterSize(out, 64<<10)} }

// Size returns the number of bytes written so far.
func (w *Writer) Size() int64 { return w.size }

// AddBlock writes the next data block.
func (w *Writer) AddBlock(firstKey, payload []byte) error {
	w.index = binary.AppendUvarint(w.index, uint64(len(payload))<<1)
	w.index = wire.AppendAfter(w.index, w.lastKey, firstKey)
	w.lastKey = append(w.lastKey[:0], firstKey...)
	return w.write(payload)
}

// AddExtra writes a block that has no key, and returns its number among those.
func (w *Writer) AddExtra(payload []byte) (int, error) {
	w.index = binary.AppendUvarint(w.index, uint64(len(payload))<<1|extraBlock)
	w.extras++
	return w.extras - 1, w.write(payload)
}

// Finish writes the index and the footer. A Reader keeps meta in memory.
func (w *Writer) Finish(meta []byte) error {
	index := append(wire.AppendBytes(nil, meta), w.index...)
	if err := w.write(index); err != nil {
		return err
	}
	footer := binary.LittleEndian.AppendUint32(nil, w.sum)
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(index)))
	footer = binary.LittleEndian.AppendUint32(footer, version)
	footer = binary.LittleEndian.AppendUint32(footer, wire.Checksum(0, footer))
	n, _ := w.out.Write(append(footer, magic...)) // Flush repeats the error
	w.size += int64(n)
	return w.out.Flush()
}

// write seeds the checksum with the offset, so a misplaced block is caught.
func (w *Writer) write(payload []byte) error {
	sum := wire.Checksum(uint32(w.size), payload)
	w.size += int64(len(payload)) + checksumSize
	_, _ = w.out.Write(payload) // the next Write repeats the error
	trailer := binary.LittleEndian.AppendUint32(w.out.AvailableBuffer(), sum)
	w.sum = wire.Checksum(w.sum, trailer)
	_, err := w.out.Write(trailer)
	return err
}
