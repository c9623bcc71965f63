package colstore

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/internal/cell"
)

// Table is a sorted map of rows. It is safe for concurrent use.
type Table struct {
	store    *Store
	schema   TableSchema
	families []*Family // sorted by name
}

// Family is one column family of a table.
type Family struct {
	table  *Table
	id     uint32 // unique in the store, never reused
	schema FamilySchema
	filter atomic.Pointer[CompactionFilter]
}

// CompactionFilter returns the oldest timestamp worth keeping in a row. For a
// packed track it is asked once, about the row that holds time zero. It must not
// keep row, write to the store or wait for a compaction.
type CompactionFilter func(row []byte) (keepFrom int64)

func newTable(s *Store, schema TableSchema, familyIDs []uint32) *Table {
	t := &Table{store: s, schema: schema}
	for i, family := range schema.Families {
		t.families = append(t.families, &Family{table: t, id: familyIDs[i], schema: family})
	}
	return t
}

// CreateTable makes a table, already split at the given keys. Regions never
// merge across those.
func (s *Store) CreateTable(schema TableSchema, splits ...[]byte) (*Table, error) {
	schema = schema.normalized()
	if err := schema.validate(); err != nil {
		return nil, err
	}
	starts := slices.CompactFunc(slices.SortedFunc(slices.Values(append([][]byte{nil}, splits...)), bytes.Compare), bytes.Equal)
	if len(starts) != len(splits)+1 {
		return nil, invalid("split keys must be distinct and not empty")
	}
	var table *Table
	err := s.edit(func(next *layout) error {
		if next.tableNamed(schema.Name) != nil {
			return fmt.Errorf("%w: %s", ErrTableExists, schema.Name)
		}
		table = newTable(s, schema, s.manifests.newFamilyIDs(len(schema.Families)))
		regions := make([]region, len(starts))
		for i, start := range starts {
			regions[i] = newRegion(slices.Clone(start), true)
		}
		next.tables[table] = newTableLayout(regions, nil)
		return nil
	}, nil)
	if err != nil {
		return nil, err
	}
	return table, nil
}

// Table returns the table of that name, or ErrNoTable.
func (s *Store) Table(name string) (*Table, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if t := s.layout.tableNamed(name); t != nil {
		return t, nil
	}
	return nil, fmt.Errorf("%w: %s", ErrNoTable, name)
}

// Tables returns all tables, sorted by name.
func (s *Store) Tables() []*Table {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.layout.sortedTables()
}

// Name returns the table's name.
func (t *Table) Name() string { return t.schema.Name }

// Schema returns the table's schema, with defaults filled in.
func (t *Table) Schema() TableSchema { return t.schema.normalized() }

// Family returns the family of that name, or an error that is both ErrNoFamily
// and ErrInvalid.
func (t *Table) Family(name string) (*Family, error) {
	i, found := slices.BinarySearchFunc(t.families, name, func(f *Family, name string) int {
		return cmp.Compare(f.schema.Name, name)
	})
	if !found {
		return nil, fmt.Errorf("%w: %w: %q in table %s", ErrInvalid, ErrNoFamily, name, t.schema.Name)
	}
	return t.families[i], nil
}

func (t *Table) hasPacking() bool {
	return slices.ContainsFunc(t.families, func(f *Family) bool { return f.schema.Packing != nil })
}

// SetCompactionFilter lets compactions drop the cells that filter gives up.
// Until then they stay readable. The filter is not stored; nil removes it.
func (f *Family) SetCompactionFilter(filter CompactionFilter) {
	if filter == nil {
		f.filter.Store(nil)
	} else {
		f.filter.Store(&filter)
	}
}

func (f *Family) rules() cell.Rules {
	rules := cell.Rules{Versions: f.schema.Versions, MinVersions: f.schema.MinVersions, ExpiredBefore: math.MinInt64}
	if f.schema.TTL > 0 {
		rules.ExpiredBefore = f.table.store.now() - f.schema.TTL.Milliseconds()
	}
	return rules
}

// liveFrom returns the timestamp before which every cell has expired.
func (f *Family) liveFrom() int64 {
	if f.schema.MinVersions > 0 {
		return math.MinInt64
	}
	return f.rules().ExpiredBefore
}
