package server

import (
	"time"

	"github.com/halitedb/halite/internal/memory"
)

// The ceilings on the uses of Options.Memory, in percent. They add up to more than
// the whole, so that caches can have what queries and requests leave.
const (
	storePercent   = 40 // memstores and the block cache
	tsdbPercent    = 25 // series and index caches
	queryPercent   = 28 // heavy queries
	requestPercent = 20 // the bodies of requests and the work on them
)

const (
	// A live heap of tightPercent leaves just the room that garbage and stacks need.
	tightPercent = 85
	// A cache under trifleShare of the memory is not worth filling again.
	trifleShare = 32

	shedInterval = 200 * time.Millisecond
	// Writers rebuild what they need of the index's caches at once, and wait while they do.
	indexShedInterval = 30 * time.Second
)

// shedCaches has the caches make way when memory is tight. The index's go only once
// the block cache is gone, since they cost more to rebuild.
func (s *server) shedCaches(now time.Time) {
	switch trifle := s.opts.Memory / trifleShare; {
	case memory.Live() < s.opts.Memory/100*tightPercent:
	case s.store.Stats().CacheBytes > trifle:
		s.store.DropCaches()
	case s.db.Stats().IndexCacheBytes > trifle && now.Sub(s.indexShed) >= indexShedInterval:
		s.indexShed = now
		s.db.DropIndexCaches()
	}
}
