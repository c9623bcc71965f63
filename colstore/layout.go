package colstore

import (
	"cmp"
	"maps"
	"slices"
	"sync/atomic"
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

// allTables returns those of snapshots too.
func (l *layout) allTables() []*tableLayout {
	all := slices.Collect(maps.Values(l.tables))
	for _, s := range l.snapshots {
		all = append(all, s.tableLayout)
	}
	return all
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
	for _, t := range l.allTables() {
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
