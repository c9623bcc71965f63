package intseq

import "encoding/binary"

// wordBits is the most bits that one load or store moves at any bit position.
const wordBits = 56

// bitWriter appends bit fields to a buffer, least significant bit first.
type bitWriter struct {
	buf     []byte
	pending uint64
	count   uint // of pending bits, below 64
}

// put writes v, which must fit in width bits, at most 64.
func (w *bitWriter) put(v uint64, width uint) {
	w.pending |= v << (w.count & 63)
	if w.count += width; w.count >= 64 {
		w.buf = binary.LittleEndian.AppendUint64(w.buf, w.pending)
		w.count -= 64
		w.pending = v >> (width - w.count)
	}
}

// finish pads the last byte with zeros and returns the buffer.
func (w *bitWriter) finish() []byte {
	size := len(w.buf) + int(w.count+7)/8
	return binary.LittleEndian.AppendUint64(w.buf, w.pending)[:size]
}

// padding is the number of bytes that follow the contents of a bitStream.
const padding = 8

// bitStream is bit fields followed by padding, so that a load never has to
// take the end apart byte by byte. Past the end it reads as zeros.
type bitStream []byte

// load replaces the contents of s with a copy of src.
func (s *bitStream) load(src []byte) bitStream {
	*s = binary.LittleEndian.AppendUint64(append((*s)[:0], src...), 0)
	return *s
}

// word returns at least wordBits bits, from bit position at.
func (s bitStream) word(at uint) uint64 {
	i := min(at/8, uint(len(s)-padding))
	return binary.LittleEndian.Uint64(s[i:i+8:i+8]) >> (at % 8)
}

// field returns the width bits, at most 64, at bit position at.
func (s bitStream) field(at, width uint) uint64 {
	return (s.word(at)&(1<<32-1) | s.word(at+32)<<32) & (1<<width - 1)
}
