package colstore

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/memstore"
	"github.com/halitedb/halite/colstore/internal/window"
)

// erasPerPass weighs the files open at once against the walks of a memstore.
const erasPerPass = 16

// Flush writes to files all that was committed before the call. Like Compact, in
// a shared store it concerns only this run.
func (s *Store) Flush(ctx context.Context) error {
	if err := s.Err(); err != nil {
		return err
	}
	return markUnreachable(s.flush(ctx))
}

func (s *Store) flush(ctx context.Context) error {
	if err := s.flushFrozen(ctx); err != nil {
		return err
	}
	// If a writer froze a memtable meanwhile, that one holds all we need.
	s.logMu.Lock()
	s.freeze()
	s.logMu.Unlock()
	return s.flushFrozen(ctx)
}

func (s *Store) flushInBackground(ctx context.Context) error {
	if err := s.Err(); err != nil && !errors.Is(err, ErrClosed) {
		return s.resumeWrites(ctx)
	}
	// A writer that holds logMu may be waiting for this very flush.
	if s.logMu.TryLock() {
		if s.log != nil && s.options.Now().Sub(s.active.started) > maxMemtableAge {
			s.freeze()
		}
		s.logMu.Unlock()
	}
	return s.flushFrozen(ctx)
}

// freeze hands the active memtable over to be flushed. If an earlier one is
// still there it returns that instead. The caller holds logMu.
func (s *Store) freeze() (inTheWay *memtable) {
	s.mu.RLock()
	inTheWay = s.frozen
	s.mu.RUnlock()
	if inTheWay == nil && (s.log != nil || s.activeLogIsSpent) {
		_ = s.closeLog() // all that counts in it was synced
		s.activeLogIsSpent = false
		s.swapMemtables()
		s.flushDue.Raise()
	}
	return inTheWay
}

func (s *Store) swapMemtables() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.active, s.frozen = s.active.successor(), s.active
	s.frozen.named = nil // only writes need the numbers
	for load := range s.layout.loads() {
		load.activeBytes, load.frozenBytes = 0, load.activeBytes
	}
}

func (s *Store) flushFrozen(ctx context.Context) error {
	s.flushMu.Lock()
	defer s.flushMu.Unlock()
	s.mu.RLock()
	m := s.frozen
	s.mu.RUnlock()
	if m == nil {
		return nil
	}
	err := s.writeMemtable(ctx, m)
	if err == nil && s.shared == nil {
		s.deleteFile(logName(m.number))
	}
	if err != nil && ctx.Err() == nil && m.flushErr == nil {
		m.flushErr = err
		close(m.flushFailed)
	}
	return err
}

// writeMemtable flushes a memtable of this run, or of one that is being recovered.
func (s *Store) writeMemtable(ctx context.Context, m *memtable) error {
	for {
		if err := s.tryWriteMemtable(ctx, m); !errors.Is(err, errStale) {
			return err
		}
	}
}

func (s *Store) tryWriteMemtable(ctx context.Context, m *memtable) error {
	l := s.holdLayout()
	defer l.release()
	written := &outputs{store: s, seq: m.lastSeq, written: s.now(), run: runOf(m.number)}
	defer written.discard()
	for _, f := range m.families {
		if !l.has(f.family) {
			continue
		}
		if err := s.flushFamily(ctx, f, l.tables[f.family.table], written); err != nil {
			return err
		}
	}
	return written.install(nil, func(next *layout) error {
		switch {
		case s.shared == nil:
			next.flushedLog, next.flushedSeq = m.number, m.lastSeq
			return nil
		case next.isFlushed(m.number):
			return errUnchanged
		case m.missesLoad(l, next):
			return errStale
		}
		run := next.run(written.run)
		run.FlushedLog, run.FlushedSeq = m.number, m.lastSeq
		next.flushedSeq++
		written.setSeq(next.flushedSeq)
		return nil
	})
}

// missesLoad reports whether a bulk load has come beneath m since its flush began on
// the layout before. The flush may then have dropped tombstones that hide loaded cells.
func (m *memtable) missesLoad(before, now *layout) bool {
	for _, f := range m.families {
		if !f.hasDeletes || !before.has(f.family) || !now.has(f.family) {
			continue
		}
		t := before.tables[f.family.table]
		for _, p := range now.tables[f.family.table].pieces {
			if p.family == f.family && p.seq > before.flushedSeq {
				first, end := t.regionsIn(p.keys)
				if slices.ContainsFunc(t.regions[first:end], func(r region) bool { return r.Owner == runOf(m.number) }) {
					return true
				}
			}
		}
	}
	return false
}

// dropFrozen needs mu, and a layout that has all of the frozen memtable.
func (s *Store) dropFrozen() {
	close(s.frozen.flushed)
	s.frozen = nil
	s.resizeCache()
	for load := range s.layout.loads() {
		load.frozenBytes, load.earlier = 0, nil
	}
	s.counters.flushes.Add(1)
	s.compactionDue.Raise()
	s.regionsDue.Raise()
	if s.shared != nil {
		s.shared.deleteDue.Raise()
	}
}

// flushFamily writes one file for all regions, or one for each time window.
func (s *Store) flushFamily(ctx context.Context, f *familyMemory, t *tableLayout, to *outputs) error {
	if f.cells.Size() > 0 {
		if err := s.flushCells(ctx, f, t, to); err != nil {
			return err
		}
	}
	if f.tracks == nil || f.tracks.Len() == 0 {
		return nil
	}
	return s.flushTracks(ctx, f, t, to)
}

func (s *Store) flushTracks(ctx context.Context, f *familyMemory, t *tableLayout, to *outputs) error {
	job, eras := newFlush(t, shelf{f.family, true}), eraSet{}
	for _, day := range f.tracks.Days() {
		eras.add(density{day.Times, float64(day.Cells) / float64(f.tracks.Len())})
	}
	starts := eras.including(within(job.older, f.tracks.DeletedTimes()))
	all := memstore.NewTrackCursor(f.tracks, &s.mu, func([]byte) bool { return true })
	// A few tracks strewn over many eras must not cost a walk of all for each.
	var byEra map[int64]*memstore.TrackCursor
	if len(starts) > 2 {
		byEra = all.ByEra(starts)
	}
	for _, start := range starts {
		layers := &trackLayers{packing: f.family.packing, layers: []trackLayer{{Cursor: cmp.Or(byEra[start], all)}}}
		if err := job.writeTracks(ctx, layers, flushWindows(t, job.shelf, window.Era(start), eras[start]), to); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) flushCells(ctx context.Context, f *familyMemory, t *tableLayout, to *outputs) error {
	job, layers := newFlush(t, shelf{f.family, false}), &cellLayers{}
	layers.reset(f.family.rules(), KeyRange{})
	layers.addMemory(f.cells, &s.mu, to.seq)
	if !job.isWindowed() {
		return job.writeCells(ctx, layers, []column.Span{column.AllTime()}, to)
	}
	eras, deleted := eraSet{}, column.NoTime()
	for e := layers.first(); e != nil; e = layers.Next() {
		if e.Kind == cell.Put {
			eras.add(density{timesOf(e), depthOf(e)})
		} else {
			deleted = deleted.Hull(timesOf(e))
		}
	}
	for starts := range slices.Chunk(eras.including(within(job.older, deleted)), erasPerPass) {
		var windows []column.Span
		for _, start := range starts {
			windows = append(windows, flushWindows(t, job.shelf, window.Era(start), eras[start])...)
		}
		if err := job.writeCells(ctx, layers, windows, to); err != nil {
			return err
		}
	}
	return nil
}

func newFlush(t *tableLayout, on shelf) *rewrite {
	return &rewrite{shelf: on, older: t.piecesOn(on, KeyRange{}, column.AllTime())}
}

// eraSet describes a memstore's cells in each era, by the era's first time.
type eraSet map[int64]density

func (eras eraSet) add(d density) {
	start := window.Era(d.times.From).From
	if known, ok := eras[start]; ok {
		d = d.plus(known)
	}
	eras[start] = d
}

// including adds the eras of pieces that deletes may touch, and returns the first
// times of all, in order.
func (eras eraSet) including(pieces []*piece) []int64 {
	for _, p := range pieces {
		start := window.Era(p.Times.From).From
		if _, ok := eras[start]; !ok {
			eras[start] = densityOf(nil)
		}
	}
	return slices.Sorted(maps.Keys(eras))
}

// flushWindows cuts by day, unless the era is sparse in every region.
func flushWindows(t *tableLayout, on shelf, era column.Span, fresh density) []column.Span {
	for i := range t.regions {
		if !fresh.isSparse() || !densityOf(within(t.byRegion[i][on], era)).plus(fresh).isSparse() {
			return window.Days(era)
		}
	}
	return []column.Span{era}
}
