package history

import (
	"errors"

	"github.com/prometheus/prometheus/tsdb/chunkenc"
)

// checkLayout refuses a chunk of histograms that claims more buckets than it has
// bits. chunkenc would allocate them all before it found the chunk too short.
func checkLayout(encoding chunkenc.Encoding, chunk []byte) error {
	if encoding == chunkenc.EncXOR || encoding == chunkenc.EncXOR2 {
		return nil
	}
	const headerBits, verbatim = 24, 255
	r := bitReader{chunk, headerBits}
	if r.bits(8) == verbatim { // the zero threshold
		r.bits(64)
	}
	r.varbit() // the schema
	left := 8 * uint64(len(chunk))
	for range 2 { // positive and negative
		for spans := r.varbit(); spans > 0 && r.at < 8*len(chunk); spans-- {
			length := r.varbit()
			if length > left {
				return errors.New("its histograms have more buckets than it can hold")
			}
			left -= length
			r.varbit() // the offset
		}
	}
	return nil
}

// bitReader reads a chunk, most significant bit first. Past the end it reads zeros.
type bitReader struct {
	chunk []byte
	at    int
}

func (r *bitReader) bits(n int) (v uint64) {
	for end := r.at + n; r.at < end; r.at++ {
		if v <<= 1; r.at < 8*len(r.chunk) {
			v |= uint64(r.chunk[r.at/8] >> (7 - r.at%8) & 1)
		}
	}
	return v
}

// varbitWidths is the width of a number in a chunk, by the ones that come before it.
var varbitWidths = [...]int{0, 3, 6, 9, 12, 18, 25, 56, 64}

func (r *bitReader) varbit() uint64 {
	ones := 0
	for ones < len(varbitWidths)-1 && r.bits(1) == 1 {
		ones++
	}
	return r.bits(varbitWidths[ones])
}
