package memstore

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// A stream is a track's cells in write order, in a chain of pages that runs from
// the newest to the oldest. Each page decodes alone:
//
//	previous page (4) | bytes used (2) | cells (2) | first time (8) |
//	the previous page's span of times (16), if there is one | cells...
//
// A cell is its difference from the one before. The usual one takes one byte:
//
//	0ddddddd                    same time step and form; d is the change in value
//	1ffsnnnn [varint] [bytes]   form f; if s, a change of step; n bytes of change
//
// The newest page's two counts are in the stream, not yet in the page.
const (
	pageHeader  = 16
	spanSize    = 16
	longCell    = 0x80
	newStep     = 0x10
	maxCellSize = 1 + binary.MaxVarintLen64 + 8
)

// pageSizes grow, so that short tracks stay small and long ones read quickly.
var pageSizes = [...]uint16{80, 160, 320, 640}

// form is how a cell's 64-bit word is read: as a column.Kind, or as whole.
type form = column.Kind

// whole is a Float held as the integer that it equals, whose changes are small.
const whole form = 3

// Fold returns n's form and word. The log uses it too.
func Fold(n column.Number) (column.Kind, uint64) {
	if n.Kind == column.Float {
		f := math.Float64frombits(n.Bits)
		if i := int64(f); math.Float64bits(float64(i)) == n.Bits && i > -1<<53 && i < 1<<53 {
			return whole, uint64(i)
		}
	}
	return n.Kind, n.Bits
}

// unfold undoes Fold.
func unfold(f column.Kind, word uint64) column.Number {
	if f == whole {
		return column.FloatNumber(float64(int64(word)))
	}
	return column.Number{Kind: f, Bits: word}
}

// stream is the writing end of a track: 32 bytes and no pointer.
type stream struct {
	time        int64
	word        uint64
	step        int32
	page        pageRef
	used, cells uint16 // in page
	size        uint16 // of page
	form        form
	unordered   bool // some time did not rise
}

// append adds a cell and returns the memory taken.
func (s *stream) append(a *arena, t int64, f form, word uint64) int {
	gap, change := t-s.time, wire.Zigzag(int64(word-s.word))
	if t <= s.time && s.page != noPage {
		s.unordered = true
	}
	if gap == int64(s.step) && f == s.form && change < longCell && s.used < s.size {
		a.bytes(s.page)[s.used] = byte(change)
		s.time, s.word, s.used, s.cells = t, word, s.used+1, s.cells+1
		return 0
	}
	var buf [maxCellSize]byte
	code, taken := s.encode(&buf, t, f, word), 0
	if len(code) > int(s.size-s.used) {
		taken = s.openPage(a, t)
		code = s.encode(&buf, t, f, word)
	}
	copy(a.bytes(s.page)[s.used:], code)
	s.step, s.time, s.word, s.form = int32(t-s.time), t, word, f
	s.used, s.cells = s.used+uint16(len(code)), s.cells+1
	return taken
}

func (s *stream) encode(buf *[maxCellSize]byte, t int64, f form, word uint64) []byte {
	change := wire.Zigzag(int64(word - s.word))
	n := (bits.Len64(change) + 7) / 8
	buf[0] = longCell | byte(f)<<5 | byte(n)
	at := 1
	if stepChange := t - s.time - int64(s.step); stepChange != 0 {
		buf[0] |= newStep
		at += binary.PutVarint(buf[1:], stepChange)
	}
	le.PutUint64(buf[at:], change)
	return buf[:at+n]
}

func (s *stream) openPage(a *arena, t int64) int {
	size := pageSizes[0]
	for i := 1; i < len(pageSizes) && size <= s.size; i++ {
		size = pageSizes[i]
	}
	ref, used := a.allocate(int(size)), uint16(pageHeader)
	page := a.bytes(ref)
	le.PutUint32(page, uint32(s.page))
	le.PutUint64(page[8:], uint64(t))
	if s.page != noPage {
		times := s.closePage(a)
		le.PutUint64(page[pageHeader:], uint64(times.From))
		le.PutUint64(page[pageHeader+8:], uint64(times.To))
		used += spanSize
	}
	*s = stream{time: t, page: ref, used: used, size: size, unordered: s.unordered}
	return int(size)
}

// closePage completes the newest page, and returns a span that covers its times.
func (s *stream) closePage(a *arena) column.Span {
	page := a.bytes(s.page)
	le.PutUint16(page[4:], s.used)
	le.PutUint16(page[6:], s.cells)
	if !s.unordered {
		return column.Span{From: int64(le.Uint64(page[8:])), To: s.time}
	}
	var run column.Run
	decodePage(&run, page[:s.used], int(s.cells))
	return column.Span{From: slices.Min(run.Times), To: slices.Max(run.Times)}
}

// appendRun adds to dst, in write order, the cells of every page that may hold
// times within the span.
func (s *stream) appendRun(dst *column.Run, a *arena, within column.Span) {
	if s.page == noPage {
		return
	}
	var stack [64]pageRef
	pages, times := stack[:0], column.AllTime()
	if !s.unordered {
		times = column.Span{From: int64(le.Uint64(a.bytes(s.page)[8:])), To: s.time}
	}
	for ref := s.page; ; {
		page := a.bytes(ref)
		if times.Overlaps(within) {
			pages = append(pages, ref)
		}
		if ref = pageRef(le.Uint32(page)); ref == noPage || times.From <= within.From && !s.unordered {
			break
		}
		times = column.Span{From: int64(le.Uint64(page[pageHeader:])), To: int64(le.Uint64(page[pageHeader+8:]))}
	}
	for _, ref := range slices.Backward(pages) {
		page, used, cells := a.bytes(ref), s.used, s.cells
		if ref != s.page {
			used, cells = le.Uint16(page[4:]), le.Uint16(page[6:])
		}
		decodePage(dst, page[:used], int(cells))
	}
}

// decodePage reads a page in stretches of one form, which is nearly always one.
func decodePage(dst *column.Run, page []byte, cells int) {
	d := pageDecoder{code: page[pageHeader:], time: int64(le.Uint64(page[8:]))}
	if pageRef(le.Uint32(page)) != noPage {
		d.code = d.code[spanSize:]
	}
	for cells > 0 {
		f := form(d.code[0] >> 5 & 3)
		times, values := dst.Extend(cells)
		n := d.decode(times, values, f)
		dst.Times, dst.Values = dst.Times[:dst.Len()-cells+n], dst.Values[:dst.Len()-cells+n]
		dst.MarkKind(unfold(f, 0).Kind, n)
		cells -= n
	}
}

type pageDecoder struct {
	code       []byte
	time, step int64
	word       int64
}

// decode fills the columns until they are full or the form changes.
func (d *pageDecoder) decode(times []int64, values []float64, f form) int {
	code, t, step, word := d.code, d.time, d.step, d.word
	values = values[:len(times)]
	i, at := 0, 0
	for i < len(times) {
		head := code[at]
		if head < longCell && f == whole {
			var n int
			n, t, word = decodeShort(times[i:], values[i:], code[at:], t, step, word)
			i, at = i+n, at+n
			continue
		}
		if at++; head < longCell {
			word += shortChanges[head]
		} else if form(head>>5&3) != f {
			at--
			break
		} else {
			if head&newStep != 0 {
				stepChange, n := binary.Varint(code[at:])
				step, at = step+stepChange, at+n
			}
			n := int(head & 0xf)
			word, at = word+wire.Unzigzag(leadingBytes(code[at:], n)), at+n
		}
		t, step = t+step, int64(int32(step))
		if times[i], values[i] = t, math.Float64frombits(uint64(word)); f == whole {
			values[i] = float64(word)
		}
		i++
	}
	*d = pageDecoder{code[at:], t, step, word}
	return i
}

// decodeShort reads whole numbers for as long as they take one byte each. The
// loop is kept apart so that all of its state stays in registers.
func decodeShort(times []int64, values []float64, code []byte, t, step, word int64) (n int, lastTime, lastWord int64) {
	code = code[:min(len(code), len(times))]
	times, values = times[:len(code)], values[:len(code)]
	for i, head := range code {
		if head >= longCell {
			return i, t, word
		}
		t, word = t+step, word+shortChanges[head]
		times[i], values[i] = t, float64(word)
	}
	return len(code), t, word
}

var shortChanges = func() (changes [longCell]int64) {
	for i := range changes {
		changes[i] = wire.Unzigzag(uint64(i))
	}
	return changes
}()

// leadingBytes reads b's first n bytes as a little-endian number.
func leadingBytes(b []byte, n int) (v uint64) {
	if len(b) >= 8 {
		return le.Uint64(b) & (1<<(8*uint(n)) - 1)
	}
	for i, c := range b[:n] {
		v |= uint64(c) << (8 * uint(i))
	}
	return v
}
