package eval

import (
	"encoding/binary"
	"math"

	"github.com/halitedb/halite/tsdb/wire"
)

// AppendTo adds the points of a fold that had its whole group, and otherwise its
// state. The times of a settled fold came from the node that it goes to.
func (f *fold) AppendTo(dst []byte) []byte {
	if dst = wire.AppendBool(dst, f.finished); f.finished {
		return wire.AppendRun(dst, &f.points)
	}
	dst = wire.AppendInt(dst, f.taken)
	if !f.settled {
		if dst = wire.AppendBool(wire.AppendTimes(dst, f.shown), f.irregular()); f.irregular() {
			return dst
		}
		dst = wire.AppendSpan(wire.AppendTimes(dst, f.axis), f.covered)
	}
	return f.tallies.appendTo(dst)
}

func (f *fold) Decode(d *wire.Decoder) error {
	if f.finished = d.Bool(); f.finished {
		f.release()
		d.Run(&f.points)
		return f.budget.spendPoints(f.points.Len())
	}
	taken := d.Int(f.size)
	if !f.settled {
		if f.shown = decodeAxis(d); d.Bool() {
			f.tallies = nil
			return f.took(taken)
		}
		if f.axis, f.covered = decodeAxis(d), d.Span(); !f.axis.holds(f.shown, true) {
			d.Fail()
		}
		f.tallies.pad(0, len(f.axis))
	}
	if f.tallies.decode(d); d.Err() != nil {
		return d.Err()
	}
	return f.took(taken)
}

// tallyForm is the wire form of one type of tally.
type tallyForm[T any] struct {
	appendTo func(dst []byte, tally *T) []byte
	decode   func(d *wire.Decoder, tally *T)
}

func (ts *talliesOf[T]) appendTo(dst []byte) []byte {
	dst = wire.AppendInt(dst, int(ts.values))
	for i := range ts.each {
		dst = ts.rule.form.appendTo(dst, &ts.each[i])
	}
	return dst
}

func (ts *talliesOf[T]) decode(d *wire.Decoder) {
	ts.values = int64(d.Int(math.MaxInt / valueBytes / 2))
	for i := range ts.each {
		ts.rule.form.decode(d, &ts.each[i])
	}
}

var sumForm = tallyForm[sum]{
	func(dst []byte, s *sum) []byte {
		if dst = wire.AppendInt(dst, int(s.nFloats)); s.nFloats > 0 {
			dst = wire.AppendFloat(dst, s.floats)
		}
		if dst = wire.AppendInt(dst, int(s.nInts)); s.nInts > 0 {
			dst = binary.AppendVarint(binary.AppendVarint(dst, s.ints), int64(s.wraps))
		}
		return dst
	},
	func(d *wire.Decoder, s *sum) {
		if s.nFloats = int32(d.Int(math.MaxInt32)); s.nFloats > 0 {
			s.floats = d.Float()
		}
		if s.nInts = int32(d.Int(math.MaxInt32)); s.nInts > 0 {
			s.ints, s.wraps = d.Varint(), int32(d.Varint())
		}
	},
}

var runningForm = tallyForm[running]{
	func(dst []byte, r *running) []byte {
		if dst = wire.AppendBool(dst, r.seen); r.seen {
			dst = appendNumber(dst, r.value)
		}
		return dst
	},
	func(d *wire.Decoder, r *running) {
		if r.seen = d.Bool(); r.seen {
			r.value = decodeNumber(d)
		}
	},
}

var endsForm = tallyForm[ends]{
	func(dst []byte, e *ends) []byte {
		if dst = wire.AppendBool(dst, e.seen); e.seen {
			dst = wire.AppendInt(appendNumber(dst, e.first), int(e.firstRank))
			dst = wire.AppendInt(appendNumber(dst, e.last), int(e.lastRank))
		}
		return dst
	},
	func(d *wire.Decoder, e *ends) {
		if e.seen = d.Bool(); e.seen {
			e.first, e.firstRank = decodeNumber(d), int32(d.Int(math.MaxInt32))
			e.last, e.lastRank = decodeNumber(d), int32(d.Int(math.MaxInt32))
		}
	},
}

var spreadForm = tallyForm[spread]{
	func(dst []byte, s *spread) []byte {
		return wire.AppendFloat(wire.AppendFloat(wire.AppendInt(dst, int(s.n)), s.mean), s.squares)
	},
	func(d *wire.Decoder, s *spread) { *s = spread{float64(d.Uvarint()), d.Float(), d.Float()} },
}

var populationForm = tallyForm[population]{
	func(dst []byte, all *population) []byte {
		return wire.AppendList(wire.AppendFloats(dst, all.floats), all.ints, binary.AppendVarint)
	},
	func(d *wire.Decoder, all *population) {
		*all = population{d.Floats(nil), wire.List(d, (*wire.Decoder).Varint)}
	},
}
