package colstore

import (
	"context"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/memstore"
	"github.com/halitedb/halite/colstore/internal/window"
)

// Flush writes to files all that was committed before the call.
func (s *Store) Flush(ctx context.Context) error {
	if err := s.Err(); err != nil {
		return err
	}
	return s.flush(ctx)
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
	if inTheWay == nil && s.log != nil {
		_ = s.closeLog() // all that counts in it was synced
		s.swapMemtables()
		s.flushDue.send()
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
	err := s.flushMemtable(ctx, m)
	if err != nil && ctx.Err() == nil && m.flushErr == nil {
		m.flushErr = err
		close(m.flushFailed)
	}
	return err
}

func (s *Store) flushMemtable(ctx context.Context, m *memtable) error {
	l := s.holdLayout()
	defer l.release()
	written := &outputs{store: s, seq: m.lastSeq, written: s.now()}
	defer written.discard()
	for _, f := range m.families {
		if err := s.flushFamily(ctx, f, l.tables[f.family.table], written); err != nil {
			return err
		}
	}
	err := written.install(nil, func(next *layout) { next.flushedLog, next.flushedSeq = m.number, m.lastSeq }, func() {
		s.frozen = nil
		for load := range s.layout.loads() {
			load.frozenBytes = 0
		}
	})
	if err != nil {
		return err
	}
	close(m.flushed)
	s.deleteFile(logName(m.number))
	s.counters.flushes.Add(1)
	s.compactionDue.send()
	s.regionsDue.send()
	return nil
}

// flushFamily writes one file for all regions, or one for each time window.
func (s *Store) flushFamily(ctx context.Context, f *familyMemory, t *tableLayout, to *outputs) error {
	if f.cells.Size() > 0 {
		job := rewrite{shelf: shelf{f.family, false}}
		job.older = t.piecesOn(job.shelf, KeyRange{}, column.AllTime())
		layers := &cellLayers{}
		layers.reset(f.family.rules(), KeyRange{})
		layers.addMemory(f.cells, &s.mu, to.seq)
		if err := job.writeCells(ctx, layers, to); err != nil {
			return err
		}
	}
	if f.tracks == nil || f.tracks.Len() == 0 {
		return nil
	}
	job := rewrite{shelf: shelf{f.family, true}}
	job.older = t.piecesOn(job.shelf, KeyRange{}, column.AllTime())
	layers := &trackLayers{packing: f.family.schema.Packing}
	layers.addMemory(f.tracks, &s.mu)
	eras := erasTouched(f.tracks, job.older)
	for _, start := range slices.Sorted(maps.Keys(eras)) {
		era := window.Era(start)
		if err := job.writeTracks(ctx, layers, flushWindows(t, job.shelf, era, eras[start]), to); err != nil {
			return err
		}
	}
	return nil
}

// erasTouched describes, by its first time, each era in which the tracks have
// cells or may hide some.
func erasTouched(tracks *memstore.Tracks, older []*piece) map[int64]density {
	eras := map[int64]density{}
	add := func(t int64, d density) {
		start := window.Era(t).From
		if known, ok := eras[start]; ok {
			d = d.plus(known)
		}
		eras[start] = d
	}
	for start, day := range tracks.Days() {
		add(start, density{day.Times, float64(day.Cells) / float64(tracks.Len())})
	}
	for _, p := range older {
		if p.Times.Overlaps(tracks.DeletedTimes()) {
			add(p.Times.From, density{times: column.NoTime()})
		}
	}
	return eras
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
