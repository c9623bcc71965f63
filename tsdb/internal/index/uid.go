package index

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/cache"
)

// The UID table has a row for each name and one for each UID. The qualifier
// tells the kind of name, and each kind has its own counter.
const (
	uidFamily     = "uid"
	nameFamily    = "name"
	counterFamily = "counter"
	counterRow    = "\x00"
	metricKind    = "metric"

	// uidBlock is how many UIDs one increment of the counter reserves.
	uidBlock = 256
)

// metricUIDs assigns UIDs, which start at 1, to metric names.
type metricUIDs struct {
	table *table
	known *cache.Map[string, uint32]

	mu        sync.Mutex
	next, end int64             // what is left of the reserved block
	unwritten map[string]uint32 // assigned, but not yet durable
}

func openMetricUIDs(store *colstore.Store, budget *cache.Budget) (*metricUIDs, error) {
	t, err := openTable(store, colstore.TableSchema{
		Name: "tsdb_uid",
		Families: []colstore.FamilySchema{
			{Name: uidFamily}, {Name: nameFamily}, {Name: counterFamily},
		},
	})
	if err != nil {
		return nil, err
	}
	return &metricUIDs{table: t, known: cache.NewMap[string, uint32](budget), unwritten: map[string]uint32{}}, nil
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
	err := m.table.readRow(uidFamily, []byte(name), nil, func(kind, value []byte) error {
		if len(value) != 4 {
			return fmt.Errorf("%w: UID %x", ErrMalformed, value)
		}
		if string(kind) == metricKind {
			uid = binary.BigEndian.Uint32(value)
		}
		return nil
	})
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
		last, err := m.table.Increment(ctx, []byte(counterRow), counterFamily, []byte(metricKind), uidBlock)
		if err != nil {
			return 0, fmt.Errorf("reserve metric UIDs: %w", err)
		}
		if last > math.MaxUint32 {
			return 0, errors.New("all metric UIDs are taken")
		}
		m.next, m.end = last-uidBlock+1, last+1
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
		encoded := binary.BigEndian.AppendUint32(nil, uid)
		m.table.put(batch, uidFamily, []byte(name), []byte(metricKind), encoded)
		m.table.put(batch, nameFamily, encoded, []byte(metricKind), []byte(name))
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
