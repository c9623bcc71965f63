package index

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/halitedb/halite/colstore/column"
)

// Window numbers a two-hour stretch of time. The index knows in which windows
// each series has samples. No time lies in window 0.
type Window uint32

const (
	windowMillis  = 2 * 3600 * 1000
	windowsPerDay = 12
	// windowOrigin makes every time that a row key can hold positive.
	windowOrigin = 1 << 27 * windowsPerDay * windowMillis
)

// WindowOf returns the window of a time that a row key can hold.
func WindowOf(t int64) Window { return Window(uint64(t+windowOrigin) / windowMillis) }

// Span returns the times in the window.
func (w Window) Span() column.Span {
	from := int64(w)*windowMillis - windowOrigin
	return column.Span{From: from, To: from + windowMillis - 1}
}

func (w Window) day() uint32 { return uint32(w / windowsPerDay) }

// windowSpan is the windows from first to last, both included.
type windowSpan struct{ first, last Window }

// nearestWindow is WindowOf for any time.
func nearestWindow(t int64) Window { return WindowOf(min(max(t, -windowOrigin), windowOrigin)) }

func windowsOf(span column.Span) windowSpan {
	return windowSpan{nearestWindow(span.From), nearestWindow(span.To)}
}

// windowSlots holds, for each window of a day, the slots of a volume's series
// that have samples in it, or nil if there are none.
type windowSlots [windowsPerDay]*roaring.Bitmap

func (s *windowSlots) encode() []byte {
	var dst []byte
	for w, slots := range s {
		if slots != nil {
			dst = appendBitmap(append(dst, byte(w)), slots)
		}
	}
	return dst
}

func decodeWindowSlots(src []byte) (s windowSlots, err error) {
	for len(src) > 0 && err == nil {
		w := src[0]
		if w >= windowsPerDay {
			return s, fmt.Errorf("%w: window %d of a day", ErrMalformed, w)
		}
		s[w], src, err = cutBitmap(src[1:], volumeSize-1)
	}
	return s, err
}

// day is the presence of one volume on one day. It never changes once shared.
//
// Its row is a base cell and then additions. It is rewritten as one cell when
// the additions outweigh that, so writing and storing each cost at most double.
type day struct {
	windows windowSlots
	whole   *roaring.Bitmap // the union of windows

	cells         uint32 // the number of the row's next cell
	additionBytes int
}

// cellOverhead is roughly what a cell costs beyond its value.
const cellOverhead = 64

func (d *day) include(added *windowSlots) {
	for w, slots := range added {
		if slots != nil {
			d.windows[w], d.whole = union(d.windows[w], slots), union(d.whole, slots)
		}
	}
}

func (d *day) size() int {
	size := 128 + bitmapSize(d.whole)
	for _, slots := range d.windows {
		size += bitmapSize(slots)
	}
	return size
}

func (d *day) encodedSize() (size int) {
	for _, slots := range d.windows {
		if slots != nil {
			size += 1 + int(slots.GetSerializedSizeInBytes())
		}
	}
	return size
}

// with returns the day that also holds marked, and puts the cell that makes the
// difference in batch. It returns nil if there is no difference.
func (d day) with(marked *windowSlots, key dayKey, t *table, batch *batch) *day {
	var added windowSlots
	for w, slots := range marked {
		if slots != nil && d.windows[w] != nil {
			slots = roaring.AndNot(slots, d.windows[w])
		}
		if slots != nil && !slots.IsEmpty() {
			slots.RunOptimize()
			added[w] = slots
		}
	}
	if added == (windowSlots{}) {
		return nil
	}
	d.include(&added)
	value := added.encode()
	d.additionBytes += len(value) + cellOverhead
	if d.cells == 0 || d.additionBytes >= d.encodedSize() && !batch.isLarge() {
		if d.cells > 1 {
			t.deleteRow(batch, dayFamily, key.row())
		}
		value, d.cells, d.additionBytes = d.windows.encode(), 0, 0
	}
	t.put(batch, dayFamily, key.row(), binary.BigEndian.AppendUint32(nil, d.cells), value)
	d.cells++
	return &d
}

// day returns the durable presence under key.
func (b *bucket) day(key dayKey) (*day, error) {
	if d, ok := b.index.days.Get(key); ok {
		return d, nil
	}
	b.dayMu.Lock()
	defer b.dayMu.Unlock()
	if d, ok := b.index.days.Get(key); ok {
		return d, nil
	}
	d := &day{}
	err := b.index.table.readRow(dayFamily, key.row(), nil, func(qualifier, value []byte) error {
		if len(qualifier) != 4 {
			return fmt.Errorf("%w: qualifier %x", ErrMalformed, qualifier)
		}
		added, err := decodeWindowSlots(value)
		if err != nil {
			return err
		}
		d.include(&added)
		if d.cells > 0 {
			d.additionBytes += len(value) + cellOverhead
		}
		d.cells = binary.BigEndian.Uint32(qualifier) + 1
		return nil
	})
	if err != nil {
		return nil, err
	}
	b.index.days.Put(key, d, d.size())
	return d, nil
}

// presence returns bitmaps whose union is the slots of the volume's series that
// have samples in span, or reports that all have. They are read-only and may hold
// slots that are newer than the view. It overwrites parts.
func (v volumeView) presence(span windowSpan, parts []*roaring.Bitmap) (_ []*roaring.Bitmap, all bool, _ error) {
	parts = parts[:0]
	if span.first <= v.hull.first && v.hull.last <= span.last {
		return parts, true, nil
	}
	// Going back in time finds a part that holds every series soonest.
	for last := span.last; ; {
		w := v.windows.PreviousValue(uint32(last))
		if w < int64(span.first) {
			break
		}
		number := Window(w).day()
		d, err := v.bucket.day(dayKey{v.key(), number})
		if err != nil {
			return nil, false, err
		}
		dawn := Window(number * windowsPerDay)
		within := d.windows[max(span.first, dawn)-dawn : min(span.last-dawn+1, windowsPerDay)]
		if len(within) == windowsPerDay {
			within = []*roaring.Bitmap{d.whole}
		}
		for _, slots := range within {
			if slots == nil {
				continue
			}
			if v.isEverySeries(slots) {
				return parts, true, nil
			}
			parts = append(parts, slots)
		}
		if dawn <= span.first {
			break
		}
		last = dawn - 1
	}
	return parts, false, nil
}

func (v volumeView) isEverySeries(slots *roaring.Bitmap) bool {
	last := uint32(v.slots() - 1)
	return slots.GetCardinality() == uint64(last) && slots.Maximum() == last
}

// volume is what a bucket always keeps in memory of a volume.
type volume struct {
	first   uint64
	windows *roaring.Bitmap // those in which any of its series has a sample; read-only
	frayed  *roaring.Bitmap // those of them that a deletion took a part of, or nil; read-only
	hull    windowSpan
}

func newVolume(first uint64, windows, frayed *roaring.Bitmap) volume {
	return volume{first, windows, frayed, windowSpan{Window(windows.Minimum()), Window(windows.Maximum())}}
}

func findVolume(volumes []volume, first uint64) (int, bool) {
	return slices.BinarySearchFunc(volumes, first, func(v volume, first uint64) int { return cmp.Compare(v.first, first) })
}

func (v *volume) encode() []byte {
	cell := appendBitmap(nil, v.windows)
	if v.frayed != nil {
		cell = appendBitmap(cell, v.frayed)
	}
	return cell
}

func decodeVolume(first uint64, src []byte) (volume, error) {
	var frayed *roaring.Bitmap
	windows, src, err := cutBitmap(src, math.MaxUint32)
	if err == nil && len(src) > 0 {
		frayed, _, err = cutBitmap(src, math.MaxUint32)
	}
	if err != nil {
		return volume{}, err
	}
	return newVolume(first, windows, frayed), nil
}

func (v *volume) overlaps(span windowSpan) bool {
	if span.last < v.hull.first || v.hull.last < span.first {
		return false
	}
	return v.hull.last <= span.last || v.windows.PreviousValue(uint32(span.last)) >= int64(span.first)
}
