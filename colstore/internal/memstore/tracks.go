package memstore

import (
	"bytes"
	"hash/maphash"
	"math/bits"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/window"
)

const (
	chunkTracks = 256
	// trackOverhead is a stream and its share of the hash table.
	trackOverhead    = 32 + 12
	deletionOverhead = 96
)

// Slot numbers a track within its Tracks.
type Slot uint32

// Tracks holds the cells of packed tracks, whose keys are all of one length.
type Tracks struct {
	keyLen   int
	yielding *column.Number

	chunks []*chunk
	count  int
	seed   maphash.Seed
	table  []entry // open addressing
	arena  arena
	size   int

	deletions    map[Slot][]deletion
	deletedTimes column.Span
	days         map[int64]*Day // by first time
	lastDay      *Day
}

// entry is zero, or a slot plus one. The high bits that a table of its length does not
// need for that are from the key's hash, and spare most look-ups a fetch of other keys.
type entry uint32

type chunk struct {
	streams [chunkTracks]stream
	keys    []byte
}

// Day describes the cells that were appended within one day.
type Day struct {
	Times  column.Span
	Cells  int64
	window column.Span
}

// NewTracks returns an empty Tracks with room for about n.
func NewTracks(keyLen int, yielding *column.Number, n int) *Tracks {
	return &Tracks{
		keyLen: keyLen, yielding: yielding, seed: maphash.MakeSeed(),
		table:     make([]entry, 1<<bits.Len(uint(max(n+n/2, 8)))),
		deletions: map[Slot][]deletion{}, deletedTimes: column.NoTime(),
		days: map[int64]*Day{}, lastDay: &Day{Times: column.NoTime(), window: column.NoTime()},
	}
}

// Len returns the number of tracks.
func (ts *Tracks) Len() int { return ts.count }

// Size returns the memory in use.
func (ts *Tracks) Size() int { return ts.size }

// Days returns the days that cells were appended to, in no order.
func (ts *Tracks) Days() map[int64]*Day { return ts.days }

// DeletedTimes returns a span that covers all deletes.
func (ts *Tracks) DeletedTimes() column.Span { return ts.deletedTimes }

// Key returns a track's key.
func (ts *Tracks) Key(slot Slot) []byte { return keyAt(ts.chunks, ts.keyLen, slot) }

func keyAt(chunks []*chunk, keyLen int, slot Slot) []byte {
	at := int(slot%chunkTracks) * keyLen
	return chunks[slot/chunkTracks].keys[at : at+keyLen : at+keyLen]
}

func (ts *Tracks) stream(slot Slot) *stream {
	return &ts.chunks[slot/chunkTracks].streams[slot%chunkTracks]
}

// hash returns where the search for key begins, and the high bits of its entry.
func (ts *Tracks) hash(key []byte) (at, tag, mask entry) {
	h, mask := maphash.Bytes(ts.seed, key), entry(len(ts.table)-1)
	return entry(h) & mask, entry(h>>32) &^ mask, mask
}

// probe returns the slot of key. If it has none, vacant is the entry that it
// should take, with tag.
func (ts *Tracks) probe(key []byte) (slot Slot, vacant *entry, tag entry) {
	for at, tag, mask := ts.hash(key); ; at = (at + 1) & mask {
		e := ts.table[at]
		if e == 0 {
			return 0, &ts.table[at], tag
		}
		if slot = Slot(e&mask - 1); e&^mask == tag && bytes.Equal(ts.Key(slot), key) {
			return slot, nil, tag
		}
	}
}

// Slot returns the track with this key, making it if need be.
func (ts *Tracks) Slot(key []byte) Slot {
	slot, vacant, tag := ts.probe(key)
	if vacant == nil {
		return slot
	}
	slot = Slot(ts.count)
	if slot%chunkTracks == 0 {
		ts.chunks = append(ts.chunks, &chunk{keys: make([]byte, chunkTracks*ts.keyLen)})
	}
	copy(ts.Key(slot), key)
	*vacant = tag | entry(slot+1)
	ts.count++
	ts.size += trackOverhead + ts.keyLen
	if 3*ts.count > 2*len(ts.table) {
		ts.growTable()
	}
	return slot
}

func (ts *Tracks) growTable() {
	ts.table = make([]entry, 2*len(ts.table))
	for slot := range Slot(ts.count) {
		// Keys are distinct, so there is no need to fetch and compare them.
		at, tag, mask := ts.hash(ts.Key(slot))
		for ts.table[at] != 0 {
			at = (at + 1) & mask
		}
		ts.table[at] = tag | entry(slot+1)
	}
}

// Append adds a cell, given as Fold returns it, and returns the memory taken.
func (ts *Tracks) Append(slot Slot, t int64, form column.Kind, word uint64) int {
	day := ts.lastDay
	if !day.Times.Contains(t) {
		day = ts.enterDay(t)
	}
	day.Cells++
	taken := ts.stream(slot).append(&ts.arena, t, form, word)
	ts.size += taken
	return taken
}

func (ts *Tracks) enterDay(t int64) *Day {
	if !ts.lastDay.window.Contains(t) {
		w := window.Day(t)
		if ts.days[w.From] == nil {
			ts.days[w.From] = &Day{Times: column.NoTime(), window: w}
		}
		ts.lastDay = ts.days[w.From]
	}
	ts.lastDay.Times = ts.lastDay.Times.Hull(column.Span{From: t, To: t})
	return ts.lastDay
}

// Delete hides the cells within a span that the track and its older layers hold
// so far, and returns the memory taken.
func (ts *Tracks) Delete(slot Slot, span column.Span) int {
	if span.IsEmpty() {
		return 0
	}
	s := ts.stream(slot)
	ts.deletions[slot] = append(ts.deletions[slot], deletion{*s, span})
	*s = stream{}
	ts.deletedTimes = ts.deletedTimes.Hull(span)
	ts.size += deletionOverhead
	return deletionOverhead
}

// Snapshot returns a track as it is now. For an unknown key it is empty.
func (ts *Tracks) Snapshot(key []byte) Snapshot {
	if slot, vacant, _ := ts.probe(key); vacant == nil {
		return ts.snapshot(slot)
	}
	return Snapshot{}
}

func (ts *Tracks) snapshot(slot Slot) Snapshot {
	return Snapshot{ts.deletions[slot], *ts.stream(slot), ts.arena, ts.yielding}
}
