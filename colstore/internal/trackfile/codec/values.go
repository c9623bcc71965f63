package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
)

// The length of a chunk of values weighs ten bytes of overhead against the cells
// that a short read decodes in vain.
const (
	valueChunkLen = 720 // the usual one: two hours at 10 s
	// Values of noisyBits or more take longer to decode, and bear the overhead better.
	noisyChunkLen = 240
	noisyBits     = 4
)

// form tells what a chunk's main sequence holds. Up to maxScale it is the digits
// of floats with that many decimal places.
type form uint8

const (
	floatBits   form = maxScale + 1 + iota
	nanPayloads      // the floats' bits less infinityBits
	integers
	empties
)

const infinityBits = 0x7ff << 52

// A chunk's first byte is its form and these flags.
const (
	formMask       = 1<<5 - 1
	hasCorrections = 1 << 5 // a sequence to add to the floats' bits
	hasKinds       = 1 << 6 // a sequence that turns floats into other kinds
	hasSize        = 1 << 7 // set in all but the last chunk
)

// The elements of a sequence of kinds.
const (
	plainFloat = iota
	wholeFloat // an Int, stored as the float of equal value
	noValue    // an Empty
	intBits    // an Int that no float equals, stored as the float with its bits
)

// AppendValues adds the column for run's values and kinds to dst.
func (e *Encoder) AppendValues(dst []byte, run *column.Run) []byte {
	limit := valueChunkLen
	for at, total := 0, run.Len(); at < total; {
		chunk := run.Slice(at, min(total, at+maxChunk))
		n := cutValues(&chunk, limit)
		head := e.encodeChunk(&chunk)
		if limit = valueChunkLen; 8*len(e.body) >= noisyBits*n {
			limit = noisyChunkLen // the next is likely to be the same
		}
		if at += n; at == total {
			if head == 0 && len(e.body) == 0 {
				return dst // a missing chunk reads as zeros
			}
			return append(append(dst, head), e.body...)
		}
		dst = append(dst, head|hasSize)
		if size := uint64(len(e.body)) << 1; n == valueChunkLen {
			dst = binary.AppendUvarint(dst, size)
		} else {
			dst = binary.AppendUvarint(binary.AppendUvarint(dst, size|1), uint64(n))
		}
		dst = append(dst, e.body...)
	}
	return dst
}

// cutValues returns the length of the chunk with which run begins, and shortens
// run to the cells to encode: one if they are all the same, since a constant
// sequence is the same at any length.
func cutValues(run *column.Run, limit int) int {
	same, n := constantPrefix(run), min(run.Len(), limit)
	// Series often end in a NaN as a marker. In a chunk of its own it takes a few
	// bytes, and spares the others a sequence of corrections.
	if n == run.Len() && run.Kind(n-1) == column.Float && math.IsNaN(run.Values[n-1]) {
		n--
	}
	if same >= n {
		*run = run.Slice(0, 1)
		return same
	}
	*run = run.Slice(0, n)
	return n
}

func constantPrefix(run *column.Run) int {
	first := bitsOf(run.Values[0])
	n := slices.IndexFunc(run.Values, func(v float64) bool { return bitsOf(v) != first })
	if n < 0 {
		n = run.Len()
	}
	if len(run.Kinds) > 0 {
		n = oneKindPrefix(run.Kinds[:n])
	}
	return n
}

func oneKindPrefix(kinds []column.Kind) int {
	for i, k := range kinds {
		if k != kinds[0] {
			return i
		}
	}
	return len(kinds)
}

// encodeChunk leaves the chunk's sequences in e.body and returns its first byte.
func (e *Encoder) encodeChunk(chunk *column.Run) byte {
	e.body, e.main = e.body[:0], intseq.Resize(e.main, chunk.Len())
	switch {
	case oneKindPrefix(chunk.Kinds) < len(chunk.Kinds):
		e.separateKinds(chunk)
		e.body = e.sequences.AppendSized(e.body, e.kinds)
		return hasKinds | e.encodeFloats(e.floats)
	case chunk.Kind(0) == column.Float && chunk.Len() == 1 && math.IsNaN(chunk.Values[0]):
		e.main[0] = bitsOf(chunk.Values[0]) - infinityBits
		e.body = e.sequences.Append(e.body, e.main)
		return byte(nanPayloads)
	case chunk.Kind(0) == column.Float:
		return e.encodeFloats(chunk.Values)
	case chunk.Kind(0) == column.Int:
		e.body = e.sequences.Append(e.body, asBits(chunk.Values))
		return byte(integers)
	}
	return byte(empties)
}

// separateKinds makes one smooth sequence of a series such as 1, 1.5, 2, which
// text protocols deliver as a mix of kinds.
func (e *Encoder) separateKinds(chunk *column.Run) {
	e.kinds, e.floats = intseq.Resize(e.kinds, chunk.Len()), intseq.Resize(e.floats, chunk.Len())
	var last float64
	for i, v := range chunk.Values {
		whole := bitsOf(v)
		switch kind := chunk.Kinds[i]; {
		case kind == column.Float:
			e.kinds[i], last = plainFloat, v
		case kind == column.Empty:
			e.kinds[i] = noValue
		case -1<<53 <= whole && whole <= 1<<53:
			e.kinds[i], last = wholeFloat, float64(whole)
		default:
			e.kinds[i], last = intBits, v
		}
		e.floats[i] = last
	}
}

func (e *Encoder) encodeFloats(values []float64) (head byte) {
	if !toWhole(e.main, values) {
		scale := chooseScale(values)
		if head = byte(scale); scale == floatBits {
			e.body = e.sequences.Append(e.body, asBits(values))
			return head
		}
		if e.extra = intseq.Resize(e.extra, len(values)); toDecimals(e.main, e.extra, values, scale) {
			e.body = e.sequences.AppendSized(e.body, e.extra)
			head |= hasCorrections
		}
	}
	e.body = e.sequences.Append(e.body, e.main)
	return head
}
