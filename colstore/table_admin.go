package colstore

import (
	"bytes"
	"context"
	"errors"
	"slices"
)

// CreateTable makes a table, already split at the given keys. Regions never
// merge across those by themselves.
func (s *Store) CreateTable(schema TableSchema, splits ...[]byte) (*Table, error) {
	starts := slices.CompactFunc(slices.SortedFunc(slices.Values(append([][]byte{nil}, splits...)), bytes.Compare), bytes.Equal)
	if len(starts) != len(splits)+1 || len(starts) > maxRegions || slices.ContainsFunc(starts, isTooLong) {
		return nil, invalid("split keys must be distinct row keys, and fewer than %d", maxRegions)
	}
	regions := make([]region, len(starts))
	for i, start := range starts {
		regions[i] = newRegion(slices.Clone(start), true, tenure{})
	}
	return s.createTable(schema.Name, func(*layout) (*tableLayout, error) {
		return &tableLayout{tableState: &tableState{schema: schema}, regions: regions}, nil
	})
}

// createTable makes a table as a copy of what source returns.
func (s *Store) createTable(name string, source func(*layout) (*tableLayout, error)) (*Table, error) {
	table := &Table{store: s, name: canonicalName(name)}
	err := s.administer(func(next *layout) error {
		original, err := source(next)
		if err != nil {
			return err
		}
		t := table.copyOf(original)
		switch namespace := NamespaceOf(table.name); {
		case t.schema.validate() != nil:
			return t.schema.validate()
		case next.byName[table.name] != nil:
			return about(table.name, ErrTableExists)
		case !next.hasNamespace(namespace):
			return about(namespace, ErrNoNamespace)
		}
		next.tables[table] = s.claimAll(t, next)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return table, nil
}

// copyOf returns a layout for t with the schema, regions and files of another.
// Its families are new, so nothing in a memstore or log belongs to them. It needs editMu.
func (t *Table) copyOf(original *tableLayout) *tableLayout {
	schema := original.schema.normalized()
	schema.Name = t.name
	state := t.newState(schema, nil, t.store.manifests.newFamilyID)
	regions := make([]region, len(original.regions))
	for i, r := range original.regions {
		regions[i] = newRegion(r.start, r.pinned, r.tenure)
	}
	pieces := make([]*piece, len(original.pieces))
	for i, p := range original.pieces {
		pieces[i] = new(*p)
		pieces[i].family = state.families[slices.Index(original.families, p.family)]
	}
	return newTableLayout(state, regions, pieces)
}

// claimAll gives the store all regions of a table that is new in next.
func (s *Store) claimAll(t *tableLayout, next *layout) *tableLayout {
	for i := range t.regions {
		t.regions[i].tenure = tenure{s.self.ID, next.version}
	}
	return t
}

// change replaces the table's layout, or drops the table if that is nil. Once it
// returns, no write that the old one admitted is still on its way to a log.
func (t *Table) change(replace func(old *tableLayout, l *layout) (*tableLayout, error)) error {
	s := t.store
	proposed := false
	change := func(next *layout) (err error) {
		if next.tables[t] == nil {
			return about(t.name, ErrNoTable)
		}
		if next.tables[t], err = replace(next.tables[t], next); next.tables[t] == nil {
			delete(next.tables, t)
		}
		proposed = err == nil
		return err
	}
	if s.shared != nil {
		return s.administer(change)
	}
	s.regionsMu.Lock()
	defer s.regionsMu.Unlock()
	s.logMu.Lock()
	defer s.logMu.Unlock()
	err := s.edit(change, nil)
	// A manifest that failed may have landed, and a replay would then pass over writes
	// to the families that it ends. So none is taken until a newer one overrules it.
	if err != nil && proposed && !errors.Is(err, ErrClosed) {
		if again := s.edit(func(*layout) error { return nil }, nil); again != nil {
			return s.stopWrites(err)
		}
	}
	return err
}

// changeDisabled is change for a table that must be disabled.
func (t *Table) changeDisabled(replace func(old *tableLayout, l *layout) (*tableLayout, error)) error {
	// A run that missed the Disable must not go on serving what this replaces.
	if s := t.store; s.shared != nil {
		if err := s.tellAll(context.Background(), peerRequest{}); err != nil {
			return err
		}
	}
	return t.change(func(old *tableLayout, l *layout) (*tableLayout, error) {
		if !old.disabled {
			return nil, about(t.name, ErrNotDisabled)
		}
		return replace(old, l)
	})
}

func (t *tableLayout) withDisabled(disabled bool) *tableLayout {
	return newTableLayout(&tableState{t.schema, t.families, disabled}, t.regions, t.pieces)
}

// Disable makes reads and writes fail with ErrDisabled, as does a second Disable.
func (t *Table) Disable() error {
	return t.change(func(old *tableLayout, l *layout) (*tableLayout, error) {
		_, err := l.serving(t)
		return old.withDisabled(true), err
	})
}

// Enable undoes Disable. It fails with ErrNotDisabled otherwise.
func (t *Table) Enable() error {
	return t.changeDisabled(func(old *tableLayout, _ *layout) (*tableLayout, error) { return old.withDisabled(false), nil })
}

// Drop deletes a disabled table. Its snapshots stay.
func (t *Table) Drop() error {
	return t.changeDisabled(func(*tableLayout, *layout) (*tableLayout, error) { return nil, nil })
}

// Truncate empties a disabled table and enables it. It keeps its schema and regions.
func (t *Table) Truncate() error {
	return t.changeDisabled(func(old *tableLayout, _ *layout) (*tableLayout, error) {
		return t.copyOf(&tableLayout{tableState: old.tableState, regions: old.regions}), nil
	})
}
