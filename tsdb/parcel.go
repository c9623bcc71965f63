package tsdb

import (
	"encoding/binary"
	"math"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/wire"
)

// A parcel is the part of a commit that goes to one owner, and a receipt is the
// owner's answer. docs/formats/tsdb.md gives the bytes.
type parcel struct {
	to       colstore.Run
	buckets  BucketSet // all that the owner has
	message  []byte
	series   int32 // how many it has named
	previous int32 // the number, from 1, of the last sample's series
	time     int64 // the last sample's
	unknown  []int // the series that it spells out, by their places in the Appender's unknown

	await   cluster.Await // while it is under way
	reply   []byte
	receipt receipt
	err     error
}

// The first byte of a sample in a parcel.
const (
	kindMask = 3 // a column.Kind, or all set for notASample

	sameSeries     = 0 << 2
	seriesByKey    = 1 << 2
	seriesByLabels = 2 << 2
	earlierSeries  = 3 << 2
	seriesMask     = 3 << 2

	hasTime        = 1 << 4
	hasAttachments = 1 << 5
)

func (p *parcel) begin(to colstore.Run, backfill bool) {
	message := wire.AppendBool(append(p.message[:0], make([]byte, laneHeaderLen)...), backfill)
	*p = parcel{to: to, message: message, unknown: p.unknown[:0], reply: p.reply, receipt: receipt{keys: p.receipt.keys[:0]}}
}

// attachedFamilies lists the families of attachments by their numbers in a parcel.
func (t *sampleTable) attachedFamilies() [3]*colstore.Family {
	return [...]*colstore.Family{t.histograms, t.exemplars, t.starts}
}

// pack adds a sample, whose series has this place, and its attachments.
func (a *Appender) pack(p *parcel, s *pendingSample, place *seriesPlace, attached []attachment) {
	head, m := len(p.message), append(p.message, 0)
	flags := byte(s.kind) & kindMask
	switch e := a.entries[s.ref]; {
	case place.number == 0:
		p.series++
		if place.number = p.series; e != nil {
			flags, m = flags|seriesByKey, wire.AppendKey(m, e.key())
		} else {
			r := &a.unknown.requests[place.unknown]
			flags, m = flags|seriesByLabels, wire.AppendText(wire.AppendInt(m, int(r.Metric)), []byte(r.Labels))
			p.unknown = append(p.unknown, int(place.unknown))
		}
	case place.number != p.previous:
		flags, m = flags|earlierSeries, wire.AppendInt(m, int(place.number-1))
	}
	if s.time != p.time {
		flags, m = flags|hasTime, binary.AppendVarint(m, s.time-p.time)
	}
	if s.kind < column.Empty {
		m = binary.LittleEndian.AppendUint64(m, s.bits)
	}
	if len(attached) > 0 {
		flags, m = flags|hasAttachments, wire.AppendInt(m, len(attached))
		for _, cell := range attached {
			for number, family := range a.db.attachedFamilies() {
				if family == cell.family {
					m = wire.AppendText(wire.AppendInt(m, number), a.attached.values[cell.start:cell.end])
				}
			}
		}
	}
	m[head] = flags
	p.message, p.previous, p.time = m, place.number, s.time
}

// unpack fills an empty Appender from a parcel, which it keeps until it is reset. It
// leaves the keys, by Ref, in a.received, and returns the buckets of the series.
func (a *Appender) unpack(message []byte) (buckets BucketSet, _ error) {
	d, r := wire.NewDecoder(message), &a.received
	a.quota.exempt = d.Bool()
	var s pendingSample
	for d.More() {
		flags := d.Take(1)[0]
		switch flags & seriesMask {
		case seriesByKey:
			key := d.Key()
			buckets.Add(key.Bucket())
			s.ref = r.add(key)
		case seriesByLabels:
			request := index.Request{Metric: uint32(d.Int(math.MaxUint32)), Labels: d.Bytes()}
			if !request.Labels.IsWellFormed() {
				d.Fail()
			}
			buckets.Add(request.Labels.Bucket(a.db.opts.SaltBuckets))
			s.ref = r.add(index.Key{})
			a.unknown.add(s.ref, Fingerprint{}, request)
		case earlierSeries:
			s.ref = Ref(d.Int(len(r.keys) - 1))
		}
		if flags&hasTime != 0 {
			s.time += d.Varint()
		}
		if s.kind, s.bits = column.Kind(flags&kindMask), 0; s.kind < column.Empty {
			s.bits = math.Float64bits(d.Float())
		} else if s.kind > column.Empty {
			s.kind = notASample
		}
		if flags >= 2*hasAttachments || len(r.keys) == 0 || s.time < MinTime || s.time > MaxTime {
			d.Fail()
		}
		if a.samples = append(a.samples, s); flags&hasAttachments != 0 {
			a.unpackAttachments(d)
		}
	}
	return buckets, d.Finish()
}

func (a *Appender) unpackAttachments(d *wire.Decoder) {
	families := a.db.attachedFamilies()
	for range d.Len() {
		family, value := families[d.Int(len(families)-1)], d.Bytes()
		if family == a.db.starts && len(value) != 8 {
			d.Fail()
		}
		a.attach(family, append(a.attached.values, value...))
	}
}

// outcome is what became of a parcel's samples. Unless all were stored, none was.
type outcome int

const (
	allStored  outcome = iota
	keyIsStale         // a series that it names by key has left the index
	needsUIDs          // a series is new, and the owner does not know its metric's UID
)

type receipt struct {
	outcome outcome
	room    int64       // for further active series
	keys    []index.Key // if stored, those of the series that the parcel spelled out
}

func (r *receipt) appendTo(dst []byte) []byte {
	return wire.AppendList(binary.AppendVarint(wire.AppendInt(dst, int(r.outcome)), r.room), r.keys, wire.AppendKey)
}

// decode reads the receipt of a parcel that spelled out some series.
func (r *receipt) decode(message []byte, spelled, buckets int) error {
	d := wire.NewDecoder(message)
	r.outcome, r.room, r.keys = outcome(d.Int(int(needsUIDs))), d.Varint(), r.keys[:0]
	for range d.Len() {
		key := d.Key()
		if r.keys = append(r.keys, key); key.Bucket() >= buckets {
			d.Fail()
		}
	}
	if r.outcome == allStored && len(r.keys) != spelled {
		d.Fail()
	}
	return d.Finish()
}
