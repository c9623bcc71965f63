// Package codec turns the times and the values of a track into two columns of
// bytes. See docs/formats/track-file.md.
//
// Invariants:
//   - Every time and every value comes back bit for bit.
//   - A column is a list of chunks that decode alone, and a read passes over the
//     chunks that it does not need.
//   - No chunk has more than maxChunk cells, which bounds what a few bytes of a
//     malformed column can make a decoder allocate.
package codec

import (
	"slices"

	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
)

// maxChunk is reached only by chunks whose size does not grow with their length.
const maxChunk = 1 << 14

// Encoder holds the scratch space for encoding. The zero value is ready for use
// by one goroutine.
type Encoder struct {
	sequences   intseq.Encoder
	main, extra []int64
	kinds       []int64
	floats      []float64
	body        []byte
}

// Decoder holds the scratch space for decoding. The zero value is ready for use
// by one goroutine.
type Decoder struct {
	sequences intseq.Decoder
	extra     []int64
}

// readExtra decodes n values that follow the first skip. They last until the next call.
func (d *Decoder) readExtra(src []byte, skip, n int) ([]int64, error) {
	d.extra = intseq.Resize(d.extra, n)
	return d.extra, intseq.Decode(&d.sequences, d.extra, src, skip)
}

// extend adds n elements to s, and also returns them alone.
func extend[T any](s []T, n int) (whole, added []T) {
	whole = slices.Grow(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}
