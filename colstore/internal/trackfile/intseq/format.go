// Package intseq codes sequences of integers, the one building block of a track
// file's times, values and directories. See docs/formats/track-file.md.
//
// A sequence is differenced up to twice, and each difference is written as
// center + factor*residual. The residuals then take the smallest of five codings.
//
// Invariants:
//   - Arithmetic wraps, so every int64 comes back exactly.
//   - A sequence stores neither its length nor its size, and any prefix of it
//     decodes without the rest. No bytes at all stand for zeros.
//   - A sequence refers to nothing outside itself: its entropy model is one of a
//     fixed family, so no table is stored, and none is built per file or block.
package intseq

import (
	"encoding/binary"

	"github.com/halitedb/halite/colstore/internal/wire"
)

// coding is the way in which residuals are stored.
type coding uint8

const (
	constant coding = iota // all are zero
	packed                 // all have one width
	narrow                 // all are small, and entropy-coded in pairs
	wide                   // each is an entropy-coded symbol and some plain bits
	sparse                 // most are zero; two inner sequences hold the others
)

const (
	maxOrder = 2
	// maxDepth is how many sparse sequences may enclose a sequence.
	maxDepth = 2

	codingMask = 7
	orderShift = 3
	hasCenter  = 1 << 5
	hasFactor  = 1 << 6
)

// header is what turns residuals into values.
type header struct {
	coding         coding
	order          int
	seeds          [maxOrder]int64 // the first value, and the first difference
	center, factor int64
}

func (h *header) append(dst []byte) []byte {
	at := len(dst)
	dst = append(dst, byte(h.coding)|byte(h.order)<<orderShift)
	for _, seed := range h.seeds[:h.order] {
		dst = binary.AppendVarint(dst, seed)
	}
	if h.center != 0 {
		dst[at] |= hasCenter
		dst = binary.AppendVarint(dst, h.center)
	}
	if h.factor != 1 {
		dst[at] |= hasFactor
		dst = binary.AppendUvarint(dst, uint64(h.factor))
	}
	return dst
}

func (h *header) read(in *wire.Decoder) {
	flags := in.Byte()
	h.coding, h.order, h.factor = coding(flags&codingMask), int(flags>>orderShift&3), 1
	if h.order > maxOrder || flags >= hasFactor<<1 {
		in.Fail()
		return
	}
	for i := range h.order {
		h.seeds[i] = in.Varint()
	}
	if flags&hasCenter != 0 {
		h.center = in.Varint()
	}
	if flags&hasFactor != 0 {
		h.factor = int64(in.Uvarint())
	}
}

// Resize returns n elements of undefined value, in buf's array if they fit.
func Resize[T any](buf []T, n int) []T {
	if n > cap(buf) {
		return make([]T, n, max(n, 2*cap(buf)))
	}
	return buf[:n]
}
