package index

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/halitedb/halite/colstore/column"
)

func volumeKeyOf(key Key) rangeKey { return rangeKey{uint64(key.Salt), volumeOf(key.ID)} }

// Removal lists times in which some series of one volume have no samples left.
type Removal struct {
	volume rangeKey
	cuts   []cut
	frays  bool // expiry does not, since searches apply its cut-offs themselves
}

type cut struct {
	times column.Span
	slots *roaring.Bitmap
}

// NewRemoval returns the removal of a span from series, which share a volume.
func NewRemoval(series []Series, span column.Span) *Removal {
	slots := roaring.New()
	for i := range series {
		slots.Add(uint32(series[i].ID % volumeSize))
	}
	return &Removal{volumeKeyOf(series[0].Key), []cut{{span, slots}}, true}
}

// Concerns reports whether a series is in the Removal's volume.
func (r *Removal) Concerns(key Key) bool { return volumeKeyOf(key) == r.volume }

// Dropped is the series that a Removal left with no window.
type Dropped map[Key]LabelSet

// Metrics adds the series' metric names to a set.
func (d Dropped) Metrics(names map[string]bool) {
	for _, set := range d {
		names[string(set.Metric())] = true
	}
}

// Remove applies a Removal in one commit. A series that is then present in no
// window loses its record, postings and hash, and gets a new ID if it returns.
// No Writer may be at work meanwhile, or use a dropped key afterwards. If
// approve is set, it is shown such series first, and its error calls the removal off.
func (x *Index) Remove(ctx context.Context, r *Removal, approve func(context.Context, Dropped) error) (_ Dropped, changed bool, _ error) {
	if err := x.flush(ctx); err != nil {
		return nil, false, err
	}
	b := x.buckets[r.volume.salt]
	view := b.view.Load()
	at, found := findVolume(view.volumes, r.volume.first)
	if !found {
		return nil, false, nil
	}
	e := &erasure{volumeView: volumeView{&view.volumes[at], b, view}, next: *view, batch: &x.batch, dropped: Dropped{}}
	defer x.batch.reset()
	defer e.close()
	err := e.write(r, at)
	if err == nil && approve != nil {
		err = approve(ctx, e.dropped)
	}
	if changed = x.batch.cells.Len() > 0; changed && err == nil {
		err = e.commit(ctx)
	}
	if err != nil {
		return nil, false, fmt.Errorf("remove from the series index: %w", err)
	}
	return e.dropped, changed, nil
}

// Compact gives back the space of what was removed.
func (x *Index) Compact(ctx context.Context) error {
	for _, family := range x.table.families {
		if err := family.CompactTimes(ctx, column.AllTime()); err != nil {
			return err
		}
	}
	return nil
}

// erasure works out the cells and the view that follow from a Removal.
type erasure struct {
	volumeView
	prober
	batch   *batch
	next    view
	open    *pageBuilder // set if the open page changes
	dropped Dropped
	divided []uint32 // the windows of which a cut took a part
}

func (e *erasure) write(r *Removal, at int) error {
	windows, gone, err := e.cutPresence(r.cuts)
	if err != nil {
		return err
	}
	frayed := union(e.frayed, roaring.New())
	if r.frays {
		frayed.AddMany(e.divided)
	}
	e.setVolume(at, windows, roaring.And(frayed, windows))
	for slot := uint64(0); slot < volumeSize; slot += pageSize {
		if gone.IntersectsWithInterval(slot, slot+pageSize) {
			if err := e.dropRecords(e.first+slot, gone); err != nil {
				return err
			}
		}
	}
	if e.isOpen() {
		return nil
	}
	return e.dropHashes(gone)
}

func (e *erasure) setVolume(at int, windows, frayed *roaring.Bitmap) {
	var cell []byte
	if e.next.volumes = slices.Clone(e.next.volumes); windows.IsEmpty() {
		e.next.volumes = slices.Delete(e.next.volumes, at, at+1)
	} else {
		if windows.RunOptimize(); frayed.IsEmpty() {
			frayed = nil
		}
		e.next.volumes[at] = newVolume(e.first, windows, frayed)
		cell = e.next.volumes[at].encode()
	}
	if !bytes.Equal(cell, e.encode()) {
		e.bucket.index.table.replace(e.batch, headFamily, []byte{e.bucket.salt}, idBytes(e.first), cell)
	}
}

func (e *erasure) isOpen() bool { return volumeOf(e.view.open.first) == e.first }

// cutPresence rewrites the days that the cuts change. It returns the windows that
// the volume still has, and the slots that are left in none.
func (e *erasure) cutPresence(cuts []cut) (windows, gone *roaring.Bitmap, _ error) {
	windows, gone = e.windows.Clone(), roaring.New()
	for _, c := range cuts {
		gone = roaring.Or(gone, c.slots)
	}
	t := e.bucket.index.table
	for w := e.windows.NextValue(0); w >= 0; {
		key := dayKey{e.key(), Window(w).day()}
		d, err := e.bucket.day(key)
		if err != nil {
			return nil, nil, err
		}
		left, dawn := d.windows, key.day*windowsPerDay
		for i := range left {
			window := Window(dawn + uint32(i))
			for _, c := range cuts {
				if left[i], err = e.without(left[i], window, c); err != nil {
					return nil, nil, err
				}
			}
			if left[i] == nil {
				windows.Remove(uint32(window))
			} else if !gone.IsEmpty() {
				gone = roaring.AndNot(gone, left[i])
			}
		}
		if left != d.windows {
			t.deleteRow(e.batch, dayFamily, key.row())
			if cell := left.encode(); len(cell) > 0 {
				t.put(e.batch, dayFamily, key.row(), make([]byte, 4), cell)
			}
		}
		if dawn+windowsPerDay > uint32(e.hull.last) {
			break
		}
		w = e.windows.NextValue(dawn + windowsPerDay)
	}
	return windows, gone, nil
}

// without returns what a cut leaves of a window's slots: nil if nothing, and the
// same bitmap if all.
func (e *erasure) without(slots *roaring.Bitmap, w Window, c cut) (*roaring.Bitmap, error) {
	times := w.Span()
	if slots == nil || !c.times.Overlaps(times) {
		return slots, nil
	}
	emptied := roaring.And(slots, c.slots)
	if !c.times.Covers(times) {
		e.divided = append(e.divided, uint32(w))
		within := c.times.Intersect(times)
		before, after := column.Span{From: times.From, To: within.From - 1}, column.Span{From: within.To + 1, To: times.To}
		for _, slot := range emptied.ToArray() {
			if stays, err := e.hasSample(e.volumeView, uint16(slot), before, after); err != nil {
				return nil, err
			} else if stays {
				emptied.Remove(slot)
			}
		}
	}
	if emptied.IsEmpty() {
		return slots, nil
	}
	if slots = roaring.AndNot(slots, emptied); slots.IsEmpty() {
		return nil, nil //nolint:nilnil // nil is the empty set of a windowSlots
	}
	slots.RunOptimize()
	return slots, nil
}

// dropRecords rewrites a page with empty records in place of those that are gone.
func (e *erasure) dropRecords(first uint64, gone *roaring.Bitmap) error {
	old, err := e.page(first)
	if err != nil {
		return err
	}
	b, t := e.bucket, e.bucket.index.table
	p := resume(newPage(first))
	var set LabelSet
	for i := p.len(); i < old.len(); i++ {
		key := Key{first + uint64(i), old.metric(i), b.salt}
		if set = old.appendLabelSet(set[:0], i); len(set) > 0 && gone.Contains(uint32(key.ID%volumeSize)) {
			e.dropped[key], set = slices.Clone(set), set[:0]
		}
		if _, err := p.add(set, func([]byte) (uint32, error) { return key.Metric, nil }); err != nil {
			return err
		}
	}
	row, isOpen := b.rangeAt(first).row(), first == e.view.open.first
	t.deleteRow(e.batch, recordFamily, row)
	// In the open page, empty records keep their IDs from being assigned again.
	if isOpen || len(p.dictionary) > 0 {
		t.put(e.batch, recordFamily, row, binary.BigEndian.AppendUint16(nil, uint16(p.storedRecords)), p.unwritten)
	}
	if isOpen {
		e.open, e.next.open = resume(p.page), p.page
		return nil
	}
	for _, label := range old.allPostings() {
		row, qualifier := b.postingsCell(old, label.name)
		t.replace(e.batch, postingsFamily, row, qualifier, nil)
	}
	b.writePostings(e.batch, &p.page)
	return nil
}

// dropHashes takes the dropped series out of the cells of a closed volume.
func (e *erasure) dropHashes(gone *roaring.Bitmap) error {
	rows := map[hashRowKey]bool{}
	for _, set := range e.dropped {
		rows[hashRowKey{uint16(e.bucket.salt), uint16(shortHash(set.Hash()) >> hashSuffixBits)}] = true
	}
	t, volume := e.bucket.index.table, idBytes(e.first)
	for key := range rows {
		stored, err := t.readCell(hashFamily, key.row(), volume)
		if err != nil {
			return err
		}
		if len(stored)%hashEntrySize != 0 {
			return fmt.Errorf("%w: %d bytes of hashes under %x", ErrMalformed, len(stored), volume)
		}
		var left []byte
		for entry := range slices.Chunk(stored, hashEntrySize) {
			if !gone.Contains(uint32(binary.BigEndian.Uint16(entry[3:]))) {
				left = append(left, entry...)
			}
		}
		t.replace(e.batch, hashFamily, key.row(), volume, left)
	}
	return nil
}

// commit stores the cells, and forgets all that was derived from the old ones.
func (e *erasure) commit(ctx context.Context) error {
	b, x, volume := e.bucket, e.bucket.index, e.key()
	x.removing.Lock()
	defer x.removing.Unlock()
	if err := e.batch.commit(ctx); err != nil {
		return err
	}
	b.view.Store(new(e.next))
	x.days.DeleteFunc(func(k dayKey) bool { return k.volume == volume })
	if len(e.dropped) == 0 {
		return nil
	}
	x.forgetSeries(func(k rangeKey) bool { return rangeKey{k.salt, volumeOf(k.first)} == volume })
	x.hashRows.DeleteFunc(func(k hashRowKey) bool { return k.salt == uint16(b.salt) })

	b.mu.Lock()
	defer b.mu.Unlock()
	if e.open != nil {
		b.pages[0] = e.open
	}
	if e.isOpen() {
		b.hashes = nil
	}
	return nil
}
