package blockfile

import (
	"container/list"
	"sync"
	"sync/atomic"
)

// entryOverhead is the memory that the cache itself spends on an entry.
const entryOverhead = 128

// Cache keeps parsed blocks within a budget, evicting by second chance. Each
// Block points straight at its entry, so a hit takes no lock and no look-up.
type Cache struct {
	mu           sync.Mutex
	budget, used int64
	misses       int64
	favoured     int64     // bytes of entries that are
	queue        list.List // of *cacheEntry, next victim first
}

type cacheEntry struct {
	value    any
	touched  atomic.Bool
	memory   int64
	favoured bool
	block    *Block
	place    *list.Element
}

// NewCache returns a cache of at most budget bytes.
func NewCache(budget int64) *Cache { return &Cache{budget: budget} }

// Stats returns the bytes held, and how many blocks were read to fill the cache.
func (c *Cache) Stats() (used, misses int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.used, c.misses
}

// Clear evicts everything.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for c.queue.Len() > 0 {
		c.remove(c.queue.Front().Value.(*cacheEntry))
	}
}

// touch reads first, so that a hot entry's cache line stays shared.
func (e *cacheEntry) touch() {
	if !e.touched.Load() {
		e.touched.Store(true)
	}
}

func (c *Cache) add(b *Block, value any, memory int64, favoured bool) {
	entry := &cacheEntry{value: value, memory: memory + entryOverhead, block: b, favoured: favoured}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.misses++
	if entry.memory > c.budget || !b.cached.CompareAndSwap(nil, entry) {
		return
	}
	c.makeRoom(entry.memory)
	entry.place = c.queue.PushBack(entry)
	c.account(entry, entry.memory)
}

// SetBudget changes the budget, evicting what no longer fits.
func (c *Cache) SetBudget(budget int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.budget = max(budget, 0)
	c.makeRoom(0)
}

func (c *Cache) makeRoom(memory int64) {
	for chances := c.queue.Len(); c.used+memory > c.budget; chances-- {
		victim := c.queue.Front().Value.(*cacheEntry)
		if victim.touched.Swap(false) && chances > 0 || victim.favoured && c.favoured <= c.budget/2 && c.favoured < c.used {
			c.queue.MoveToBack(victim.place)
		} else {
			c.remove(victim)
		}
	}
}

func (c *Cache) remove(entry *cacheEntry) {
	entry.block.cached.Store(nil)
	c.queue.Remove(entry.place)
	c.account(entry, -entry.memory)
}

func (c *Cache) account(entry *cacheEntry, memory int64) {
	if c.used += memory; entry.favoured {
		c.favoured += memory
	}
}

func (c *Cache) drop(blocks []Block) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for i := range blocks {
		if entry := blocks[i].cached.Load(); entry != nil {
			c.remove(entry)
		}
	}
}
