package intseq

import "github.com/halitedb/halite/colstore/internal/wire"

// Decoder holds the scratch space for decoding. The zero value is ready for use
// by one goroutine.
type Decoder struct {
	residuals    []int64
	text         []byte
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
		h.center -= pairBias * h.factor
		integrate(dst, &h, d.readPairs(h.order, n, in.Take(uint64(in.Len()))), skip)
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
	i := 0
	for ; i < len(dst)-3; i += 4 {
		dst[i], dst[i+1], dst[i+2], dst[i+3] = T(first), T(first+step), T(first+2*step), T(first+3*step)
		first += 4 * step
	}
	for ; i < len(dst); i++ {
		dst[i] = T(first)
		first += step
	}
}

// integrate turns residuals into values, and keeps those after the first skip.
// The first residuals only hold the places of the seeds, and must be zero.
func integrate[T int64 | float64, R byte | int64](dst []T, h *header, residuals []R, skip int) {
	skipped, kept := residuals[:skip], residuals[skip:][:len(dst)]
	center, factor := h.center, h.factor
	switch h.order {
	case 0:
		for i, r := range kept {
			dst[i] = T(center + factor*int64(r))
		}
	case 1:
		walk(dst, kept, h.seeds[0]+center*int64(skip-1)+factor*sum(skipped), center, factor)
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

// walk is the loop in which most samples are decoded. It is unrolled, and each
// value waits for the one before by a single addition.
func walk[T int64 | float64, R byte | int64](dst []T, residuals []R, value, center, factor int64) {
	residuals = residuals[:len(dst)]
	i := 0
	for ; factor == 1 && i < len(dst)-3; i += 4 {
		a := value + (center + int64(residuals[i]))
		b := a + (center + int64(residuals[i+1]))
		c := b + (center + int64(residuals[i+2]))
		value = c + (center + int64(residuals[i+3]))
		dst[i], dst[i+1], dst[i+2], dst[i+3] = T(a), T(b), T(c), T(value)
	}
	for ; i < len(dst); i++ {
		value += center + factor*int64(residuals[i])
		dst[i] = T(value)
	}
}

func sum[R byte | int64](residuals []R) (total int64) {
	i := 0
	for ; i < len(residuals)-3; i += 4 {
		total += int64(residuals[i]) + int64(residuals[i+1]) + int64(residuals[i+2]) + int64(residuals[i+3])
	}
	for _, r := range residuals[i:] {
		total += int64(r)
	}
	return total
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

// readPairs returns n bytes: some zeros, and then src's symbols plus pairBias.
func (d *Decoder) readPairs(zeros, n int, src []byte) []byte {
	stream := d.stream.load(src)
	d.readText(shapeOf(stream.word(0)).model().pairs(), zeros, n)
	clear(d.text[:zeros])
	return d.text[:n]
}

// readText decodes the letters in d.stream into d.text[from:end].
func (d *Decoder) readText(c *coder, from, end int) {
	d.text = Resize(d.text, end+groupLen*textLen-1)
	c.decode(d.text[from:], d.stream, modelBits)
}

func (d *Decoder) readWide(dst []int64, in *wire.Decoder) {
	shift := uint(in.Byte())
	if shift > maxShift {
		in.Fail()
		return
	}
	d.readText(shapeOf(d.stream.load(in.Bytes()).word(0)).model().singles(), 0, len(dst)*textLen)
	text, stream, rules := d.text, d.stream.load(in.Take(uint64(in.Len()))), &plainRules[shift]
	for at := uint(0); len(dst) > 0; {
		word := stream.word(at)
		if len(dst) >= 4 { // one word mostly has the plain bits of four
			_ = text[3*textLen]
			a, b, c, d := rules.at(int8(text[0])), rules.at(int8(text[textLen])), rules.at(int8(text[2*textLen])), rules.at(int8(text[3*textLen]))
			if width := a.width + b.width + c.width + d.width; width <= wordBits {
				dst[0], word = a.take(word)
				dst[1], word = b.take(word)
				dst[2], word = c.take(word)
				dst[3], _ = d.take(word)
				text, dst, at = text[4*textLen:], dst[4:], at+width
				continue
			}
		}
		if symbol := int8(text[0]); symbol == escape {
			width := uint(word%(1<<escapeWidthBits)) + 1
			dst[0], at = wire.Unzigzag(stream.field(at+escapeWidthBits, width)), at+escapeWidthBits+width
		} else {
			dst[0], _ = rules.at(symbol).take(word)
			at += rules.at(symbol).width
		}
		text, dst = text[textLen:], dst[1:]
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
