package colstore

import (
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore/column"
)

// Stats describe a store. The counts run from when it was opened. A shared store
// counts the files of its own regions.
type Stats struct {
	MemstoreBytes, CacheBytes int64
	Files                     int
	FileBytes                 int64

	Commits, LogSyncs, LogBytes int64
	// LogSyncTime is spent writing and syncing; StallTime is writers' wait for a flush.
	LogSyncTime, StallTime time.Duration
	CacheMisses            int64
	Flushes, Compactions   int64
	Splits, Merges         int64
	BackgroundErrors       int64
}

type counters struct {
	commits, logSyncs, logBytes, logSyncNanos, stallNanos  atomic.Int64
	flushes, compactions, splits, merges, backgroundErrors atomic.Int64
}

// Stats returns the store's present figures.
func (s *Store) Stats() Stats {
	c := &s.counters
	stats := Stats{
		Commits: c.commits.Load(), LogSyncs: c.logSyncs.Load(), LogBytes: c.logBytes.Load(),
		LogSyncTime: time.Duration(c.logSyncNanos.Load()), StallTime: time.Duration(c.stallNanos.Load()),
		Flushes: c.flushes.Load(), Compactions: c.compactions.Load(),
		Splits: c.splits.Load(), Merges: c.merges.Load(), BackgroundErrors: c.backgroundErrors.Load(),
	}
	stats.CacheBytes, stats.CacheMisses = s.cache.Stats()
	s.mu.RLock()
	defer s.mu.RUnlock()
	stats.MemstoreBytes = s.memstoreBytes()
	for file := range s.layout.files {
		if file.blocks != nil {
			stats.Files++
			stats.FileBytes += file.blocks.Size()
		}
	}
	return stats
}

// FamilySize is the room that a family takes.
type FamilySize struct {
	Family                   string
	Files                    int
	FileBytes, MemstoreBytes int64
}

// Sizes returns the size of each family in the regions that the store owns, in order of name.
func (t *Table) Sizes() (sizes []FamilySize) {
	s := t.store
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, f := range t.families() {
		size, files := FamilySize{Family: f.name}, map[*storeFile]bool{}
		for _, p := range s.layout.piecesOf(f) {
			size.FileBytes, files[p.file] = size.FileBytes+p.Bytes, true
		}
		for _, m := range []*memtable{s.frozen, s.active} {
			if m != nil && m.byFamily[f] != nil {
				size.MemstoreBytes += m.byFamily[f].size()
			}
		}
		size.Files = len(files)
		sizes = append(sizes, size)
	}
	return sizes
}

// BytesIn estimates the size in files of the family's cells within a span.
func (f *Family) BytesIn(span column.Span) (bytes int64) {
	s := f.table.store
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, p := range s.layout.piecesOf(f) {
		if p.Times.Overlaps(span) {
			bytes += int64(float64(p.Bytes) * widthOf(p.Times.Intersect(span)) / widthOf(p.Times))
		}
	}
	return bytes
}
