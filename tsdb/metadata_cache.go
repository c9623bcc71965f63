package tsdb

import (
	"context"
	"sync"
	"sync/atomic"
)

// maxMetadataCache is the size at which the cache of metadata starts afresh.
const maxMetadataCache = 16 << 20

// metadataCache remembers what is stored, so that only changes are written.
type metadataCache struct {
	mu     sync.RWMutex
	stored map[string]Metadata
	size   int
	// awaited holds, by metric, who is asking what is stored. An answer is remembered
	// only if no change has come meanwhile.
	awaited map[string]*Appender
	// total is the size of all that is stored, as the home last said, or 0.
	total atomic.Int64
}

func (c *metadataCache) await(a *Appender, asked []Metadata) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.awaited == nil {
		c.awaited = map[string]*Appender{}
	}
	for _, m := range asked {
		c.awaited[m.Metric] = a
	}
}

// remember ends a's wait. The answers are in the order asked, or missing.
func (c *metadataCache) remember(a *Appender, asked, answers []Metadata) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i, m := range asked {
		if c.awaited[m.Metric] != a {
			continue
		}
		if delete(c.awaited, m.Metric); i < len(answers) {
			if c.size += answers[i].size(); c.stored == nil || c.size > maxMetadataCache {
				c.stored, c.size = map[string]Metadata{}, 0
			}
			c.stored[m.Metric] = answers[i]
		}
	}
}

// metadataChange is what the caches must know before stored rows change.
type metadataChange struct {
	Outdated []string
	Total    int
}

var announceMetadata = announcement[metadataChange]{"tsdb.metadata.changed", func(db *DB, _ context.Context, change metadataChange) error {
	c := &db.metadata
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, metric := range change.Outdated {
		delete(c.stored, metric)
		delete(c.awaited, metric)
	}
	c.total.Store(int64(change.Total))
	return nil
}}
