package codec

import (
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
	"github.com/halitedb/halite/colstore/internal/wire"
)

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
	f := form(head & formMask)
	if in.Err() != nil || f >= integers && head&(hasKinds|hasCorrections) != 0 {
		return wire.ErrMalformed
	}
	kind, err := d.readMain(values, f, main, skip)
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
	case f == nanPayloads:
		bits := asBits(values)
		err := intseq.Decode(&d.sequences, bits, src, skip)
		for i := range bits {
			bits[i] += infinityBits
		}
		return column.Float, err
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
	bits := asBits(values)
	for i, c := range corrections {
		bits[i] += c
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
