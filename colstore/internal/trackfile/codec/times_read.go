package codec

import (
	"math"
	"sort"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/trackfile/intseq"
	"github.com/halitedb/halite/colstore/internal/wire"
)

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
		if c.layout != coded {
			dst, from = c.appendDirect(dst, within, from, end)
		} else if dst, from = d.appendCoded(dst, &c, within, from, end); from < 0 {
			in.Fail()
		}
		if before == start {
			first = at + from
		}
	}
	return dst, first, in.Err()
}

func (c *timeChunk) read(in *wire.Decoder, base int64) {
	head := in.Uvarint()
	c.layout, c.count = int(head%(1<<layoutBits)), int(min(head>>layoutBits, maxChunk))+1
	if c.first, c.step = base+in.Varint(), 1; c.count > 1 {
		c.step = in.Uvarint()
	}
	switch c.layout {
	case plain:
		c.jitter = in.Take(uint64(c.count))
	case coded:
		c.last, c.missed, c.jitter = c.first+int64(in.Uvarint()), in.Bytes(), in.Bytes()
	}
	if in.Err() != nil || c.count > maxChunk || c.layout > coded || c.step == 0 {
		in.Fail()
	} else if c.layout != coded {
		c.last = c.time(c.count - 1)
	}
}

// time returns one time of a chunk that is not coded.
func (c *timeChunk) time(i int) int64 {
	t := c.first + int64(c.step)*int64(i)
	if c.layout == plain {
		t += int64(c.jitter[i]) - int64(c.jitter[0])
	}
	return t
}

// countThrough returns how many times of a chunk that is not coded are at most
// t, which is no less than the first.
func (c *timeChunk) countThrough(t int64) int {
	if c.layout == regular {
		return int(min(uint64(t-c.first)/c.step, maxChunk)) + 1
	}
	return sort.Search(c.count, func(i int) bool { return c.time(i) > t })
}

// appendDirect adds those of the cells from..end that lie within the span, and
// returns the index of the first. The span must reach into the chunk.
func (c *timeChunk) appendDirect(dst []int64, within column.Span, from, end int) ([]int64, int) {
	if within.From > c.first {
		from = max(from, c.countThrough(within.From-1))
	}
	if within.To < c.last {
		end = min(end, c.countThrough(within.To))
	}
	if from >= end {
		return dst, from
	}
	dst, times := extend(dst, end-from)
	step := int64(c.step)
	grid := c.first + step*int64(from)
	if c.layout == regular {
		intseq.Fill(times, grid, step)
	} else {
		addJitter(times, c.jitter[from:], grid-int64(c.jitter[0]), step)
	}
	return dst, from
}

// addJitter fills dst, which may be jitter itself, with a grid plus jitter.
func addJitter[J byte | int64](dst []int64, jitter []J, grid, step int64) {
	for i, j := range jitter[:len(dst)] {
		dst[i] = grid + int64(j)
		grid += step
	}
}

// appendCoded is like appendDirect. The index is negative if the chunk is malformed.
func (d *Decoder) appendCoded(dst []int64, c *timeChunk, within column.Span, from, end int) ([]int64, int) {
	dst, times := extend(dst, end-from)
	if intseq.Decode(&d.sequences, times, c.jitter, from) != nil {
		return dst, -1
	}
	step := int64(c.step)
	addJitter(times, times, c.first+step*int64(from), step)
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
