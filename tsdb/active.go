package tsdb

import (
	"math"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// A series is idle once it has not been written for a number of sweeps.
const (
	sweepInterval      = 15 * time.Second
	idleSweeps         = uint32(30 * time.Minute / sweepInterval)
	idleSweepsIfScarce = uint32(75 * time.Second / sweepInterval)
)

// activeEntry is all that appending to a known series needs.
type activeEntry struct {
	fingerprint Fingerprint
	// window is an index.Window in which the series is durably marked present,
	// or 0. A sample in that window needs nothing of the index.
	window atomic.Uint32
	// seen is the number of sweeps before the entry was last looked up.
	seen   atomic.Uint32
	handle colstore.Handle
}

// forgotten is the value of seen in an entry that is no longer in its table.
const forgotten = math.MaxUint32

func (e *activeEntry) key() index.Key { return parseTrackKey(e.handle.Key()) }

func (e *activeEntry) bucket() uint8 { return e.handle.Key()[0] }

const chunkEntries = 1024

// activeChunk holds entries in order of arrival, which is mostly the order in
// which the next scrape asks for them. An entry is never moved or reused, so a
// pointer to it stays good after a sweep has dropped its chunk.
type activeChunk struct {
	entries *[chunkEntries]activeEntry // nil in a vacant place
	used    int
}

// activeSeries finds the series that are being written by their fingerprints.
// Its bulk is free of pointers, and so costs the garbage collector nothing.
type activeSeries struct {
	samples *colstore.Family
	limit   int64        // the count at which new series are refused
	count   atomic.Int64 // of the entries in tables

	mu     sync.RWMutex
	tables [256]slotTable // by the first byte of the hash, so that none takes long to grow
	chunks []activeChunk
	vacant []int // places in chunks
	tail   int   // the place of the chunk being filled
	sweeps uint32
}

func newActiveSeries(samples *colstore.Family, limit int64) *activeSeries {
	s := &activeSeries{samples: samples, limit: limit, chunks: []activeChunk{{}}}
	for i := range s.tables {
		s.tables[i].resize(minTableSlots)
	}
	return s
}

func (s *activeSeries) tableOf(key *Fingerprint) *slotTable { return &s.tables[key[0]>>56] }

func (s *activeSeries) entryAt(position uint32) *activeEntry {
	return &s.chunks[position/chunkEntries].entries[position%chunkEntries]
}

// lookup sets each element of found to the entry for that key, or to nil.
func (s *activeSeries) lookup(found []*activeEntry, keys []Fingerprint) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	var homes [64]slot
	for len(keys) > 0 {
		// A loop without branches lets the processor wait for many cache misses
		// at once.
		n := min(len(keys), len(homes))
		for i := range n {
			homes[i] = s.tableOf(&keys[i]).home(uint32(keys[i][0]))
		}
		for i, home := range homes[:n] {
			key := &keys[i]
			var e *activeEntry
			if home != 0 && home.hash() == uint32(key[0]) {
				e = s.entryAt(home.position())
			}
			if e == nil || e.fingerprint != *key {
				e = s.find(key)
			}
			if e != nil && e.seen.Load() != s.sweeps {
				e.seen.Store(s.sweeps)
			}
			found[i] = e
		}
		found, keys = found[n:], keys[n:]
	}
}

// lookupRuns is lookup for keys that mostly come in the order in which they were
// added. It tries the entry after the last, which spares the table's cache misses.
func (s *activeSeries) lookupRuns(found []*activeEntry, keys []Fingerprint) {
	var run []activeEntry // what follows the last in its chunk
	i := 0
	s.mu.RLock()
	for misses := 0; i < len(keys) && misses < 8+i/8; i++ {
		if len(run) == 0 || run[0].fingerprint != keys[i] || run[0].seen.Load() == forgotten {
			misses++
			position, ok := s.positionOf(&keys[i])
			if !ok {
				found[i] = nil
				continue
			}
			chunk := &s.chunks[position/chunkEntries]
			run = chunk.entries[position%chunkEntries : chunk.used]
		}
		if found[i], run = &run[0], run[1:]; found[i].seen.Load() != s.sweeps {
			found[i].seen.Store(s.sweeps)
		}
	}
	s.mu.RUnlock()
	s.lookup(found[i:], keys[i:])
}

func (s *activeSeries) find(key *Fingerprint) *activeEntry {
	if position, ok := s.positionOf(key); ok {
		return s.entryAt(position)
	}
	return nil
}

func (s *activeSeries) positionOf(key *Fingerprint) (uint32, bool) {
	for position := range s.tableOf(key).candidates(uint32(key[0])) {
		if s.entryAt(position).fingerprint == *key {
			return position, true
		}
	}
	return 0, false
}

// addAll calls found with the entry for each fingerprint, adding those missing.
// Once there are capacity entries, it makes ones that it does not keep.
func (s *activeSeries) addAll(fingerprints []Fingerprint, answers []index.Request, capacity int64, found func(i int, e *activeEntry)) (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	track := make([]byte, 0, trackKeyLen)
	passing := map[index.Key]*activeEntry{}
	for i := range fingerprints {
		e := s.find(&fingerprints[i])
		switch key := answers[i].Key; {
		case e != nil:
		case s.count.Load() < capacity:
			e, err = s.add(&fingerprints[i], appendTrackKey(track, key))
		case passing[key] != nil:
			e = passing[key]
		default:
			e = &activeEntry{fingerprint: fingerprints[i]}
			e.handle, err = s.samples.Handle(appendTrackKey(track, key))
			passing[key] = e
		}
		if err != nil {
			return err
		}
		found(i, e)
	}
	return nil
}

func (s *activeSeries) add(key *Fingerprint, track []byte) (*activeEntry, error) {
	if s.chunks[s.tail].used == chunkEntries {
		s.startChunk()
	}
	chunk := &s.chunks[s.tail]
	if chunk.entries == nil {
		chunk.entries = new([chunkEntries]activeEntry)
	}
	e := &chunk.entries[chunk.used]
	var err error
	if e.handle, err = s.samples.Handle(track); err != nil {
		return nil, err
	}
	e.fingerprint = *key
	e.seen.Store(s.sweeps)
	s.tableOf(key).add(newSlot(uint32(key[0]), uint32(s.tail*chunkEntries+chunk.used)))
	chunk.used++
	s.count.Add(1)
	return e, nil
}

func (s *activeSeries) startChunk() {
	if n := len(s.vacant); n > 0 {
		s.tail, s.vacant = s.vacant[n-1], s.vacant[:n-1]
	} else {
		s.tail, s.chunks = len(s.chunks), append(s.chunks, activeChunk{})
	}
}

// size returns the number of entries and the memory that they take.
func (s *activeSeries) size() (entries, bytes int64) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for i := range s.tables {
		bytes += int64(len(s.tables[i].slots)) * int64(unsafe.Sizeof(slot(0)))
	}
	for _, chunk := range s.chunks {
		if chunk.entries != nil {
			bytes += int64(unsafe.Sizeof(*chunk.entries))
		}
	}
	return s.count.Load(), bytes
}

// sweep drops idle series, and sooner if they take more than budget bytes. Only
// one sweep may run at a time.
func (s *activeSeries) sweep(budget int64) error {
	patience := idleSweeps
	if _, bytes := s.size(); bytes > budget {
		patience = idleSweepsIfScarce
	}
	s.mu.Lock()
	s.sweeps++
	now, places := s.sweeps, len(s.chunks)
	s.mu.Unlock()
	isIdle := func(e *activeEntry) bool { return e.seen.Load() == forgotten || now-e.seen.Load() >= patience }

	for place := range places {
		s.mu.RLock()
		chunk := s.chunks[place]
		s.mu.RUnlock()
		idle := 0
		for i := range chunk.used {
			if isIdle(&chunk.entries[i]) {
				idle++
			}
		}
		// A few idle series are not worth moving the rest for, unless they keep new ones out.
		if isCrowded := s.count.Load() >= s.limit-s.limit/10; 4*idle > chunk.used || idle > 0 && isCrowded {
			if err := s.dropChunk(place, isIdle); err != nil {
				return err
			}
		}
	}
	return nil
}

// dropChunk lets go of a chunk, after adding its busy series afresh.
func (s *activeSeries) dropChunk(place int, isIdle func(*activeEntry) bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	chunk := s.chunks[place]
	for i := range chunk.used {
		if chunk.entries[i].seen.Load() != forgotten {
			s.unlist(place, i)
		}
	}
	s.chunks[place] = activeChunk{}
	if place != s.tail {
		s.vacant = append(s.vacant, place)
	}
	for i := range chunk.used {
		if old := &chunk.entries[i]; !isIdle(old) {
			e, err := s.add(&old.fingerprint, old.handle.Key())
			if err != nil {
				return err
			}
			e.window.Store(old.window.Load())
			e.seen.Store(old.seen.Load())
		}
	}
	return nil
}

// unlist takes an entry out of its table.
func (s *activeSeries) unlist(place, i int) {
	key := &s.chunks[place].entries[i].fingerprint
	s.tableOf(key).remove(newSlot(uint32(key[0]), uint32(place*chunkEntries+i)))
	s.count.Add(-1)
}

// forgetRemoved is forget after a removal from the concerned series.
func (s *activeSeries) forgetRemoved(concerned func(index.Key) bool, dropped index.Dropped) {
	s.forget(func(key index.Key) (stale, gone bool) {
		stale = concerned(key)
		return stale, stale && dropped[key] != nil
	})
}

// forget makes the series that are stale ask the index about their next window,
// and those that are gone unknown.
func (s *activeSeries) forget(fate func(index.Key) (stale, gone bool)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for place, chunk := range s.chunks {
		for i := range chunk.used {
			e := &chunk.entries[i]
			if stale, gone := fate(e.key()); (stale || gone) && e.seen.Load() != forgotten {
				if e.window.Store(0); gone {
					s.unlist(place, i)
					e.seen.Store(forgotten)
				}
			}
		}
	}
}
