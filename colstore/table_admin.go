package colstore

import (
	"bytes"
	"context"
	"errors"
	"reflect"
	"slices"
)

// maxRegions bounds how far a table is split.
const maxRegions = 10_000

func isTooLong(key []byte) bool { return len(key) > MaxRowKeySize }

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

// Alter changes the schema while the table is in use. change gets a copy, and may
// be called more than once. A family that it leaves out is destroyed. File formats
// apply to files written from then on.
//
// If a family is to keep more versions, or for longer, its files are compacted
// first, so that what was gone before the call stays gone. What is pushed out or
// expires during the call may count as after it. A family that is packed or has
// TimeWindows cannot raise its Versions nor, if it has MinVersions, keep more at all.
func (t *Table) Alter(ctx context.Context, change func(*TableSchema) error) error {
	altered, err := t.state.Load().altered(change)
	if err != nil {
		return err
	}
	var keepsMore []uint32
	for _, next := range altered.Families {
		if f, err := t.Family(next.Name); err == nil && next.keepsMoreThan(f.schema()) {
			keepsMore = append(keepsMore, f.id)
		}
	}
	if len(keepsMore) > 0 {
		if err := t.rewriteEverywhere(ctx, keepsMore); err != nil {
			return err
		}
	}
	return t.change(func(old *tableLayout, _ *layout) (*tableLayout, error) {
		schema, err := old.altered(change)
		if err != nil {
			return nil, err
		}
		state := t.newState(schema, old.families, t.store.manifests.newFamilyID)
		state.disabled = old.disabled
		return newTableLayout(state, old.regions, old.pieces), nil
	})
}

func (s *tableState) altered(change func(*TableSchema) error) (TableSchema, error) {
	schema := s.schema.normalized()
	if err := change(&schema); err != nil {
		return schema, err
	}
	if schema = schema.normalized(); schema.Name != s.schema.Name {
		return schema, invalid("a table cannot be renamed")
	}
	for _, next := range schema.Families {
		if i := slices.IndexFunc(s.schema.Families, func(f FamilySchema) bool { return f.Name == next.Name }); i >= 0 {
			if err := next.checkSucceeds(&s.schema.Families[i]); err != nil {
				return schema, err
			}
		}
	}
	return schema, schema.validate()
}

// checkSucceeds refuses what the files of the old family cannot follow.
func (f *FamilySchema) checkSucceeds(old *FamilySchema) error {
	if !reflect.DeepEqual(f.Packing, old.Packing) || f.TimeWindows != old.TimeWindows {
		return invalid("the packing and time windows of family %q cannot change", f.Name)
	}
	// No compaction joins two windows, or packed and ordinary cells, so none removes a
	// version that is dead only for the count of newer ones elsewhere.
	countMatters := f.Versions > old.Versions || old.MinVersions > 0
	if (f.TimeWindows || f.Packing != nil) && countMatters && f.keepsMoreThan(old) {
		return invalid("family %q is packed or filed by time, so keeping more of its versions would bring back some that are gone", f.Name)
	}
	return nil
}

func (f *FamilySchema) keepsMoreThan(old *FamilySchema) bool {
	return f.Versions > old.Versions || old.TTL > 0 && (f.TTL == 0 || f.TTL > old.TTL || f.MinVersions > old.MinVersions)
}

// Split divides the region that holds key there. With no key it divides each
// region that it can at the middle of its data. No merge undoes it by itself.
// A shared store splits and merges only its own regions.
func (t *Table) Split(key []byte) error {
	return t.moveBoundaries(func(tl *tableLayout, starts [][]byte) ([][]byte, error) {
		if len(key) > 0 {
			if slices.ContainsFunc(starts, func(start []byte) bool { return bytes.Equal(start, key) }) {
				return nil, invalid("a region already starts at %q", key)
			}
			return append(starts, slices.Clone(key)), nil
		}
		for i, r := range tl.regions {
			if !t.store.owns(r) {
				continue
			}
			if middle := t.store.sizeSamples(tl, i).splitKey(tl.splitLengths(true)); middle != nil {
				starts = append(starts, middle)
			}
		}
		return starts, nil
	})
}

// Merge joins the region that starts at key to the one before it.
func (t *Table) Merge(key []byte) error {
	return t.moveBoundaries(func(_ *tableLayout, starts [][]byte) ([][]byte, error) {
		i := slices.IndexFunc(starts, func(start []byte) bool { return bytes.Equal(start, key) })
		if i <= 0 {
			return nil, invalid("no two regions meet at %q", key)
		}
		return slices.Delete(starts, i, i+1), nil
	})
}

func (t *Table) moveBoundaries(move func(*tableLayout, [][]byte) ([][]byte, error)) error {
	for {
		if err := t.tryMoveBoundaries(move); !errors.Is(err, errStale) {
			return t.store.announce(err)
		}
	}
}

func (t *Table) tryMoveBoundaries(move func(*tableLayout, [][]byte) ([][]byte, error)) error {
	s := t.store
	s.regionsMu.Lock()
	defer s.regionsMu.Unlock()
	l := s.holdLayout()
	defer l.release()
	tl, err := l.serving(t)
	if err != nil {
		return err
	}
	var starts [][]byte
	for _, r := range tl.regions {
		starts = append(starts, r.start)
	}
	if starts, err = move(tl, starts); err != nil {
		return err
	}
	if slices.ContainsFunc(starts, isTooLong) {
		return invalid("a split key may have up to %d bytes", MaxRowKeySize)
	}
	if len(starts) > max(maxRegions, len(tl.regions)) {
		return invalid("a table cannot be split into more than %d regions", maxRegions)
	}
	slices.SortFunc(starts, bytes.Compare)
	return s.setBoundaries(t, tl, starts, true)
}

// FamilySize is the room that a family takes.
type FamilySize struct {
	Family                   string
	Files                    int
	FileBytes, MemstoreBytes int64
}

// Sizes returns the size of each family in the regions that the store owns, in order of name.
func (t *Table) Sizes() (sizes []FamilySize) {
	s := t.store
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, f := range t.families() {
		size, files := FamilySize{Family: f.name}, map[*storeFile]bool{}
		for _, p := range s.layout.piecesOf(f) {
			size.FileBytes, files[p.file] = size.FileBytes+p.Bytes, true
		}
		for _, m := range []*memtable{s.frozen, s.active} {
			if m != nil && m.byFamily[f] != nil {
				size.MemstoreBytes += m.byFamily[f].size()
			}
		}
		size.Files = len(files)
		sizes = append(sizes, size)
	}
	return sizes
}
