package colstore

import (
	"encoding/binary"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/wire"
)

// A log record is a list of operations, each led by one of these bytes. Their
// layouts are in docs/formats/log.md. The same bytes drive a live commit and a
// replay, so the two cannot disagree.
const (
	opClock        = iota + 1 // starts a batch, and gives its time
	opPut                     // a cell with its own timestamp
	opPutByClock              // a cell stamped by the clock
	opDelete                  // a qualifier range, within a span of timestamps
	opDeleteToNow             // a qualifier range, up to the clock
	opNameTrack               // gives a track the log's next number
	opAppend                  // cells of numbered tracks
	opDeleteOfSpan            // a span of a track
	opFollows                 // starts a log, with the sequence number that the one before reached
	opLabelled                // leads a put or a delete, with its visibility expression
)

// An appended cell starts with a varint: its track number's difference from the
// previous cell's, over these bits.
const (
	formMask      = 0b011
	newTime       = 0b100
	appendBits    = 3
	maxAppendSize = 5 + 2*binary.MaxVarintLen64
)

func appendOp(dst []byte, op byte, family uint32, key []byte) []byte {
	return wire.AppendBytes(binary.AppendUvarint(append(dst, op), uint64(family)), key)
}

func appendSpan(dst []byte, span column.Span) []byte {
	return binary.AppendVarint(binary.AppendVarint(dst, span.From), span.To)
}

func appendPut(dst []byte, family uint32, row, qualifier []byte, at stamp, value []byte) []byte {
	if at.byClock {
		dst = appendOp(dst, opPutByClock, family, row)
	} else {
		dst = binary.AppendVarint(appendOp(dst, opPut, family, row), at.time)
	}
	return wire.AppendBytes(wire.AppendBytes(dst, qualifier), value)
}

func appendDeletion(dst []byte, family uint32, row []byte, d *Deletion) []byte {
	if d.Times == nil {
		dst = appendOp(dst, opDeleteToNow, family, row)
	} else {
		dst = appendSpan(appendOp(dst, opDelete, family, row), *d.Times)
	}
	return wire.AppendBytes(wire.AppendBytes(dst, d.Columns.Start), d.Columns.End)
}

// appendExpression labels the put or deletion that is appended next.
func appendExpression(dst []byte, expression string) []byte {
	if expression == "" {
		return dst
	}
	return wire.AppendBytes(append(dst, opLabelled), []byte(expression))
}

func appendSpanDeletion(dst []byte, family uint32, trackKey []byte, span column.Span) []byte {
	return appendSpan(appendOp(dst, opDeleteOfSpan, family, trackKey), span)
}

func appendFollows(dst []byte, seq uint64) []byte {
	return binary.AppendUvarint(append(dst, opFollows), seq)
}

func appendClock(dst []byte, clock int64) []byte {
	return binary.AppendVarint(append(dst, opClock), clock)
}

// trackNamer gives tracks their numbers in one log.
type trackNamer struct{ log, named uint32 }

// logsStarted counts over all stores, so no handle mistakes one log for another.
var logsStarted atomic.Uint32

func newTrackNamer() trackNamer { return trackNamer{log: logsStarted.Add(1)} }

// appendBatch adds b's operations to a record.
func (n *trackNamer) appendBatch(dst []byte, b *Batch, clock int64) []byte {
	dst = appendClock(dst, clock)
	var done cut
	for _, next := range b.cuts {
		dst = append(dst, b.ops[done.at:next.at]...)
		dst, done = n.appendCells(dst, b.appends[done.appends:next.appends]), next
	}
	return n.appendCells(append(dst, b.ops[done.at:]...), b.appends[done.appends:])
}

func (n *trackNamer) appendCells(dst []byte, cells []appended) []byte {
	if len(cells) == 0 {
		return dst
	}
	for i := range cells {
		if h := cells[i].handle; h.log != n.log {
			dst = appendOp(dst, opNameTrack, h.familyID(), h.Key())
			h.log, h.number = n.log, n.named
			n.named++
		}
	}
	dst = binary.AppendUvarint(append(dst, opAppend), uint64(len(cells)))
	var number, time int64
	for i := range cells {
		c := &cells[i]
		head := wire.Zigzag(int64(c.handle.number)-number)<<appendBits | uint64(c.form)
		if number = int64(c.handle.number); c.time == time {
			dst = binary.AppendUvarint(dst, head)
		} else {
			dst = binary.AppendVarint(binary.AppendUvarint(dst, head|newTime), c.time-time)
			time = c.time
		}
		switch c.form {
		case column.Float:
			dst = binary.LittleEndian.AppendUint64(dst, c.word)
		case column.Empty:
		default:
			dst = binary.AppendVarint(dst, int64(c.word))
		}
	}
	return dst
}
