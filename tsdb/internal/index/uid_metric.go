package index

import (
	"context"
	"sync"

	"github.com/halitedb/halite/tsdb/internal/cache"
)

// uidBlock is how many metric UIDs one increment of the counter reserves.
const uidBlock = 256

// metricUIDs assigns UIDs, which start at 1, to metric names.
type metricUIDs struct {
	table uidTable
	known *cache.Map[string, uint32]
	given *cache.Map[string, uint32] // to a shared index; all are durable

	mu        sync.Mutex
	next, end int64             // what is left of the reserved block
	unwritten map[string]uint32 // assigned, but not yet durable
}

func newMetricUIDs(table uidTable, budget *cache.Budget) *metricUIDs {
	return &metricUIDs{
		table: table, known: cache.NewMap[string, uint32](budget), given: cache.NewMap[string, uint32](budget), unwritten: map[string]uint32{},
	}
}

// givenUID returns uid or, if that is 0, the UID that was given for the name before.
func (m *metricUIDs) givenUID(name string, uid uint32) (uint32, error) {
	if known, ok := m.given.Get(name); ok {
		return known, nil
	}
	if uid == 0 {
		return 0, ErrNeedsUID
	}
	m.given.Put(name, uid, len(name))
	return uid, nil
}

// uidOf returns the UID of a name, assigning one if need be. A new UID is
// stored along with the first record that uses it.
func (m *metricUIDs) uidOf(ctx context.Context, name string) (uint32, error) {
	if uid, ok := m.known.Get(name); ok {
		return uid, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	uid, ok := m.unwritten[name]
	if ok {
		return uid, nil
	}
	uid, err := m.table.find(Metric, name)
	if err == nil && uid == 0 {
		uid, err = m.assign(ctx, name)
	}
	if err != nil {
		return 0, err
	}
	m.known.Put(name, uid, len(name))
	return uid, nil
}

func (m *metricUIDs) assign(ctx context.Context, name string) (uint32, error) {
	if m.next == m.end {
		first, err := m.table.reserve(ctx, Metric, uidBlock)
		if err != nil {
			return 0, err
		}
		m.next, m.end = first, first+uidBlock
	}
	uid := uint32(m.next)
	m.next++
	m.unwritten[name] = uid
	return uid, nil
}

// write puts a name's UID in batch and returns true, unless it is durable.
func (m *metricUIDs) write(batch *batch, name string) bool {
	m.mu.Lock()
	uid, ok := m.unwritten[name]
	m.mu.Unlock()
	if ok {
		m.table.write(batch, Metric, name, uid)
	}
	return ok
}

// written notes that the UIDs of names are durable.
func (m *metricUIDs) written(names []string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, name := range names {
		delete(m.unwritten, name)
	}
}
