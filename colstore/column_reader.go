package colstore

import (
	"sync"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/memstore"
	"github.com/halitedb/halite/colstore/internal/trackfile"
	"github.com/halitedb/halite/colstore/internal/trackmerge"
)

// ColumnReader reads a packed family's tracks as columns. Each Read sees its
// track at one moment, no earlier than when the reader was opened. Cells that
// the family stores as ordinary ones are not among them.
//
// A ColumnReader belongs to one goroutine, and must be closed.
type ColumnReader struct {
	family *Family
	view   view
	live   column.Span // what has not expired
	span   column.Span
	tracks *trackReader
}

// NewColumnReader opens a reader of the cells within span.
func (f *Family) NewColumnReader(span column.Span) (*ColumnReader, error) {
	if f.packing == nil {
		return nil, f.checkTrackKey(nil)
	}
	v, err := f.table.store.readView()
	if err != nil {
		return nil, err
	}
	if _, err := v.layout.servingFamily(f); err != nil {
		v.layout.release()
		return nil, err
	}
	r := &ColumnReader{family: f, view: v, live: f.packing.Times(), tracks: trackReaders.Get().(*trackReader)}
	r.live.From = max(r.live.From, f.liveFrom())
	r.SetSpan(span)
	return r, nil
}

// SetSpan changes the times that later reads return.
func (r *ColumnReader) SetSpan(span column.Span) { r.span = span.Intersect(r.live) }

// Read replaces dst with a track's cells, in time order. Reads are fastest in
// ascending order of key. A shared store must have owned the track when the reader opened.
func (r *ColumnReader) Read(trackKey []byte, dst *column.Run) error {
	if r.tracks == nil {
		return ErrClosed
	}
	if err := r.family.checkTrackKey(trackKey); err != nil {
		return err
	}
	mu := &r.family.table.store.mu
	mu.RLock()
	r.tracks.snapshot(r.family, trackKey, r.view.frozen, r.view.active)
	mu.RUnlock()
	return markUnreachable(r.tracks.read(r.family, r.view.layout, trackKey, r.span, dst))
}

// Close releases the reader's files.
func (r *ColumnReader) Close() {
	if r.tracks != nil {
		r.tracks.reset()
		trackReaders.Put(r.tracks)
		r.tracks = nil
		r.view.layout.release()
	}
}

var trackReaders = sync.Pool{New: func() any { return new(trackReader) }}

// trackReader looks tracks up, one at a time, through all their layers.
type trackReader struct {
	memory  []memstore.Snapshot // oldest first
	cursors map[*storeFile]*trackfile.Cursor
	spare   []*trackfile.Cursor
	// The region of the last read is likely the next one's too, as is the span.
	region int
	span   column.Span
	pieces []*piece // of that region and span
	listed bool
}

func (r *trackReader) reset() {
	for _, cursor := range r.cursors {
		cursor.Reset(nil, false)
		r.spare = append(r.spare, cursor)
	}
	clear(r.cursors)
	clear(r.memory[:cap(r.memory)])
	clear(r.pieces)
	r.region, r.listed = 0, false
}

// snapshot takes the track from memtables, which come oldest first and may be
// nil. The caller holds mu.
func (r *trackReader) snapshot(f *Family, key []byte, memtables ...*memtable) {
	r.memory = r.memory[:0]
	for _, m := range memtables {
		if m != nil {
			if memory := m.byFamily[f]; memory != nil {
				r.memory = append(r.memory, memory.tracks.Snapshot(key))
			}
		}
	}
}

// read lays the snapshots over the track's cells in files.
func (r *trackReader) read(f *Family, l *layout, key []byte, span column.Span, dst *column.Run) error {
	dst.Reset()
	if span.IsEmpty() {
		return nil
	}
	packing, t := f.packing, l.tables[f.table]
	// A track's later rows may lie in later regions.
	for rest := span; !rest.IsEmpty(); {
		here := r.enterRegion(packing, t, key, rest.From).Intersect(rest)
		if err := l.refusal(f.table, r.region); err != nil {
			return err
		}
		t.regions[r.region].load.reads.Add(1)
		for _, p := range r.piecesIn(f, t, span) {
			if err := r.readPiece(p, key, here.Intersect(p.Times), dst); err != nil {
				return err
			}
		}
		rest.From = here.To + 1
	}
	for i := range r.memory {
		if err := trackmerge.Overlay(dst, &r.memory[i], span, packing.Yielding); err != nil {
			return err
		}
	}
	return nil
}

// enterRegion moves to the region that holds a track at time at, and returns the
// track's times there.
func (r *trackReader) enterRegion(packing *Packing, t *tableLayout, key []byte, at int64) column.Span {
	if r.region < len(t.regions) {
		if times := packing.timesIn(key, t.keys(r.region)); times.Contains(at) {
			return times
		}
	}
	var buf [maxPackedRowKey]byte
	r.region, r.listed = t.locate(packing.AppendRowKey(buf[:0], key, at)), false
	return packing.timesIn(key, t.keys(r.region))
}

func (r *trackReader) piecesIn(f *Family, t *tableLayout, span column.Span) []*piece {
	if !r.listed || span != r.span {
		clear(r.pieces)
		r.pieces, r.span, r.listed = r.pieces[:0], span, true
		for _, p := range t.byRegion[r.region][shelf{f, true}] {
			if p.Times.Overlaps(span) {
				r.pieces = append(r.pieces, p)
			}
		}
	}
	return r.pieces
}

func (r *trackReader) readPiece(p *piece, key []byte, span column.Span, dst *column.Run) error {
	if span.IsEmpty() {
		return nil
	}
	packing := p.family.packing
	if span = span.Intersect(packing.timesIn(key, p.keys)); span.IsEmpty() {
		return nil
	}
	cursor := r.cursorOn(p.file)
	if !cursor.Seek(key) || string(cursor.Key()) != string(key) {
		return cursor.Err()
	}
	return trackmerge.Overlay(dst, cursor, span, packing.Yielding)
}

func (r *trackReader) cursorOn(file *storeFile) *trackfile.Cursor {
	cursor := r.cursors[file]
	if cursor != nil {
		return cursor
	}
	if n := len(r.spare); n > 0 {
		cursor, r.spare = r.spare[n-1], r.spare[:n-1]
	} else {
		cursor = new(trackfile.Cursor)
	}
	if r.cursors == nil {
		r.cursors = map[*storeFile]*trackfile.Cursor{}
	}
	cursor.Reset(file.tracks, true)
	r.cursors[file] = cursor
	return cursor
}
