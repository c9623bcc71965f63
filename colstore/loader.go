package colstore

import (
	"cmp"
	"context"
	"sync"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/memstore"
)

// The cells that a Loader sorts at once take up to maxLoaderMemory, and a small part
// of the store's memory, since several may be loading beside full memstores.
const (
	maxLoaderMemory = 64 << 20
	loaderShares    = 16
)

// Loader writes cells straight to store files, past the log and the memstore, and
// then has the table adopt them all at once. Cells may come in any order: they are
// sorted in runs, which Commit merges. It belongs to one goroutine.
type Loader struct {
	table  *Table
	clock  int64
	cells  map[*Family]*memstore.Cells
	lock   sync.RWMutex // which reading a memstore calls for
	memory int64
	added  uint64
	runs   outputs
}

// NewLoader starts a bulk load, which must be closed.
func (t *Table) NewLoader() (*Loader, error) {
	v, err := t.store.view()
	if err != nil {
		return nil, err
	}
	defer v.layout.release()
	if err := v.layout.checkWritable(t.families()[0]); err != nil {
		return nil, err
	}
	return &Loader{table: t, clock: t.store.tick(), cells: map[*Family]*memstore.Cells{}, runs: outputs{store: t.store}}, nil
}

// Add takes a mutation that has only puts. Those without a timestamp get the time
// when the load began. After an ErrInvalid nothing of it is taken, and after any other
// error all of it is. Either way the load may go on.
func (l *Loader) Add(ctx context.Context, m *Mutation) error {
	expression, err := l.table.admit(m)
	if err != nil {
		return err
	}
	state := l.table.state.Load()
	for i := range m.Changes {
		c := &m.Changes[i]
		f, err := state.family(c.Family)
		if err == nil && (c.Op != OpPut || f.packing != nil || f.schema().TimeWindows) {
			err = invalid("a bulk load takes only puts, to families that are neither packed nor filed by time")
		}
		if err = cmp.Or(err, checkCell(m.Row, len(c.Qualifier)+len(c.Value))); err != nil {
			return err
		}
	}
	for i := range m.Changes {
		c := &m.Changes[i]
		f, _ := state.family(c.Family)
		if l.cells[f] == nil {
			l.cells[f] = memstore.NewCells()
		}
		l.added++
		e := cell.Entry{Kind: cell.Put, Row: m.Row, Qualifier: c.Qualifier, Value: c.Value, Time: *cmp.Or(c.Timestamp, &l.clock), Seq: l.added}
		e.Visibility = []byte(expression)
		l.memory += int64(l.cells[f].Add(&e))
	}
	if o := &l.table.store.options; l.memory < min(maxLoaderMemory, o.Memory/loaderShares, o.memtableLimit()) {
		return nil
	}
	return l.spill(ctx)
}

// spill turns the cells in memory into a run. If it fails they stay where they are.
func (l *Loader) spill(ctx context.Context) error {
	run := &outputs{store: l.table.store, seq: l.added}
	defer run.discard()
	if err := l.write(ctx, nil, run); err != nil {
		return err
	}
	l.runs.files, run.files = append(l.runs.files, run.files...), nil
	l.emptyMemory()
	return nil
}

func (l *Loader) emptyMemory() {
	for f := range l.cells {
		l.cells[f] = memstore.NewCells()
	}
	l.memory = 0
}

// write merges earlier runs and the cells in memory into one file for each family.
func (l *Loader) write(ctx context.Context, runs []*output, to *outputs) error {
	for f, cells := range l.cells {
		layers := &cellLayers{}
		layers.reset(f.rules(), KeyRange{})
		layers.addMemory(cells, &l.lock, l.added)
		for _, run := range runs {
			if run.family == f {
				layers.addPiece(&run.piece, false)
			}
		}
		job := rewrite{shelf: shelf{f, false}}
		if err := job.writeCells(ctx, layers, []column.Span{column.AllTime()}, to); err != nil {
			return err
		}
	}
	return nil
}

// Commit makes all the cells durable and visible, as if written in order just now, and
// empties the Loader. After a failure it still has them all, so Commit may be repeated.
func (l *Loader) Commit(ctx context.Context) error {
	s := l.table.store
	loaded := &outputs{store: s, written: s.now()}
	defer loaded.discard()
	if err := l.write(ctx, l.runs.files, loaded); err != nil || len(loaded.files) == 0 {
		return err
	}
	commit := s.commitLoad
	if s.shared != nil {
		commit = s.commitSharedLoad
	}
	if err := commit(ctx, loaded); err != nil {
		return err
	}
	l.Close()
	s.compactionDue.Raise()
	s.regionsDue.Raise()
	return nil
}

func (s *Store) commitLoad(ctx context.Context, loaded *outputs) error {
	// A file must lie above all earlier writes, and below all in a memtable. So those
	// are flushed, and it takes the number that starts the next log, which no cell has.
	// The empty commit checks the families, and keeps two loads' numbers apart.
	s.regionsMu.Lock()
	defer s.regionsMu.Unlock()
	marker := s.NewBatch()
	marker.beginOp()
	for _, f := range loaded.files {
		marker.touch(f.family)
	}
	if err := marker.Commit(ctx); err != nil {
		return err
	}
	if err := s.Flush(ctx); err != nil {
		return err
	}
	// A flush under way would not know that its deletes have these files to hide.
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	loaded.setSeq(s.currentLayout().flushedSeq + 1)
	return loaded.install(nil, nil)
}

// commitSharedLoad ranks the files as a flush would. One that is under way notices them.
func (s *Store) commitSharedLoad(ctx context.Context, loaded *outputs) error {
	if err := s.flushEverywhere(ctx); err != nil {
		return err
	}
	return s.announce(loaded.install(nil, func(next *layout) error {
		for _, f := range loaded.files {
			if err := next.checkWritable(f.family); err != nil {
				return err
			}
		}
		next.flushedSeq++
		loaded.setSeq(next.flushedSeq)
		return nil
	}))
}

// Close drops the load's temporary files, and its cells unless they were committed.
func (l *Loader) Close() {
	l.runs.discard()
	l.emptyMemory()
}
