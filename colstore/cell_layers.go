package colstore

import (
	"bytes"
	"math"
	"sync"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/internal/memstore"
)

// cellLayers merges one family's memstores and files over a key range. It keeps
// its iterators and their buffers from one range to the next.
type cellLayers struct {
	cell.Merger
	keys   KeyRange
	layers []*cellLayer
	used   int
}

// cellLayer is one of its iterators, clipped to a key range.
type cellLayer struct {
	cell.Iterator
	keys     KeyRange
	memory   memstore.CellIterator
	labelled memstore.LabelledIterator
	file     cellfile.Iterator
}

func (c *cellLayers) reset(rules cell.Rules, keys KeyRange) {
	for _, l := range c.layers[:c.used] {
		l.memory.Reset(nil, nil, 0, nil)
		if l.Iterator == &l.labelled {
			l.labelled.Reset(nil, nil, 0)
		}
		l.file.Reset(nil, 0, false)
	}
	c.Reset(rules)
	c.keys, c.used = keys, 0
}

func (c *cellLayers) newLayer(keys KeyRange) *cellLayer {
	if c.used == len(c.layers) {
		c.layers = append(c.layers, &cellLayer{})
	}
	l := c.layers[c.used]
	c.used++
	l.keys = keys.Intersect(c.keys)
	return l
}

func (c *cellLayers) addMemory(cells *memstore.Cells, lock *sync.RWMutex, maxSeq uint64) {
	l := c.newLayer(KeyRange{})
	l.memory.Reset(cells, lock, maxSeq, l.keys.End)
	l.Iterator = &l.memory
	c.Add(l)
	if cells.HasLabelled() {
		l = c.newLayer(KeyRange{})
		l.labelled.Reset(cells, lock, maxSeq)
		l.Iterator = &l.labelled
		c.AddLabelled(l)
	}
}

func (c *cellLayers) addPiece(p *piece, fillCache bool) {
	l := c.newLayer(p.keys)
	l.file.Reset(p.file.cells, p.seq, fillCache)
	if l.Iterator = &l.file; p.file.cells.HasLabelled() {
		c.AddLabelled(l)
	} else {
		c.Add(l)
	}
}

func (c *cellLayers) first() *cell.Entry { return c.SeekRow(c.keys.Start) }

func (l *cellLayer) Seek(p cell.Position) *cell.Entry {
	if bytes.Compare(p.Row, l.keys.Start) < 0 {
		p = cell.Position{Row: l.keys.Start}
	}
	if !l.keys.EndsAfter(p.Row) {
		return nil
	}
	return l.clip(l.Iterator.Seek(p))
}

func (l *cellLayer) Next() *cell.Entry { return l.clip(l.Iterator.Next()) }

// SkipVersions just steps in a file, which holds only what was live when it was written.
func (l *cellLayer) SkipVersions() *cell.Entry {
	if l.Iterator == &l.labelled {
		return l.clip(l.labelled.SkipVersions())
	}
	return l.Next()
}

func (l *cellLayer) clip(e *cell.Entry) *cell.Entry {
	if e == nil || !e.Continues && !l.keys.EndsAfter(e.Row) {
		return nil
	}
	return e
}

// packedRow is a cell.Iterator over the packed cells of one row.
type packedRow struct {
	packing *Packing
	times   column.Span
	run     column.Run
	next    int
	entry   cell.Entry
}

func (r *packedRow) Err() error { return nil }

func (r *packedRow) Seek(p cell.Position) *cell.Entry {
	switch c := bytes.Compare(p.Row, r.entry.Row); {
	case c > 0:
		r.next = r.run.Len()
	case c == 0 && p.InColumns:
		r.next, _ = r.run.Search(column.Span{From: r.times.From + ceilUint32(p.Qualifier, nil), To: math.MaxInt64})
	default:
		r.next = 0
	}
	return r.Next()
}

func (r *packedRow) Next() *cell.Entry {
	if r.next == r.run.Len() {
		return nil
	}
	e, n := &r.entry, r.run.At(r.next)
	e.Kind, e.Time, e.Settled = cell.Put, r.run.Times[r.next], true
	e.Qualifier, e.Value = r.packing.AppendQualifier(e.Qualifier[:0], e.Time), AppendNumber(e.Value[:0], n)
	// An ordinary cell in the same place is older, or it would have removed this one.
	if e.Seq = math.MaxUint64; r.packing.Yielding != nil && n == *r.packing.Yielding {
		e.Seq = 0
	}
	r.next++
	return e
}
