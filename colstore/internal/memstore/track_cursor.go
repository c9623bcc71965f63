package memstore

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/window"
)

// TrackCursor is a trackmerge.Cursor over the tracks that existed when it was made.
type TrackCursor struct {
	tracks *Tracks
	lock   *sync.RWMutex
	chunks []*chunk
	sorted []Slot
	at     int
}

// NewTrackCursor sorts the keys for which wanted is true. lock is the writer's.
func NewTrackCursor(ts *Tracks, lock *sync.RWMutex, wanted func(key []byte) bool) *TrackCursor {
	lock.RLock()
	c, count := &TrackCursor{tracks: ts, lock: lock, chunks: ts.chunks}, ts.count
	lock.RUnlock()
	for slot := range Slot(count) {
		if wanted(c.key(slot)) {
			c.sorted = append(c.sorted, slot)
		}
	}
	c.sort(c.sorted, make([]uint64, len(c.sorted)), 0)
	return c
}

// sort orders slots whose keys agree before depth. It sorts four bytes at a time,
// packed beside the slot, so that no comparison has to fetch a key.
func (c *TrackCursor) sort(slots []Slot, packed []uint64, depth int) {
	if len(slots) < 2 || depth >= c.tracks.keyLen {
		return
	}
	for i, slot := range slots {
		var part [4]byte
		copy(part[:], c.key(slot)[depth:])
		packed[i] = uint64(binary.BigEndian.Uint32(part[:]))<<32 | uint64(slot)
	}
	slices.Sort(packed)
	for first, end := 0, 0; first < len(slots); first = end {
		for ; end < len(slots) && packed[end]>>32 == packed[first]>>32; end++ {
			slots[end] = Slot(packed[end])
		}
		c.sort(slots[first:end], packed[first:end], depth+4)
	}
}

// ByEra returns, for each of the eras by its first time, a cursor over just the
// tracks that have cells or deletes in it.
func (c *TrackCursor) ByEra(eras []int64) map[int64]*TrackCursor {
	cursors := map[int64]*TrackCursor{}
	for _, era := range eras {
		cursors[era] = &TrackCursor{tracks: c.tracks, lock: c.lock, chunks: c.chunks}
	}
	add := func(era int64) {
		if to, slot := cursors[era], c.sorted[c.at]; len(to.sorted) == 0 || to.sorted[len(to.sorted)-1] != slot {
			to.sorted = append(to.sorted, slot)
		}
	}
	var run column.Run
	for c.at = range c.sorted {
		s := c.snapshot()
		run.Reset()
		_ = s.AppendRun(&run, column.AllTime())
		for i := 0; i < run.Len(); {
			era := window.Era(run.Times[i])
			add(era.From)
			_, i = run.Search(era)
		}
		for _, span := range s.Deleted() {
			for _, era := range eras {
				if window.Era(era).Overlaps(span) {
					add(era)
				}
			}
		}
	}
	return cursors
}

func (c *TrackCursor) key(slot Slot) []byte { return keyAt(c.chunks, c.tracks.keyLen, slot) }

// Seek implements trackmerge.Cursor.
func (c *TrackCursor) Seek(key []byte) bool {
	c.at, _ = slices.BinarySearchFunc(c.sorted, key, func(s Slot, key []byte) int { return bytes.Compare(c.key(s), key) })
	return c.at < len(c.sorted)
}

// Next implements trackmerge.Cursor.
func (c *TrackCursor) Next() bool {
	c.at++
	return c.at < len(c.sorted)
}

// Key implements trackmerge.Cursor.
func (c *TrackCursor) Key() []byte { return c.key(c.sorted[c.at]) }

// Err implements trackmerge.Cursor.
func (c *TrackCursor) Err() error { return nil }

// Deleted implements trackmerge.Cursor.
func (c *TrackCursor) Deleted() []column.Span {
	s := c.snapshot()
	return s.Deleted()
}

// AppendRun implements trackmerge.Cursor.
func (c *TrackCursor) AppendRun(dst *column.Run, within column.Span) error {
	s := c.snapshot()
	return s.AppendRun(dst, within)
}

func (c *TrackCursor) snapshot() Snapshot {
	c.lock.RLock()
	defer c.lock.RUnlock()
	return c.tracks.snapshot(c.sorted[c.at])
}
