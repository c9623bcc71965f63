package wire

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// AppendTimes adds a list of times. Evenly spaced ones take a byte each.
func AppendTimes(dst []byte, times []int64) []byte {
	dst = AppendInt(dst, len(times))
	var previous, gap int64
	for _, t := range times {
		dst = binary.AppendVarint(dst, t-previous-gap)
		previous, gap = t, t-previous
	}
	return dst
}

// Times undoes AppendTimes, into the memory of dst.
func (d *Decoder) Times(dst []int64) []int64 {
	n := d.Len()
	dst = slices.Grow(dst[:0], n)[:n]
	var previous, gap int64
	for i := range dst {
		if len(d.rest) > 0 && d.rest[0] == 0 {
			d.rest = d.rest[1:]
		} else {
			gap += d.Varint()
		}
		previous += gap
		dst[i] = previous
	}
	return dst
}

// AppendFloats adds a list of values, bit for bit. Each takes one byte, and those
// from the first to the last in which it differs from the value before.
func AppendFloats(dst []byte, values []float64) []byte {
	dst = slices.Grow(AppendInt(dst, len(values)), 9*len(values))
	at, room := len(dst), dst[:cap(dst)]
	var previous uint64
	for _, v := range values {
		change := math.Float64bits(v) ^ previous
		previous ^= change
		skipped := bits.TrailingZeros64(change) / 8 % 8
		change >>= 8 * skipped
		size := (bits.Len64(change) + 7) / 8
		room[at] = byte(skipped<<4 | size)
		binary.LittleEndian.PutUint64(room[at+1:], change)
		at += 1 + size
	}
	return room[:at]
}

// Floats undoes AppendFloats, into the memory of dst.
func (d *Decoder) Floats(dst []float64) []float64 {
	n := d.Len()
	dst = slices.Grow(dst[:0], n)[:n]
	rest := d.rest
	var previous uint64
	for i := range dst {
		if len(rest) == 0 || rest[0]&15 > 8 || int(rest[0]&15) >= len(rest) {
			d.Fail()
			return dst[:0]
		}
		skipped, size := rest[0]>>4, rest[0]&15
		var change uint64
		if len(rest) > 8 {
			change = binary.LittleEndian.Uint64(rest[1:])
		} else {
			var last [8]byte
			copy(last[:], rest[1:])
			change = binary.LittleEndian.Uint64(last[:])
		}
		previous ^= change & (1<<(8*size) - 1) << (8 * skipped)
		dst[i], rest = math.Float64frombits(previous), rest[1+size:]
	}
	d.rest = rest
	return dst
}

// AppendRun adds samples.
func AppendRun(dst []byte, run *column.Run) []byte {
	dst = AppendInt(AppendFloats(AppendTimes(dst, run.Times), run.Values), len(run.Kinds))
	for _, kind := range run.Kinds {
		dst = append(dst, byte(kind))
	}
	return dst
}

// Run undoes AppendRun, in place of the content of dst.
func (d *Decoder) Run(dst *column.Run) {
	dst.Times, dst.Values, dst.Kinds = d.Times(dst.Times), d.Floats(dst.Values), dst.Kinds[:0]
	for _, kind := range d.Bytes() {
		if column.Kind(kind) > column.Empty {
			d.Fail()
		}
		dst.Kinds = append(dst.Kinds, column.Kind(kind))
	}
	if len(dst.Values) != len(dst.Times) || len(dst.Kinds) > 0 && len(dst.Kinds) != len(dst.Times) {
		d.Fail()
	}
	if d.failed {
		dst.Reset()
	}
}
