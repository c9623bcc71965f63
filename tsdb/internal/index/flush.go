package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/RoaringBitmap/roaring/v2"

	"github.com/halitedb/halite/colstore"
)

// flusher lets all who wait for a flush share the next one.
type flusher struct {
	failed atomic.Bool // whether the latest flush failed

	mu        sync.Mutex
	started   uint64        // how many flushes have begun
	succeeded uint64        // the number of the last one that succeeded
	running   chan struct{} // closed when the flush under way ends; nil if there is none
}

// flush makes everything that was queued before the call durable and visible.
func (x *Index) flush(ctx context.Context) error {
	f := &x.flusher
	f.mu.Lock()
	needed := f.started + 1
	for f.succeeded < needed && f.running != nil {
		running := f.running
		f.mu.Unlock()
		select {
		case <-running:
		case <-ctx.Done():
			return ctx.Err()
		}
		f.mu.Lock()
	}
	if f.succeeded >= needed {
		f.mu.Unlock()
		return nil
	}
	f.started++
	f.running = make(chan struct{})
	f.mu.Unlock()

	succeeded := false
	defer func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if succeeded {
			f.succeeded = f.started
		}
		f.failed.Store(!succeeded)
		close(f.running)
		f.running = nil
	}()
	// Others wait for this flush too, so it outlives a caller who leaves.
	if err := x.writeQueued(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("write the series index: %w", err)
	}
	succeeded = true
	return nil
}

// flushBacklog retries a failed flush. Writers call it before they queue more,
// so that the queues stay bounded while the store refuses writes.
func (x *Index) flushBacklog(ctx context.Context) error {
	if x.flusher.failed.Load() {
		return x.flush(ctx)
	}
	return nil
}

// writeQueued is one flush. Should its commit fail and yet reach the store, the
// next one does no harm: it writes the same cells with as much or more in them.
func (x *Index) writeQueued(ctx context.Context) error {
	defer x.batch.Reset()
	var changes []*change
	for _, b := range x.buckets {
		if c := b.queued(); c != nil {
			if err := c.write(x.batch); err != nil {
				return err
			}
			changes = append(changes, c)
		}
	}
	// UIDs come last, so that they include those of all the records above.
	uids := x.metrics.write(x.batch)
	if x.batch.Len() > 0 {
		if err := x.batch.Commit(ctx); err != nil {
			return err
		}
	}
	x.metrics.written(uids)
	for _, c := range changes {
		c.publish()
	}
	return nil
}

// change is one bucket's part of a flush: the front of each of its queues.
type change struct {
	bucket *bucket
	pages  []pageBuilder   // snapshots; all but the last are closed
	hashes []*volumeHashes // of the volumes that are closed
	marks  []mark

	volumes []volume // the next view's
	days    map[dayKey]*day
}

// queued returns what the bucket has to write, or nil.
func (b *bucket) queued() *change {
	b.mu.Lock()
	defer b.mu.Unlock()
	if len(b.marks) == 0 { // every new record comes with a mark
		return nil
	}
	c := &change{bucket: b, marks: b.marks, volumes: b.view.Load().volumes}
	for _, p := range b.pages {
		c.pages = append(c.pages, *p)
	}
	if len(b.hashes) > 1 {
		c.hashes = b.hashes[:len(b.hashes)-1]
	}
	return c
}

func (c *change) write(batch *colstore.Batch) error {
	b, t := c.bucket, c.bucket.index.table
	for i := range c.pages {
		p := &c.pages[i]
		if len(p.unwritten) > 0 {
			t.put(batch, recordFamily, b.rangeAt(p.first).row(), binary.BigEndian.AppendUint16(nil, uint16(p.stored)), p.unwritten)
		}
		if i < len(c.pages)-1 {
			c.writePostings(batch, &p.page)
		} else if i > 0 {
			t.put(batch, headFamily, []byte{b.salt}, []byte(openPageQualifier), idBytes(p.first))
		}
	}
	for _, h := range c.hashes {
		h.write(b.salt, t, batch)
	}
	return c.writePresence(batch)
}

func (c *change) writePostings(batch *colstore.Batch, p *page) {
	volume, qualifier := c.bucket.rangeAt(volumeOf(p.first)), []byte{byte(p.first % volumeSize / pageSize)}
	all := p.invert(0, anyName)
	for _, label := range append(all, namePostings(all)) {
		c.bucket.index.table.put(batch, postingsFamily, labelKey{volume, label.name}.row(), qualifier, label.encode())
	}
}

func (c *change) writePresence(batch *colstore.Batch) error {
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
		v := newVolume(first, union(c.windowsOf(first), windows))
		if i, found := c.findVolume(first); found {
			c.volumes[i] = v
		} else {
			c.volumes = slices.Insert(c.volumes, i, v)
		}
		b.index.table.put(batch, headFamily, []byte{b.salt}, idBytes(first), appendBitmap(nil, v.windows))
	}
	return nil
}

func (c *change) findVolume(first uint64) (int, bool) {
	return slices.BinarySearchFunc(c.volumes, first, func(v volume, first uint64) int { return cmp.Compare(v.first, first) })
}

// windowsOf returns the windows in which a volume has samples, or nil.
func (c *change) windowsOf(first uint64) *roaring.Bitmap {
	if i, found := c.findVolume(first); found {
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
	b, open := c.bucket, &c.pages[len(c.pages)-1]
	b.dayMu.Lock()
	for key, d := range c.days {
		b.index.days.Put(key, d, d.size())
	}
	b.dayMu.Unlock()
	b.view.Store(&view{open: open.page, volumes: c.volumes})

	b.mu.Lock()
	defer b.mu.Unlock()
	b.pages = slices.Delete(b.pages, 0, len(c.pages)-1)
	b.pages[0].stored, b.pages[0].unwritten = open.len(), dropFront(b.pages[0].unwritten, len(open.unwritten))
	b.hashes = slices.Delete(b.hashes, 0, len(c.hashes))
	b.marks = dropFront(b.marks, len(c.marks))
}
