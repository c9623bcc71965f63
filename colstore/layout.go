package colstore

import (
	"bytes"
	"cmp"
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
	flushedLog, flushedSeq uint64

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

func (l *layout) piecesOf(f *Family) []*piece {
	if !l.has(f) {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(l.tables[f.table].pieces), func(p *piece) bool { return p.family != f })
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

// seal completes the layout, and gives the caller its first reference.
func (l *layout) seal() {
	l.byName, l.families, l.files = map[string]*Table{}, map[uint32]*Family{}, map[*storeFile]int64{}
	for table, t := range l.tables {
		l.byName[table.name] = table
		table.adopt(t.tableState)
		for _, f := range t.families {
			l.families[f.id] = f
		}
		for _, p := range t.pieces {
			l.files[p.file] += p.Bytes
		}
	}
	for _, s := range l.snapshots {
		for _, p := range s.pieces {
			l.files[p.file] += p.Bytes
		}
	}
	for file := range l.files {
		file.refs.Add(1)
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

// edit makes a changed layout durable, then installs it. change may replace
// entries of next's tables and snapshots. installed, if not nil, runs in the same hold of mu.
func (s *Store) edit(change func(next *layout) error, installed func()) error {
	s.editMu.Lock()
	defer s.editMu.Unlock()
	old := s.layout
	next := &layout{
		tables: maps.Clone(old.tables), snapshots: maps.Clone(old.snapshots), namespaces: old.namespaces,
		id: old.id, flushedLog: old.flushedLog, flushedSeq: old.flushedSeq, byName: old.byName, families: old.families,
	}
	if err := change(next); err != nil {
		return err
	}
	if err := s.writeManifest(next); err != nil {
		return err
	}
	next.seal()
	for file := range old.files {
		if _, kept := next.files[file]; !kept {
			file.obsolete.Store(true)
		}
	}
	s.mu.Lock()
	s.layout = next
	s.active.follow(next)
	if installed != nil {
		installed()
	}
	s.mu.Unlock()
	old.release()
	return nil
}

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
