package colstore

import (
	"iter"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"
)

// maxKeySamples bounds a region's sample of written rows.
const maxKeySamples = 128

// region is the rows from its start up to the next region's.
type region struct {
	start []byte
	// pinned means that the start was asked for, so no merge removes it.
	pinned bool
	tenure
	load *regionLoad
}

// regionLoad counts a region's traffic since it opened. Store.mu guards it.
type regionLoad struct {
	writes                   int64
	activeBytes, frozenBytes int64 // in the two memtables
	// keys is an even sample of the rows written since the last load check: one
	// in about stride, which doubles whenever the sample fills.
	keys              [][]byte
	stride, countdown int
	// earlier stands for the unflushed bytes that were written before those rows.
	earlier keySamples

	// Only the region checks use these.
	checked               time.Time
	checkedWrites         int64
	hotChecks, coldChecks int
	candidate             []byte // where a split would have shared the load out

	_     [64]byte // readers count on a cache line of their own
	reads atomic.Int64
}

func newRegion(start []byte, pinned bool, owned tenure) region {
	return region{start, pinned, owned, &regionLoad{stride: 1, checked: time.Now()}}
}

// count records a written cell, and reports whether to sample its row.
func (l *regionLoad) count(bytes int) bool {
	l.writes++
	l.activeBytes += int64(bytes)
	l.countdown--
	return l.countdown <= 0
}

func (l *regionLoad) sample(row []byte) {
	if len(l.keys) >= maxKeySamples {
		for i := range len(l.keys) / 2 {
			l.keys[i] = l.keys[2*i+rand.IntN(2)]
		}
		l.keys, l.stride = l.keys[:len(l.keys)/2], 2*l.stride
	}
	// The gap is random, so that it cannot fall in step with a periodic load.
	l.keys, l.countdown = append(l.keys, slices.Clone(row)), 1+rand.IntN(2*l.stride-1)
}

func (l *layout) loads() iter.Seq[*regionLoad] {
	return func(yield func(*regionLoad) bool) {
		for _, t := range l.tables {
			for _, r := range t.regions {
				if !yield(r.load) {
					return
				}
			}
		}
	}
}

// RegionInfo describes a region.
type RegionInfo struct {
	Table      string
	Start, End []byte
	// Bytes estimates its share of the files and of the memstores.
	Bytes int64
	// Writes counts cells, and Reads counts rows and tracks, since the region
	// opened: at start-up, or by a split or merge.
	Writes, Reads int64
	// Owner is the Name of the run that serves it, in a shared store. Only that run
	// knows its memstores, writes and reads.
	Owner string
}

// Regions describes all regions, in order of table name and key.
func (s *Store) Regions() (regions []RegionInfo) {
	for _, table := range s.Tables() {
		regions = append(regions, table.Regions()...)
	}
	return regions
}

// Regions describes the table's regions, in key order.
func (t *Table) Regions() (regions []RegionInfo) {
	s := t.store
	l := s.currentLayout() // its indexes stay readable without a reference
	tl := l.tables[t]
	if tl == nil {
		return nil
	}
	for i, r := range tl.regions {
		keys := tl.keys(i)
		info := RegionInfo{t.name, slices.Clone(keys.Start), slices.Clone(keys.End), s.regionBytes(tl, i), 0, r.load.reads.Load(), ""}
		if owner := l.run(r.Owner); owner != nil {
			info.Owner = owner.Name
		}
		s.mu.RLock()
		info.Writes = r.load.writes
		s.mu.RUnlock()
		regions = append(regions, info)
	}
	return regions
}

func (s *Store) regionBytes(t *tableLayout, i int) (bytes int64) {
	for _, pieces := range t.byRegion[i] {
		for _, p := range pieces {
			bytes += t.bytesOf(p, t.keys(i))
		}
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return bytes + t.regions[i].load.activeBytes + t.regions[i].load.frozenBytes
}
