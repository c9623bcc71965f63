package tsdb

import (
	"encoding/binary"
	"errors"
	"math"

	"github.com/halitedb/halite/tsdb/wire"
)

// The value of a cell is made of package wire's numbers and texts, and of big-endian floats.

var errMalformedCell = errors.New("malformed cell")

// finishCell reports whether a value was sound, and was read to its end.
func finishCell(d *wire.Decoder) error {
	if d.Finish() != nil {
		return errMalformedCell
	}
	return nil
}

func appendFloats(dst []byte, floats ...float64) []byte {
	for _, f := range floats {
		dst = binary.BigEndian.AppendUint64(dst, math.Float64bits(f))
	}
	return dst
}

func decodeFloat(d *wire.Decoder) float64 {
	if bits := d.Take(8); bits != nil {
		return math.Float64frombits(binary.BigEndian.Uint64(bits))
	}
	return 0
}

// decodeFloats returns nil for none.
func decodeFloats(d *wire.Decoder, count uint64) []float64 {
	n := d.Count(count)
	if n == 0 {
		return nil
	}
	floats := make([]float64, n)
	for i := range floats {
		floats[i] = decodeFloat(d)
	}
	return floats
}
