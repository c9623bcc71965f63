package codec

import (
	"encoding/binary"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// valueChunkLen is the usual length of a chunk of values: two hours at 10 s. It
// weighs ten bytes of overhead against the cells that a short read decodes in vain.
const valueChunkLen = 720

// form tells what a chunk's main sequence holds. Up to maxScale it is the digits
// of floats with that many decimal places.
type form uint8

const (
	floatBits form = maxScale + 1 + iota
	integers
	empties
)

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
	for at, total := 0, run.Len(); at < total; {
		chunk := run.Slice(at, min(total, at+maxChunk))
		n, distinct := constantPrefix(&chunk), 1
		if usual := min(chunk.Len(), valueChunkLen); n < usual {
			n, distinct = usual, usual
		}
		// A constant sequence is the same at any length.
		chunk = chunk.Slice(0, distinct)
		head := e.encodeChunk(&chunk)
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

// ReadValues completes dst, which has more times than values. It takes the
// values that are lacking, and their kinds, from the column src, beginning at
// position first. After an error dst is fit only to be truncated.
func (d *Decoder) ReadValues(dst *column.Run, src []byte, first int) error {
	in := wire.NewDecoder(src)
	times := dst.Times
	for n := len(times) - len(dst.Values); n > 0; {
		var head byte
		if in.Len() > 0 {
			head = in.Byte()
		}
		size, count := uint64(in.Len()), uint64(maxChunk)
		if head&hasSize != 0 {
			if size, count = in.Uvarint(), valueChunkLen; size&1 == 1 {
				count = in.Uvarint()
			}
			size >>= 1
		}
		body := in.Take(size)
		if in.Err() != nil || count > maxChunk || head&hasSize == 0 && first+n > maxChunk {
			return wire.ErrMalformed
		}
		if first >= int(count) {
			first -= int(count)
			continue
		}
		take := min(n, int(count)-first)
		dst.Times = times[:len(dst.Values)+take] // MarkKind goes by the times
		if err := d.readChunk(dst, head, body, first, take); err != nil {
			return err
		}
		first, n = 0, n-take
	}
	return nil
}

// readChunk adds to dst the n cells that follow the chunk's first skip.
func (d *Decoder) readChunk(dst *column.Run, head byte, body []byte, skip, n int) error {
	var values []float64
	dst.Values, values = extend(dst.Values, n)
	in := wire.NewDecoder(body)
	var kinds, corrections []byte
	if head&hasKinds != 0 {
		kinds = in.Bytes()
	}
	if head&hasCorrections != 0 {
		corrections = in.Bytes()
	}
	main := in.Take(uint64(in.Len()))
	if in.Err() != nil {
		return in.Err()
	}
	kind, err := d.readMain(values, form(head&formMask), main, skip)
	if err == nil && len(corrections) > 0 {
		err = d.correct(values, corrections, skip)
	}
	if err == nil && len(kinds) > 0 {
		dst.MarkKind(column.Int, n)
		return d.restoreKinds(values, dst.Kinds[dst.Len()-n:], kinds, skip)
	}
	dst.MarkKind(kind, n)
	return err
}

func (d *Decoder) readMain(values []float64, f form, src []byte, skip int) (column.Kind, error) {
	switch {
	case f <= maxScale:
		err := intseq.Decode(&d.sequences, values, src, skip)
		if power := powersOfTen[f]; f > 0 {
			for i := range values {
				values[i] /= power
			}
		}
		return column.Float, err
	case f == floatBits:
		return column.Float, intseq.Decode(&d.sequences, asBits(values), src, skip)
	case f == integers:
		return column.Int, intseq.Decode(&d.sequences, asBits(values), src, skip)
	case f == empties:
		clear(values)
		return column.Empty, nil
	}
	return column.Float, wire.ErrMalformed
}

func (d *Decoder) correct(values []float64, src []byte, skip int) error {
	corrections, err := d.readExtra(src, skip, len(values))
	for i, bits := 0, asBits(values); i < len(bits); i++ {
		bits[i] += corrections[i]
	}
	return err
}

func (d *Decoder) restoreKinds(values []float64, kinds []column.Kind, src []byte, skip int) error {
	stored, err := d.readExtra(src, skip, len(values))
	for i, kind := range stored {
		switch kind {
		case plainFloat:
			kinds[i] = column.Float
		case wholeFloat:
			kinds[i], values[i] = column.Int, withBits(int64(values[i]))
		case noValue:
			kinds[i], values[i] = column.Empty, 0
		case intBits:
			kinds[i] = column.Int
		default:
			return wire.ErrMalformed
		}
	}
	return err
}
