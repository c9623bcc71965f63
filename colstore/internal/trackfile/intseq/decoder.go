package intseq

import "github.com/halitedb/halite/colstore/internal/wire"

// Decoder holds the scratch space for decoding. The zero value is ready for use
// by one goroutine.
type Decoder struct {
	residuals    []int64
	symbols      []int8
	gaps, others []int64
	stream       bitStream
	inner        *Decoder
	depth        int
}

// Decode fills dst with the values of the sequence src that follow the first
// skip. A float64 takes the nearest value. Values past the sequence's end are
// arbitrary; time and memory depend on the size of src and on skip+len(dst) only.
func Decode[T int64 | float64](d *Decoder, dst []T, src []byte, skip int) error {
	if len(src) == 0 {
		clear(dst)
		return nil
	}
	in := wire.NewDecoder(src)
	var h header
	if h.read(&in); in.Err() != nil {
		return in.Err()
	}
	if h.coding == constant && h.order < maxOrder {
		first, step := h.center, int64(0)
		if h.order == 1 {
			first, step = h.seeds[0], h.center
		}
		Fill(dst, first+step*int64(skip), step)
		return nil
	}
	// The seeds get residuals of zero, which lines the others up with the values.
	n := max(skip+len(dst), h.order)
	if h.coding == narrow {
		integrate(dst, &h, d.readSymbols(h.order, n, in.Take(uint64(in.Len()))), skip)
		return nil
	}
	d.residuals = Resize(d.residuals, n)
	clear(d.residuals[:h.order])
	switch residuals := d.residuals[h.order:]; h.coding {
	case constant:
		clear(residuals)
	case packed:
		d.readPacked(residuals, &in)
	case wide:
		d.readWide(residuals, &in)
	case sparse:
		d.readSparse(residuals, &in)
	default:
		in.Fail()
	}
	integrate(dst, &h, d.residuals, skip)
	return in.Err()
}

// Fill sets dst to the values that start at first and rise by step.
func Fill[T int64 | float64](dst []T, first, step int64) {
	for ; len(dst) >= 4; dst = dst[4:] {
		dst[0], dst[1], dst[2], dst[3] = T(first), T(first+step), T(first+2*step), T(first+3*step)
		first += 4 * step
	}
	for i := range dst {
		dst[i] = T(first)
		first += step
	}
}

// integrate turns residuals into values, and keeps those after the first skip.
func integrate[T int64 | float64, R int8 | int64](dst []T, h *header, residuals []R, skip int) {
	skipped, kept := residuals[:skip], residuals[skip:][:len(dst)]
	center, factor := h.center, h.factor
	switch h.order {
	case 0:
		for i, r := range kept {
			dst[i] = T(center + factor*int64(r))
		}
	case 1:
		value := h.seeds[0] - center
		for _, r := range skipped {
			value += center + factor*int64(r)
		}
		for i, r := range kept {
			value += center + factor*int64(r)
			dst[i] = T(value)
		}
	default:
		value, slope := h.seeds[0]-h.seeds[1]+center, h.seeds[1]-2*center
		for _, r := range skipped {
			slope += center + factor*int64(r)
			value += slope
		}
		for i, r := range kept {
			slope += center + factor*int64(r)
			value += slope
			dst[i] = T(value)
		}
	}
}

func (d *Decoder) readPacked(dst []int64, in *wire.Decoder) {
	width := uint(in.Byte())
	stream := d.stream.load(in.Take(uint64(in.Len())))
	switch {
	case width <= wordBits:
		mask := uint64(1)<<width - 1
		for i := range dst {
			dst[i] = int64(stream.word(uint(i)*width) & mask)
		}
	case width <= 64:
		for i := range dst {
			dst[i] = int64(stream.field(uint(i)*width, width))
		}
	default:
		in.Fail()
	}
}

// readSymbols returns n symbols: the given number of zeros, and then src's.
func (d *Decoder) readSymbols(zeros, n int, src []byte) []int8 {
	d.symbols = Resize(d.symbols, zeros+(n-zeros+lanes-1)/lanes*lanes)
	clear(d.symbols[:zeros])
	stream := d.stream.load(src)
	shapeOf(stream.word(0)).model().decode(d.symbols[zeros:], stream, modelBits)
	return d.symbols[:n]
}

func (d *Decoder) readWide(dst []int64, in *wire.Decoder) {
	shift := uint(in.Byte())
	if shift > maxShift {
		in.Fail()
		return
	}
	symbols := d.readSymbols(0, len(dst), in.Bytes())[:len(dst)]
	stream := d.stream.load(in.Take(uint64(in.Len())))
	var at uint
	for i, symbol := range symbols {
		word := stream.word(at)
		if symbol == escape {
			width := uint(word%(1<<escapeWidthBits)) + 1
			dst[i] = wire.Unzigzag(stream.field(at+escapeWidthBits, width))
			at += escapeWidthBits + width
			continue
		}
		r := symbolRanges.at(symbol)
		width := (uint(r.width) + shift) & 63
		dst[i] = int64(r.lowest)<<shift + int64(word&(1<<width-1))
		at += width
	}
}

func (d *Decoder) readSparse(dst []int64, in *wire.Decoder) {
	if d.depth == maxDepth {
		in.Fail()
		return
	}
	if d.inner == nil {
		d.inner = &Decoder{depth: d.depth + 1}
	}
	count := int(min(in.Uvarint(), uint64(len(dst))))
	d.gaps, d.others = Resize(d.gaps, count), Resize(d.others, count)
	if Decode(d.inner, d.gaps, in.Bytes(), 0) != nil || Decode(d.inner, d.others, in.Take(uint64(in.Len())), 0) != nil {
		in.Fail()
	}
	clear(dst)
	var at uint64
	for i, gap := range d.gaps {
		if at += uint64(gap); at >= uint64(len(dst)) {
			break
		}
		dst[at] = d.others[i]
		at++
	}
}
