package codec

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// timeChunkLen is the length of a chunk of irregular times.
const timeChunkLen = 512

// timeChunk holds times that lie near a grid. Time i is
// first + step*(i + missed[i]) + jitter[i].
type timeChunk struct {
	count          int
	first, last    int64
	step           uint64
	irregular      bool
	missed, jitter []byte // sequences
}

// AppendTimes adds the column for times, which ascend strictly, to dst. It is
// smallest if they begin near base.
func (e *Encoder) AppendTimes(dst []byte, times []int64, base int64) []byte {
	for len(times) > 0 {
		n, irregular := regularPrefix(times[:min(len(times), maxChunk)]), uint64(0)
		if usual := min(len(times), timeChunkLen); n < usual {
			n, irregular = usual, 1
		}
		dst = binary.AppendUvarint(dst, uint64(n-1)<<1|irregular)
		dst = binary.AppendVarint(dst, times[0]-base)
		if irregular == 1 {
			dst = e.appendIrregular(dst, times[:n])
		} else if n > 1 {
			dst = binary.AppendUvarint(dst, uint64(times[1]-times[0]))
		}
		base, times = times[n-1], times[n:]
	}
	return dst
}

// IsRegular reports whether times are evenly spaced.
func IsRegular(times []int64) bool { return regularPrefix(times) == len(times) }

func regularPrefix(times []int64) int {
	for i := 2; i < len(times); i++ {
		if times[i]-times[i-1] != times[1]-times[0] {
			return i
		}
	}
	return len(times)
}

func (e *Encoder) appendIrregular(dst []byte, times []int64) []byte {
	n := len(times)
	e.main, e.extra = intseq.Resize(e.main, n), intseq.Resize(e.extra, n)
	missed, jitter := e.main, e.extra

	usual := usualGap(times)
	missed[0] = 0
	for i := 1; i < n; i++ {
		missed[i] = missed[i-1]
		if gap := uint64(times[i] - times[i-1]); gap > usual && gap-usual > usual/2 {
			missed[i] += int64((gap - usual + usual/2) / usual)
		}
	}
	// The mean step is finer than any one gap, so jitter does not drift.
	length, steps := uint64(times[n-1]-times[0]), max(uint64(n-1)+uint64(missed[n-1]), 1)
	step := (length + steps/2) / steps
	for i, t := range times {
		jitter[i] = t - times[0] - int64(step)*(int64(i)+missed[i])
	}
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, step), length)
	return e.sequences.AppendSized(e.sequences.AppendSized(dst, missed), jitter)
}

// usualGap returns the median of a few gaps between times.
func usualGap(times []int64) uint64 {
	var gaps [7]uint64
	for i := range gaps {
		at := i * (len(times) - 1) / len(gaps)
		gaps[i] = uint64(times[at+1] - times[at])
	}
	slices.Sort(gaps[:])
	return gaps[len(gaps)/2]
}

func (c *timeChunk) read(in *wire.Decoder, base int64) {
	head := in.Uvarint()
	if head>>1 >= maxChunk {
		in.Fail()
		head = 0
	}
	c.count, c.irregular, c.first, c.step = int(head>>1)+1, head&1 == 1, base+in.Varint(), 1
	if head != 0 {
		c.step = in.Uvarint()
	}
	if c.irregular {
		c.last, c.missed, c.jitter = c.first+int64(in.Uvarint()), in.Bytes(), in.Bytes()
	} else if c.last = c.first + int64(c.step)*int64(c.count-1); c.step == 0 {
		in.Fail()
	}
}

// Positions is the cells of a column from First to End, End excluded.
type Positions struct{ First, End int }

// AllPositions returns the positions of every cell.
func AllPositions() Positions { return Positions{0, math.MaxInt} }

// ReadTimes adds to dst the times of the column src that lie both within the
// span and among the positions. It also returns the position of the first.
func (d *Decoder) ReadTimes(dst []int64, src []byte, base int64, within column.Span, among Positions) ([]int64, int, error) {
	in := wire.NewDecoder(src)
	start, first := len(dst), 0
	var c timeChunk
	for at := 0; in.Len() > 0 && at < among.End; at, base = at+c.count, c.last {
		if c.read(&in, base); in.Err() != nil || c.first > within.To {
			break
		}
		from, end := max(among.First-at, 0), min(among.End-at, c.count)
		if c.last < within.From || from >= end {
			continue
		}
		before := len(dst)
		if !c.irregular {
			dst, from = c.appendRegular(dst, within, from, end)
		} else if dst, from = d.appendIrregular(dst, &c, within, from, end); from < 0 {
			in.Fail()
		}
		if before == start {
			first = at + from
		}
	}
	return dst, first, in.Err()
}

// appendRegular adds those of the cells from..end that lie within the span, and
// returns the index of the first. The span must reach into the chunk.
func (c *timeChunk) appendRegular(dst []int64, within column.Span, from, end int) ([]int64, int) {
	if within.From > c.first {
		from = max(from, int(min(uint64(within.From-c.first-1)/c.step, maxChunk))+1)
	}
	if within.To < c.last {
		end = min(end, int(min(uint64(within.To-c.first)/c.step, maxChunk))+1)
	}
	dst, times := extend(dst, max(end-from, 0))
	intseq.Fill(times, c.first+int64(c.step)*int64(from), int64(c.step))
	return dst, from
}

// appendIrregular is like appendRegular. The index is negative if the chunk is malformed.
func (d *Decoder) appendIrregular(dst []int64, c *timeChunk, within column.Span, from, end int) ([]int64, int) {
	dst, times := extend(dst, end-from)
	if intseq.Decode(&d.sequences, times, c.jitter, from) != nil {
		return dst, -1
	}
	step := int64(c.step)
	grid := c.first + step*int64(from)
	for i := range times {
		times[i] += grid
		grid += step
	}
	if len(c.missed) > 0 {
		missed, err := d.readExtra(c.missed, from, len(times))
		if err != nil {
			return dst, -1
		}
		for i := range times {
			times[i] += step * missed[i]
		}
	}
	if within.From <= c.first && c.last <= within.To {
		return dst, from
	}
	i, j := (&column.Run{Times: times}).Search(within)
	return append(dst[:len(dst)-len(times)], times[i:j]...), from + i
}

// extend adds n elements to s, and also returns them alone.
func extend[T any](s []T, n int) (whole, added []T) {
	whole = slices.Grow(s, n)[:len(s)+n]
	return whole, whole[len(s):]
}
