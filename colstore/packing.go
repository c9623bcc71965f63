package colstore

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/halitedb/halite/colstore/column"
)

const (
	periodSize    = 4
	qualifierSize = 4
	periodBias    = 1 << 31
	maxPeriod     = 1 << 31

	// maxPackedRowKey is the longest row key that a Packing can describe.
	maxPackedRowKey = maxTrackKey + periodSize
	maxTrackKey     = 20
)

// Packing declares that a family's rows hold numbers over time.
//
// A row key has RowKeyLen bytes. The four at PeriodOffset count periods since
// 1970, big-endian with the sign bit flipped. A qualifier is the milliseconds
// into that period, as four big-endian bytes, so the two imply the cell's
// timestamp. A value is as [AppendNumber] writes it. Any other cell in the
// family is stored as an ordinary one.
//
// A track is all the rows that differ only in their period, and its key is
// theirs without the period. Memory, log and files all keep a track together.
type Packing struct {
	RowKeyLen    int `json:"rowKeyLen"`
	PeriodOffset int `json:"periodOffset"`
	// Period is in milliseconds.
	Period int64 `json:"period"`
	// Yielding, if set, is a value that never replaces a live cell.
	Yielding *column.Number `json:"yielding,omitempty"`
}

var be = binary.BigEndian

func (p *Packing) clone() *Packing {
	if p == nil {
		return nil
	}
	c := *p
	if p.Yielding != nil {
		c.Yielding = new(*p.Yielding)
	}
	return &c
}

func (p *Packing) validate() error {
	switch {
	case p.RowKeyLen <= periodSize || p.RowKeyLen > maxPackedRowKey:
		return invalid("packed row keys must have %d to %d bytes", periodSize+1, maxPackedRowKey)
	case p.PeriodOffset < 0 || p.PeriodOffset > p.RowKeyLen-periodSize:
		return invalid("the period at offset %d lies outside the row key", p.PeriodOffset)
	case p.Period < 1 || p.Period > maxPeriod:
		return invalid("the period must be between 1 and %d ms", int64(maxPeriod))
	}
	return nil
}

// Times returns the times that row keys can express.
func (p *Packing) Times() column.Span {
	return column.Span{From: p.periodStart(0), To: p.periodStart(1<<32) - 1}
}

// AppendRowKey adds to dst the key of the track's row that holds time t.
func (p *Packing) AppendRowKey(dst, trackKey []byte, t int64) []byte {
	dst = append(dst, trackKey[:p.PeriodOffset]...)
	dst = be.AppendUint32(dst, uint32((t-p.offset(t))/p.Period+periodBias))
	return append(dst, trackKey[p.PeriodOffset:]...)
}

// AppendQualifier adds to dst the qualifier of time t within its row.
func (p *Packing) AppendQualifier(dst []byte, t int64) []byte {
	return be.AppendUint32(dst, uint32(p.offset(t)))
}

// SplitRowKey adds the row's track key to dst, and returns the times that the
// row holds. They are empty if the key is not of the packed shape.
func (p *Packing) SplitRowKey(dst, row []byte) ([]byte, column.Span) {
	if len(row) != p.RowKeyLen {
		return dst, column.NoTime()
	}
	from := p.periodStart(int64(be.Uint32(row[p.PeriodOffset:])))
	dst = append(append(dst, row[:p.PeriodOffset]...), row[p.PeriodOffset+periodSize:]...)
	return dst, column.Span{From: from, To: from + p.Period - 1}
}

// AppendNumber adds to dst the value of a packed cell as Get and Scan show it:
// nothing for Empty, and otherwise 'f' or 'i' and the big-endian bits.
func AppendNumber(dst []byte, n column.Number) []byte {
	if n.Kind == column.Empty {
		return dst
	}
	return be.AppendUint64(append(dst, "fi"[n.Kind]), n.Bits)
}

// ParseNumber undoes AppendNumber.
func ParseNumber(value []byte) (n column.Number, ok bool) {
	switch {
	case len(value) == 0:
		return column.Number{Kind: column.Empty}, true
	case len(value) == 9 && value[0] == 'f':
		return column.Number{Kind: column.Float, Bits: be.Uint64(value[1:])}, true
	case len(value) == 9 && value[0] == 'i':
		return column.Number{Kind: column.Int, Bits: be.Uint64(value[1:])}, true
	}
	return n, false
}

func (p *Packing) trackKeyLen() int { return p.RowKeyLen - periodSize }

func (p *Packing) periodStart(biased int64) int64 { return (biased - periodBias) * p.Period }

func (p *Packing) offset(t int64) int64 { return (t%p.Period + p.Period) % p.Period }

// columnTimes returns the times of a row's packed columns in [start, end).
func columnTimes(row column.Span, start, end []byte) column.Span {
	if row.IsEmpty() {
		return row
	}
	times := column.Span{From: row.From + ceilUint32(start, nil), To: row.To}
	if len(end) > 0 {
		times.To = row.From + ceilUint32(end, nil) - 1
	}
	return times.Intersect(row)
}

// ceilUint32 returns the least n whose four big-endian bytes, followed by
// suffix, sort at or after bound. It may be 1<<32.
func ceilUint32(bound, suffix []byte) int64 {
	var padded [4]byte
	rest := bound[copy(padded[:], bound):]
	n := int64(be.Uint32(padded[:]))
	if bytes.Compare(suffix, rest) < 0 {
		n++
	}
	return n
}

// timesIn returns the times at which a track's rows lie in keys.
func (p *Packing) timesIn(trackKey []byte, keys KeyRange) column.Span {
	from, end := p.firstTimeAt(trackKey, keys.Start), int64(math.MaxInt64)
	if len(keys.End) > 0 {
		end = p.firstTimeAt(trackKey, keys.End)
	}
	if from >= end {
		return column.NoTime()
	}
	return column.Span{From: from, To: end - 1}
}

// firstTimeAt returns the time from which a track's rows sort at or after bound.
func (p *Packing) firstTimeAt(trackKey, bound []byte) int64 {
	switch c := bytes.Compare(p.group(trackKey), p.group(bound)); {
	case c < 0:
		return math.MaxInt64
	case c > 0 || len(bound) <= p.PeriodOffset:
		return math.MinInt64
	}
	return p.periodStart(ceilUint32(bound[p.PeriodOffset:], trackKey[p.PeriodOffset:]))
}

// group returns the part of a row or track key that comes before the period.
// Groups sort alike among rows and among tracks.
func (p *Packing) group(key []byte) []byte { return key[:min(len(key), p.PeriodOffset)] }

// pastRange reports whether a track's rows, and all later tracks', lie after keys.
func (p *Packing) pastRange(trackKey []byte, keys KeyRange) bool {
	return len(keys.End) > 0 && bytes.Compare(p.group(trackKey), keys.End) >= 0
}
