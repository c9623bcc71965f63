package colstore

import (
	"context"
	"maps"
	"slices"
	"time"
)

// maxSnapshotRegions bounds the regions of all snapshots, since every manifest lists them.
const maxSnapshotRegions = 50_000

// snapshot is a table's layout as it once was. It keeps the files alive.
type snapshot struct {
	*tableLayout
	taken int64
}

// SnapshotInfo describes a snapshot.
type SnapshotInfo struct {
	Name, Table string
	Taken       time.Time
	// Bytes is the size of the data that it refers to, shared or not.
	Bytes int64
}

// Snapshot records, under a name, the table's schema and regions and all that was
// committed before the call. It flushes, but copies nothing.
func (t *Table) Snapshot(ctx context.Context, name string) error {
	if len(name) > maxNameSize || !tableName.MatchString(name) {
		return invalid("snapshot name %q: use up to %d letters, digits, '_', '.' and '-'", name, maxNameSize)
	}
	if err := t.store.flushEverywhere(ctx); err != nil {
		return err
	}
	return t.store.administer(func(next *layout) error {
		if _, exists := next.snapshots[name]; exists {
			return about(name, ErrSnapshotExists)
		}
		if next.tables[t] == nil {
			return about(t.name, ErrNoTable)
		}
		next.snapshots[name] = snapshot{next.tables[t], t.store.now()}
		regions := 0
		for _, s := range next.snapshots {
			regions += len(s.regions)
		}
		if regions > maxSnapshotRegions {
			return invalid("all snapshots together may have %d regions; delete some first", maxSnapshotRegions)
		}
		return nil
	})
}

func (l *layout) snapshot(name string) (*tableLayout, error) {
	if s, ok := l.snapshots[name]; ok {
		return s.tableLayout, nil
	}
	return nil, about(name, ErrNoSnapshot)
}

// Snapshots describes all snapshots, in order of name.
func (s *Store) Snapshots() (all []SnapshotInfo) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, name := range slices.Sorted(maps.Keys(s.layout.snapshots)) {
		taken := s.layout.snapshots[name]
		all = append(all, SnapshotInfo{name, taken.schema.Name, time.UnixMilli(taken.taken), sizeIn(taken.pieces, KeyRange{})})
	}
	return all
}

// DeleteSnapshot deletes a snapshot, and the files that only it needed.
func (s *Store) DeleteSnapshot(name string) error {
	return s.administer(func(next *layout) error {
		_, err := next.snapshot(name)
		delete(next.snapshots, name)
		return err
	})
}

// Clone makes a new table from a snapshot. The two share files, and nothing else.
func (s *Store) Clone(snapshot, table string) (*Table, error) {
	return s.createTable(table, func(l *layout) (*tableLayout, error) { return l.snapshot(snapshot) })
}

// Restore gives a disabled table the data, schema and regions of a snapshot, all
// at once. The table stays disabled.
func (t *Table) Restore(snapshot string) error {
	return t.changeDisabled(func(_ *tableLayout, l *layout) (*tableLayout, error) {
		original, err := l.snapshot(snapshot)
		if err != nil {
			return nil, err
		}
		return t.store.claimAll(t.copyOf(original), l).withDisabled(true), nil
	})
}
