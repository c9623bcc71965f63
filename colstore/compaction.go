package colstore

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// maxCompactionSize bounds one that takes in neighbouring regions. Small
// regions are compacted together, into one file, so that they cost no more disk
// or time than one region would.
const maxCompactionSize = 128 << 20

// compaction merges, within a key range and a time window, all of a shelf's
// pieces from some sequence number up. So it only ever joins adjacent layers.
type compaction struct {
	shelf
	keys    KeyRange
	window  column.Span
	fromSeq uint64
	// windows are those of the output files.
	windows       []column.Span
	inputs, older []*piece
}

// Compact flushes, then merges each family's files as far as they go, dropping
// all that is deleted, expired or given up by a filter.
func (s *Store) Compact(ctx context.Context) error {
	return s.compactFully(ctx, false, func(*pieceGroup) bool { return true })
}

// CompactTimes is Store.Compact for just the family's windows that have cells
// within a span.
func (f *Family) CompactTimes(ctx context.Context, span column.Span) error {
	return f.table.store.compactFully(ctx, false, func(g *pieceGroup) bool { return g.family == f && len(within(g.pieces, span)) > 0 })
}

// Compact merges the table's files as Store.Compact does, and rewrites even those
// that stand alone, so that all take the format of the present schema.
func (t *Table) Compact(ctx context.Context) error {
	return t.store.compactFully(ctx, true, func(g *pieceGroup) bool { return g.family.table == t })
}

// compactFully flushes, and merges each wanted group once. With always it also rewrites
// a file that stands alone and has nothing to drop.
func (s *Store) compactFully(ctx context.Context, always bool, wanted func(*pieceGroup) bool) error {
	if err := s.Flush(ctx); err != nil {
		return err
	}
	// Files that this run writes from now on are left alone, or the work would never end.
	firstFresh := s.nextFile.Load()
	isOld := func(p *piece) bool { return p.file.number < firstFresh || p.file.number >= s.nextFile.Load() }
	return s.compactWhile(ctx, true, func(g *pieceGroup) []*piece {
		if !wanted(g) {
			return nil
		}
		return g.pickAll(isOld, always)
	})
}

// DropBefore deletes, unread, the family's files whose cells are all older than t.
// Other cells of that age stay, among them any that those files had overwritten or
// deleted, so the caller must have stopped reading such times.
func (f *Family) DropBefore(t int64) error {
	s := f.table.store
	s.compactMu.Lock()
	defer s.compactMu.Unlock()
	for {
		v, err := s.view()
		if err != nil {
			return err
		}
		if old := slices.DeleteFunc(v.layout.piecesOf(f), func(p *piece) bool { return p.Times.To >= t }); len(old) > 0 {
			err = (&outputs{store: s}).install(old, nil)
		}
		if v.layout.release(); !errors.Is(err, errStale) {
			return err
		}
	}
}

func (s *Store) compactInBackground(ctx context.Context) error {
	return s.compactWhile(ctx, false, func(g *pieceGroup) []*piece { return g.pickDue(s.now()) })
}

// picker returns the newest pieces of a group that should merge, or none.
type picker func(*pieceGroup) []*piece

// shelfWindow names the groups of all regions, which may share files.
type shelfWindow struct {
	shelf
	window column.Span
}

// compactWhile runs compactions until pick finds no more. With widen, each takes
// in its neighbours whole. A failure, such as a damaged file, stops only the
// compaction of its own shelf and window.
func (s *Store) compactWhile(ctx context.Context, widen bool, pick picker) error {
	failed := map[shelfWindow]error{}
	for {
		if more, err := s.compactOnce(ctx, widen, pick, failed); !more || err != nil {
			return errors.Join(append(slices.Collect(maps.Values(failed)), err)...)
		}
	}
}

func (s *Store) compactOnce(ctx context.Context, widen bool, pick picker, failed map[shelfWindow]error) (more bool, err error) {
	s.compactMu.Lock()
	defer s.compactMu.Unlock()
	v, err := s.view()
	if err != nil {
		return false, err
	}
	defer v.layout.release()
	if expired := v.layout.expiredPieces(); len(expired) > 0 {
		return true, unlessStale((&outputs{store: s}).install(expired, nil))
	}
	for g := range v.layout.groups() {
		name := shelfWindow{g.shelf, g.window}
		if picked := pick(g); len(picked) > 0 && failed[name] == nil {
			if err := unlessStale(s.compact(ctx, g.plan(picked, widen, pick))); err != nil {
				failed[name] = err
			}
			return true, ctx.Err()
		}
	}
	return false, nil
}

// expiredPieces can be dropped without being read.
func (l *layout) expiredPieces() (expired []*piece) {
	for table, t := range l.tables {
		for _, p := range t.pieces {
			if p.family.schema().TTL > 0 && p.Times.To < p.family.liveFrom() && table.store.ownsPiece(t, p) {
				expired = append(expired, p)
			}
		}
	}
	return expired
}

// plan makes a compaction of the picked pieces, and of those beside them in the
// following regions for as long as pick would take them too.
func (g *pieceGroup) plan(picked []*piece, widen bool, pick picker) *compaction {
	t := g.table
	c := &compaction{shelf: g.shelf, keys: t.keys(g.region), window: g.window, fromSeq: picked[0].seq, windows: g.windows}
	if widen {
		c.fromSeq = 0
	}
	size, next := sizeIn(picked, c.keys), *g
	for next.region++; next.region < len(t.regions) && g.layout.refusal(g.family.table, next.region) == nil; next.region++ {
		next.pieces = within(t.byRegion[next.region][g.shelf], c.window)
		_, beside := c.split(next.pieces)
		size += sizeIn(beside, t.keys(next.region))
		spills := slices.ContainsFunc(next.pieces, func(p *piece) bool { return !c.window.Covers(p.Times) })
		if size > maxCompactionSize || spills || !widen && len(beside) > 0 && len(pick(&next)) < len(beside) {
			break
		}
		c.keys.End = t.keys(next.region).End
	}
	c.older, c.inputs = c.split(t.piecesOn(g.shelf, c.keys, c.window))
	return c
}

// split parts pieces, oldest first, into those beneath the compaction and its inputs.
func (c *compaction) split(pieces []*piece) (older, inputs []*piece) {
	i := slices.IndexFunc(pieces, func(p *piece) bool { return p.seq >= c.fromSeq })
	if i < 0 {
		return pieces, nil
	}
	return pieces[:i], pieces[i:]
}

func (s *Store) compact(ctx context.Context, c *compaction) (err error) {
	newest := c.inputs[len(c.inputs)-1]
	to := &outputs{store: s, keys: c.keys, seq: newest.seq, written: newest.Written, run: s.self.ID}
	defer to.discard()
	job := rewrite{shelf: c.shelf, older: c.older, filter: c.family.filter.Load()}
	if c.packed {
		layers := &trackLayers{packing: c.family.packing, keys: c.keys}
		for _, p := range c.inputs {
			layers.addPiece(p)
		}
		err = job.writeTracks(ctx, layers, c.windows, to)
	} else {
		layers := &cellLayers{}
		layers.reset(c.family.rules(), c.keys)
		for _, p := range c.inputs {
			layers.addPiece(p, false)
		}
		err = job.writeCells(ctx, layers, c.windows, to)
	}
	if err != nil {
		return err
	}
	s.counters.compactions.Add(1)
	return to.install(c.inputs, nil)
}
