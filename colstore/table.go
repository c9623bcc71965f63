package colstore

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/internal/cell"
)

// Table is a sorted map of rows. It is safe for concurrent use.
type Table struct {
	store *Store
	name  string
	// state is that of the present layout, or the last one before a drop.
	state atomic.Pointer[tableState]
}

// tableState is what administration changes about a table. It is never changed
// in place.
type tableState struct {
	schema   TableSchema
	families []*Family // sorted by name, as in the schema
	disabled bool
}

// Family is one column family of a table. It ends when it is removed, and when
// its table is dropped, truncated or restored.
type Family struct {
	table   *Table
	id      uint32 // unique in the store, never reused
	name    string
	packing *Packing
	current atomic.Pointer[FamilySchema]
	filter  atomic.Pointer[CompactionFilter]
}

// CompactionFilter returns the oldest timestamp worth keeping in a row. For a
// packed track it is asked once, about the row that holds time zero. It must not
// keep row, write to the store or wait for a compaction.
type CompactionFilter func(row []byte) (keepFrom int64)

// newState returns a state of t with the given schema. Its families are those
// of kept that it names, and new ones with IDs from idOf.
func (t *Table) newState(schema TableSchema, kept []*Family, idOf func(index int) uint32) *tableState {
	state := &tableState{schema: schema}
	for i, described := range schema.Families {
		if at := slices.IndexFunc(kept, func(f *Family) bool { return f.name == described.Name }); at >= 0 {
			state.families = append(state.families, kept[at])
			continue
		}
		f := &Family{table: t, id: idOf(i), name: described.Name, packing: described.Packing}
		f.current.Store(&schema.Families[i])
		state.families = append(state.families, f)
	}
	return state
}

func (t *Table) adopt(state *tableState) {
	t.state.Store(state)
	for i, f := range state.families {
		f.current.Store(&state.schema.Families[i])
	}
}

func (t *Table) families() []*Family { return t.state.Load().families }

func (f *Family) schema() *FamilySchema { return f.current.Load() }

// Table returns the table of that name, or ErrNoTable.
func (s *Store) Table(name string) (*Table, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if t := s.layout.byName[canonicalName(name)]; t != nil {
		return t, nil
	}
	return nil, about(name, ErrNoTable)
}

// Tables returns all tables, sorted by name.
func (s *Store) Tables() []*Table {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.layout.sortedTables()
}

// Name returns the table's name.
func (t *Table) Name() string { return t.name }

// Schema returns the table's schema, with defaults filled in.
func (t *Table) Schema() TableSchema { return t.state.Load().schema.normalized() }

// IsEnabled reports whether the table takes reads and writes.
func (t *Table) IsEnabled() bool { return !t.state.Load().disabled }

// Family returns the family of that name, or an error that is both ErrNoFamily
// and ErrInvalid.
func (t *Table) Family(name string) (*Family, error) { return t.state.Load().family(name) }

func (s *tableState) family(name string) (*Family, error) {
	i, found := slices.BinarySearchFunc(s.families, name, func(f *Family, name string) int { return cmp.Compare(f.name, name) })
	if !found {
		return nil, s.noFamily(name)
	}
	return s.families[i], nil
}

func (s *tableState) noFamily(name string) error {
	return fmt.Errorf("%w: %w: %q in table %s", ErrInvalid, ErrNoFamily, name, s.schema.Name)
}

func (t *Table) hasPacking() bool {
	return slices.ContainsFunc(t.families(), func(f *Family) bool { return f.packing != nil })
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

func (f *Family) rules() cell.Rules { return f.schema().rules(f.table.store) }

func (f *FamilySchema) rules(s *Store) cell.Rules {
	rules := cell.Rules{Versions: f.Versions, MinVersions: f.MinVersions, ExpiredBefore: math.MinInt64, LabelledFirst: f.Packing != nil}
	if f.TTL > 0 {
		rules.ExpiredBefore = s.now() - f.TTL.Milliseconds()
	}
	return rules
}

// liveFrom returns the timestamp before which every cell has expired.
func (f *Family) liveFrom() int64 {
	if f.schema().MinVersions > 0 {
		return math.MinInt64
	}
	return f.rules().ExpiredBefore
}

// FamilyCount returns how many families the table has.
func (t *Table) FamilyCount() int { return len(t.families()) }
