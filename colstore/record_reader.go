package colstore

import (
	"fmt"
	"math"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/visibility"
)

// applyRecord carries out a log record's operations. The caller holds mu, unless
// the memtable is its own.
func (m *memtable) applyRecord(record []byte, l *layout) error {
	for d := wire.NewDecoder(record); d.Len() > 0; {
		m.lastSeq++
		switch op := d.Byte(); op {
		case opClock:
			m.clock = d.Varint()
			m.latestClock = max(m.latestClock, m.clock)
		case opFollows:
			if seq := d.Uvarint(); seq != m.lastSeq-1 {
				return fmt.Errorf("it follows write %d, but the log before it ends at %d", seq, m.lastSeq-1)
			}
		case opAppend:
			m.applyAppends(&d)
		case opLabelled:
			expression, op := d.Bytes(), d.Byte()
			if len(expression) == 0 || len(expression) > visibility.MaxLength || op < opPut || op > opDeleteToNow {
				d.Fail()
			}
			m.applyKeyed(&d, op, l, expression)
		default:
			m.applyKeyed(&d, op, l, nil)
		}
		if err := d.Err(); err != nil {
			return err
		}
	}
	m.logBytes += int64(len(record))
	m.logRecords++
	return nil
}

// applyKeyed reads an operation on one row or track. If its family has ended since
// it was logged, it has no effect.
func (m *memtable) applyKeyed(d *wire.Decoder, op byte, l *layout, expression []byte) {
	id, key := d.Uvarint(), d.Bytes()
	f := m.of(l.families[uint32(id)], l)
	isTrack := op == opNameTrack || op == opDeleteOfSpan
	if len(key) == 0 || isTrack && f.family != nil && f.family.checkTrackKey(key) != nil {
		d.Fail()
		return
	}
	switch op {
	case opPut, opPutByClock:
		at := clockStamp
		if op == opPut {
			at = stamp{time: d.Varint()}
		}
		f.put(&cell.Entry{Row: key, Qualifier: d.Bytes(), Value: d.Bytes(), Visibility: expression, Seq: m.lastSeq}, at, m.clock)
	case opDelete, opDeleteToNow:
		times := column.Span{From: math.MinInt64, To: m.clock}
		if op == opDelete {
			times = readSpan(d)
		}
		f.delete(key, d.Bytes(), d.Bytes(), expression, times, m.lastSeq)
	case opNameTrack:
		track := namedTrack{family: f.index, region: unknownRegion}
		if f.family != nil {
			track.slot = f.tracks.Slot(key)
		}
		m.named = append(m.named, track)
	case opDeleteOfSpan:
		if span := readSpan(d); f.family != nil {
			f.tracks.Delete(f.tracks.Slot(key), span.Intersect(f.times))
		}
	default:
		d.Fail()
	}
}

func readSpan(d *wire.Decoder) column.Span { return column.Span{From: d.Varint(), To: d.Varint()} }

// applyAppends is the store's hot path.
func (m *memtable) applyAppends(d *wire.Decoder) {
	var number, time int64
	for n := d.Uvarint(); n > 0; n-- {
		head := d.Uvarint()
		if head&newTime != 0 {
			time += d.Varint()
		}
		var word uint64
		form := column.Kind(head & formMask)
		switch form {
		case column.Float:
			word = d.Uint64()
		case column.Empty:
		default:
			word = uint64(d.Varint())
		}
		if number += wire.Unzigzag(head >> appendBits); uint64(number) >= uint64(len(m.named)) || d.Err() != nil {
			d.Fail()
			return
		}
		track := &m.named[number]
		f := m.families[track.family]
		if f.family != nil && !f.times.Contains(time) {
			d.Fail()
			return
		}
		f.append(track, time, form, word)
	}
}
