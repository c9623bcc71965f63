package index

import (
	"encoding/binary"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"
)

// maxChangeMarks bounds the cells that one change can need.
const maxChangeMarks = 1 << 14

// change is one bucket's part of a commit: its oldest page that is not wholly
// durable, and the front of its queue of marks.
//
// Should a commit fail and yet reach the store, the retry does no harm, since it
// writes the same cells with as much or more in them.
type change struct {
	bucket *bucket
	page   pageBuilder   // a snapshot
	closes bool          // whether the page is full
	hashes *volumeHashes // those of its volume, if that is now full too
	marks  []mark

	metrics []string // the names whose UIDs are written
	volumes []volume // the next view's
	days    map[dayKey]*day
}

func (b *bucket) nextChange() *change {
	b.mu.Lock()
	defer b.mu.Unlock()
	c := &change{bucket: b, page: *b.pages[0], closes: len(b.pages) > 1, volumes: b.view.Load().volumes}
	c.marks = b.marks[:min(len(b.marks), maxChangeMarks)]
	if c.closes {
		next := b.pages[1].first
		if i := slices.IndexFunc(c.marks, func(m mark) bool { return m.id >= next }); i >= 0 {
			c.marks = c.marks[:i]
		}
		if next == volumeOf(next) {
			c.hashes = b.hashes[0]
		}
	}
	return c
}

func (c *change) write(batch *batch) error {
	b, p, t := c.bucket, &c.page, c.bucket.index.table
	if len(p.unwritten) > 0 {
		t.put(batch, recordFamily, b.rangeAt(p.first).row(), binary.BigEndian.AppendUint16(nil, uint16(p.storedRecords)), p.unwritten)
	}
	for number := p.storedLabels; number < len(p.dictionary); number++ {
		if name, value := p.label(uint16(number)); name == metricLabel && !b.index.shared && b.index.metrics.write(batch, value) {
			c.metrics = append(c.metrics, value)
		}
	}
	if c.closes {
		b.writePostings(batch, &p.page)
		t.put(batch, headFamily, []byte{b.salt}, []byte(openPageQualifier), idBytes(p.first+pageSize))
	}
	if c.hashes != nil {
		c.hashes.write(b.salt, t, batch)
	}
	return c.writePresence(batch)
}

func (c *change) writePresence(batch *batch) error {
	b := c.bucket
	c.days = map[dayKey]*day{}
	newWindows := map[uint64]*roaring.Bitmap{} // by volume
	for key, marked := range b.groupMarks(c.marks) {
		stored := &day{}
		known := c.windowsOf(key.volume.first)
		if dawn := uint64(key.day) * windowsPerDay; known != nil && known.IntersectsWithInterval(dawn, dawn+windowsPerDay) {
			var err error
			if stored, err = b.day(key); err != nil {
				return err
			}
		}
		if d := stored.with(marked, key, b.index.table, batch); d != nil {
			c.days[key] = d
		}
		for w, slots := range marked {
			if window := key.day*windowsPerDay + uint32(w); slots != nil && (known == nil || !known.Contains(window)) {
				if newWindows[key.volume.first] == nil {
					newWindows[key.volume.first] = roaring.New()
				}
				newWindows[key.volume.first].Add(window)
			}
		}
	}
	if len(newWindows) > 0 {
		c.volumes = slices.Clone(c.volumes)
	}
	for first, windows := range newWindows {
		v := newVolume(first, union(c.windowsOf(first), windows), nil)
		if i, found := findVolume(c.volumes, first); found {
			v.frayed = c.volumes[i].frayed
			c.volumes[i] = v
		} else {
			c.volumes = slices.Insert(c.volumes, i, v)
		}
		b.index.table.put(batch, headFamily, []byte{b.salt}, idBytes(first), v.encode())
	}
	return nil
}

// windowsOf returns the windows in which a volume has samples, or nil.
func (c *change) windowsOf(first uint64) *roaring.Bitmap {
	if i, found := findVolume(c.volumes, first); found {
		return c.volumes[i].windows
	}
	return nil
}

func (b *bucket) groupMarks(marks []mark) map[dayKey]*windowSlots {
	days := map[dayKey]*windowSlots{}
	var key dayKey
	var windows *windowSlots
	for _, m := range marks {
		if k := (dayKey{b.rangeAt(volumeOf(m.id)), m.window.day()}); windows == nil || k != key {
			if key, windows = k, days[k]; windows == nil {
				windows = &windowSlots{}
				days[key] = windows
			}
		}
		slots := &windows[m.window%windowsPerDay]
		if *slots == nil {
			*slots = roaring.New()
		}
		(*slots).Add(uint32(m.id % volumeSize))
	}
	return days
}

// publish shows a durable change to queries and takes it off the queues.
func (c *change) publish() {
	b := c.bucket
	b.index.metrics.written(c.metrics)
	b.dayMu.Lock()
	for key, d := range c.days {
		b.index.days.Put(key, d, d.size())
	}
	b.dayMu.Unlock()
	next := &view{open: c.page.page, volumes: c.volumes}
	if c.closes {
		next.open = newPage(c.page.first + pageSize)
	}
	b.view.Store(next)

	b.mu.Lock()
	defer b.mu.Unlock()
	b.marks = dropFront(b.marks, len(c.marks))
	if c.hashes != nil {
		b.hashes = slices.Delete(b.hashes, 0, 1)
	}
	if c.closes {
		b.pages = slices.Delete(b.pages, 0, 1)
	} else {
		b.pages[0].stored(&c.page)
	}
}
