package colstore

import (
	"sync/atomic"
	"time"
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
