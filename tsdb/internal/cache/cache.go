// Package cache provides maps that share one memory budget.
//
// Any entry may vanish at any time, even straight after it was put. Eviction
// gives an entry that was read since the last round a second chance.
package cache

import (
	"slices"
	"sync"
	"sync/atomic"
)

// entryOverhead is what the cache itself spends on an entry, in bytes.
const entryOverhead = 160

// Budget limits the total size of the entries of its maps.
type Budget struct {
	limit int64

	mu   sync.RWMutex // also guards the maps
	used int64
	ring []*charge
	hand int // the next position of ring to consider for eviction
}

// charge is an entry's share of the budget.
type charge struct {
	size   int64
	read   atomic.Bool
	forget func()
}

// NewBudget returns a budget of limit bytes.
func NewBudget(limit int64) *Budget { return &Budget{limit: limit} }

// Limit returns the size of the budget in bytes.
func (b *Budget) Limit() int64 { return b.limit }

// Used returns the bytes that entries take now.
func (b *Budget) Used() int64 {
	b.mu.RLock()
	defer b.mu.RUnlock()
	return b.used
}

// Clear evicts every entry.
func (b *Budget) Clear() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.evict(0)
}

func (b *Budget) evict(limit int64) {
	for b.used > limit && len(b.ring) > 0 {
		b.hand %= len(b.ring)
		if c := b.ring[b.hand]; !c.read.Swap(false) {
			c.forget()
			b.used -= c.size
			last := len(b.ring) - 1
			b.ring[b.hand], b.ring[last] = b.ring[last], nil
			b.ring = b.ring[:last]
		}
		b.hand++
	}
}

// Map is a cache that is safe for concurrent use.
type Map[K comparable, V any] struct {
	budget  *Budget
	entries map[K]*entry[V]
}

type entry[V any] struct {
	charge
	value V
}

// NewMap returns an empty map that draws on budget.
func NewMap[K comparable, V any](budget *Budget) *Map[K, V] {
	return &Map[K, V]{budget: budget, entries: map[K]*entry[V]{}}
}

// Get returns the value under key, if it is still there.
func (m *Map[K, V]) Get(key K) (value V, ok bool) {
	m.budget.mu.RLock()
	e, ok := m.entries[key]
	if ok {
		value = e.value
		if !e.read.Load() {
			e.read.Store(true)
		}
	}
	m.budget.mu.RUnlock()
	return value, ok
}

// Put stores a value of size bytes. A value that grows is put again.
func (m *Map[K, V]) Put(key K, value V, size int) {
	b := m.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	e := m.entries[key]
	if e == nil {
		e = &entry[V]{}
		e.forget = func() { delete(m.entries, key) }
		m.entries[key] = e
		b.ring = append(b.ring, &e.charge)
	}
	b.used -= e.size
	e.value, e.size = value, int64(size)+entryOverhead
	b.used += e.size
	e.read.Store(true)
	b.evict(b.limit)
}

// DeleteFunc removes the entries whose keys are stale.
func (m *Map[K, V]) DeleteFunc(stale func(K) bool) {
	b := m.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	for key, e := range m.entries {
		if stale(key) {
			delete(m.entries, key)
			b.used -= e.size
			e.forget = nil
		}
	}
	b.ring = slices.DeleteFunc(b.ring, func(c *charge) bool { return c.forget == nil })
}
