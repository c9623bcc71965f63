package colstore

import (
	"bytes"
	"cmp"
	"iter"
	"maps"
	"slices"
	"sort"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/column"
)

// layout is the store's durable shape at one moment: its tables, their regions
// and their files. It never changes once installed. Each layout keeps its files
// open, and readers keep the layout.
type layout struct {
	id         string // tells the store's backups from others'; empty until its first
	tables     map[*Table]*tableLayout
	snapshots  map[string]snapshot
	namespaces []string // sorted; the built-in ones are left out
	// Every write up to this log, and this sequence number, is in the files.
	// Where runs share the store, flushedSeq goes on as a count of their flushes and loads.
	flushedLog, flushedSeq uint64
	lastRun                uint64

	// These are set only in a shared store.
	version  uint64 // the manifest's number
	token    string // tells it from any other of that number
	runs     []runState
	nextFile uint64             // for when one store has the storage again
	access   map[*Table]*access // set by install

	// The rest is set by seal.
	byName   map[string]*Table
	families map[uint32]*Family
	files    map[*storeFile]int64 // the bytes that pieces still refer to
	refs     atomic.Int64
}

// tableLayout is a table's regions and the pieces of its files. A region's files
// are the pieces that overlap it, so a split or merge only moves a boundary.
type tableLayout struct {
	*tableState
	regions []region // in key order
	pieces  []*piece // oldest first
	// byRegion lists each region's pieces of each shelf, oldest first.
	byRegion []map[shelf][]*piece
}

// shelf names one of a family's two sets of files.
type shelf struct {
	family *Family
	packed bool
}

func (s shelf) isWindowed() bool { return s.packed || s.family.schema().TimeWindows }

// piece is the part of a file that still counts. Compaction of some regions
// leaves the rest of a shared file behind as narrower pieces.
type piece struct {
	shelf
	file *storeFile
	keys KeyRange
	// Of two pieces that hold the same cell, the higher seq is the later write.
	seq uint64
	pieceFacts
}

// pieceFacts guide reads and compaction.
type pieceFacts struct {
	// Times covers every cell and tombstone.
	Times column.Span `json:"times"`
	Bytes int64       `json:"bytes"`
	// Depth is the mean number of cells in a track or, of ordinary cells, their
	// size in units of bytesPerDepth.
	Depth      int64 `json:"depth,omitempty"`
	Tombstones bool  `json:"tombstones,omitempty"`
	// Clipped means that the file also holds keys outside the piece.
	Clipped bool `json:"clipped,omitempty"`
	// Written is when its newest data was flushed, in milliseconds.
	Written int64 `json:"written"`
}

// newTableLayout keeps only the pieces of the state's families.
func newTableLayout(state *tableState, regions []region, pieces []*piece) *tableLayout {
	pieces = slices.DeleteFunc(slices.Clone(pieces), func(p *piece) bool { return !slices.Contains(state.families, p.family) })
	slices.SortStableFunc(pieces, func(a, b *piece) int { return cmp.Compare(a.seq, b.seq) })
	t := &tableLayout{tableState: state, regions: regions, pieces: pieces, byRegion: make([]map[shelf][]*piece, len(regions))}
	for _, p := range pieces {
		for i := t.locate(p.keys.Start); i < len(regions) && p.keys.EndsAfter(regions[i].start); i++ {
			if t.byRegion[i] == nil {
				t.byRegion[i] = map[shelf][]*piece{}
			}
			t.byRegion[i][p.shelf] = append(t.byRegion[i][p.shelf], p)
		}
	}
	return t
}

// locate returns the index of the region that holds row.
func (t *tableLayout) locate(row []byte) int {
	return sort.Search(len(t.regions), func(i int) bool { return bytes.Compare(t.regions[i].start, row) > 0 }) - 1
}

// keys returns the key range of region i.
func (t *tableLayout) keys(i int) KeyRange {
	if i+1 == len(t.regions) {
		return KeyRange{Start: t.regions[i].start}
	}
	return KeyRange{t.regions[i].start, t.regions[i+1].start}
}

// regionsIn returns the indexes, from first up to end, of the regions that overlap keys.
func (t *tableLayout) regionsIn(keys KeyRange) (first, end int) {
	first = t.locate(keys.Start)
	return first, max(first, sort.Search(len(t.regions), func(i int) bool { return !keys.EndsAfter(t.regions[i].start) }))
}

func (t *tableLayout) hasRegionsOf(o *tableLayout) bool {
	return slices.EqualFunc(t.regions, o.regions, func(a, b region) bool { return a.load == b.load })
}

// replace returns t with the inputs cut out of keys, and the outputs added.
func (t *tableLayout) replace(inputs []*piece, keys KeyRange, outputs []*piece) *tableLayout {
	var pieces []*piece
	for _, p := range t.pieces {
		if !slices.Contains(inputs, p) {
			pieces = append(pieces, p)
			continue
		}
		for _, rest := range p.keys.without(keys) {
			narrowed := *p
			narrowed.keys, narrowed.Bytes, narrowed.Clipped = rest, p.bytesIn(rest), true
			pieces = append(pieces, &narrowed)
		}
	}
	return newTableLayout(t.tableState, t.regions, append(pieces, outputs...))
}

func (l *layout) has(f *Family) bool { return f != nil && l.families[f.id] == f }

// piecesOf returns those of the store's own regions.
func (l *layout) piecesOf(f *Family) []*piece {
	if !l.has(f) {
		return nil
	}
	t := l.tables[f.table]
	return slices.DeleteFunc(slices.Clone(t.pieces), func(p *piece) bool { return p.family != f || !f.table.store.ownsPiece(t, p) })
}

// serving returns the layout of a table that takes reads.
func (l *layout) serving(table *Table) (*tableLayout, error) {
	switch t := l.tables[table]; {
	case t == nil:
		return nil, about(table.name, ErrNoTable)
	case t.disabled:
		return nil, about(table.name, ErrDisabled)
	default:
		return t, nil
	}
}

// servingFamily is serving for a family, which must not have ended.
func (l *layout) servingFamily(f *Family) (*tableLayout, error) {
	t, err := l.serving(f.table)
	if err == nil && !l.has(f) {
		return nil, t.noFamily(f.name)
	}
	return t, err
}

func (l *layout) checkWritable(f *Family) error {
	t, err := l.servingFamily(f)
	if err == nil && t.schema.ReadOnly {
		return about(f.table.name, ErrReadOnly)
	}
	return err
}

func (l *layout) sortedTables() []*Table {
	return slices.SortedFunc(maps.Keys(l.tables), func(a, b *Table) int { return cmp.Compare(a.Name(), b.Name()) })
}

// allTables yields those of snapshots too.
func (l *layout) allTables() iter.Seq[*tableLayout] {
	all := slices.Collect(maps.Values(l.tables))
	for _, s := range l.snapshots {
		all = append(all, s.tableLayout)
	}
	return slices.Values(all)
}

// seal completes the layout, and gives the caller its first reference.
func (l *layout) seal() {
	l.byName, l.families, l.files = map[string]*Table{}, map[uint32]*Family{}, map[*storeFile]int64{}
	for table, t := range l.tables {
		l.byName[table.name] = table
		table.adopt(t.tableState)
		for _, f := range t.families {
			l.families[f.id] = f
		}
	}
	for t := range l.allTables() {
		for _, p := range t.pieces {
			l.files[p.file] += p.Bytes
		}
	}
	for file := range l.files {
		file.retain()
	}
	l.refs.Store(1)
}

func (l *layout) release() {
	if l.refs.Add(-1) == 0 {
		for file := range l.files {
			file.release()
		}
	}
}

// clone returns an unsealed copy, for an edit to change.
func (l *layout) clone() *layout {
	return &layout{
		tables: maps.Clone(l.tables), snapshots: maps.Clone(l.snapshots), namespaces: l.namespaces,
		id: l.id, flushedLog: l.flushedLog, flushedSeq: l.flushedSeq, lastRun: l.lastRun,
		version: l.version, token: l.token, runs: slices.Clone(l.runs), nextFile: l.nextFile,
		byName: l.byName, families: l.families,
	}
}

// edit makes a changed layout durable, then installs it. change may replace entries of
// next's tables and snapshots, and in a shared store may be called again with a newer
// one. installed, if not nil, runs in the same hold of mu.
func (s *Store) edit(change func(next *layout) error, installed func()) error {
	s.editMu.Lock()
	defer s.editMu.Unlock()
	if s.shared != nil {
		return s.editShared(change, installed)
	}
	old, next := s.layout, s.layout.clone()
	if err := change(next); err != nil {
		return err
	}
	if err := s.writeManifest(next); err != nil {
		return err
	}
	old.refs.Add(1)
	defer old.release()
	s.install(next, installed)
	for file := range old.files {
		if _, kept := next.files[file]; !kept {
			file.obsolete.Store(true)
		}
	}
	return nil
}

// install makes a durable layout the present one. It needs editMu.
func (s *Store) install(next *layout, installed func()) {
	old := s.layout
	next.seal()
	var placement *Placement
	if shared := s.shared; shared != nil {
		if d := shared.leaving; d != nil && d.until > 0 && d.until <= next.version {
			shared.leaving = nil
		}
		placement, next.access = next.placement(), map[*Table]*access{}
		for table, t := range next.tables {
			next.access[table] = s.accessTo(table, t)
		}
	}
	s.mu.Lock()
	s.layout = next
	s.placement.Store(placement)
	s.active.follow(next)
	for table, after := range next.tables {
		if before := old.tables[table]; before != nil && slices.Equal(before.families, after.families) {
			inheritLoads(before, after)
		}
	}
	if s.frozen != nil && next.isFlushed(s.frozen.number) {
		s.dropFrozen()
	}
	if installed != nil {
		installed()
	}
	s.mu.Unlock()
	old.release()
	if next.version > old.version && s.shared.Edited != nil {
		s.shared.Edited(next.version)
	}
}

// reinstall applies a change in what the store may do with its regions. It needs editMu.
func (s *Store) reinstall() { s.install(s.layout.clone(), nil) }

// view is what one reader sees: a layout, and the memtables above it up to a
// sequence number.
type view struct {
	layout         *layout
	active, frozen *memtable
	seq            uint64
}

// viewLocked needs mu, and the caller must release the view's layout.
func (s *Store) viewLocked() (view, error) {
	if s.closed {
		return view{}, ErrClosed
	}
	s.layout.refs.Add(1)
	return view{s.layout, s.active, s.frozen, s.seq}, nil
}

// holdLayout returns the present layout, for the caller to release.
func (s *Store) holdLayout() *layout {
	s.mu.RLock()
	defer s.mu.RUnlock()
	s.layout.refs.Add(1)
	return s.layout
}

func (s *Store) view() (view, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.viewLocked()
}

// readView is a view for a client's read. If the run is alive after taking it, no other
// had written to its regions before.
func (s *Store) readView() (view, error) {
	v, err := s.view()
	if err == nil && s.shared != nil {
		if err = s.shared.checkAlive(); err != nil {
			v.layout.release()
		}
	}
	return v, err
}

// currentLayout takes no reference, so the caller must not read its files.
func (s *Store) currentLayout() *layout {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.layout
}
