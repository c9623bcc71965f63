package memstore

import (
	"bytes"
	"container/heap"
	"math"
	"sync"

	"github.com/halitedb/halite/colstore/internal/cell"
)

// lessByExpression orders labelled cells by column and then by expression, so that
// one seek passes over all the dead versions of one expression, and no others.
func lessByExpression(a, b item) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	var x, y cell.Entry
	a.decode(&x)
	b.decode(&y)
	if !sameColumn(&x, &y) || bytes.Equal(x.Visibility, y.Visibility) {
		return cell.Compare(&x, &y) < 0
	}
	return bytes.Compare(x.Visibility, y.Visibility) < 0
}

func sameColumn(a, b *cell.Entry) bool {
	return bytes.Equal(a.Row, b.Row) && bytes.Equal(a.Qualifier, b.Qualifier)
}

// HasLabelled reports whether a LabelledIterator would find anything.
func (c *Cells) HasLabelled() bool { return c.labelled != nil }

// LabelledIterator is a cell.LabelledIterator over the labelled cells of Cells,
// which a CellIterator leaves out. It is reusable through Reset.
type LabelledIterator struct {
	cells  *Cells
	lock   *sync.RWMutex
	maxSeq uint64

	heads itemHeap // the next cell of each expression in this column; the first is entry
	entry cell.Entry
	pivot []byte
	after []byte
}

// Reset points it at the labelled cells of c up to maxSeq. lock is the writer's.
func (it *LabelledIterator) Reset(c *Cells, lock *sync.RWMutex, maxSeq uint64) {
	clear(it.heads)
	it.cells, it.lock, it.maxSeq, it.heads, it.entry = c, lock, maxSeq, it.heads[:0], cell.Entry{}
}

// Err implements cell.Iterator.
func (it *LabelledIterator) Err() error { return nil }

// Seek implements cell.Iterator.
func (it *LabelledIterator) Seek(p cell.Position) *cell.Entry {
	clear(it.heads)
	it.heads = it.heads[:0]
	from := cell.Entry{Kind: cell.Put, Row: p.Row, Qualifier: p.Qualifier, Time: math.MaxInt64, Seq: math.MaxUint64}
	for e := new(cell.Entry); ; {
		found, ok := it.find(&from, e)
		if !ok || len(it.heads) > 0 && !sameColumn(e, &from) {
			break
		}
		it.heads = append(it.heads, found)
		from.Row, from.Qualifier, from.Visibility = e.Row, e.Qualifier, it.successor(e.Visibility)
	}
	if len(it.heads) == 0 {
		return nil
	}
	heap.Init(&it.heads)
	return it.top()
}

// Next implements cell.Iterator.
func (it *LabelledIterator) Next() *cell.Entry {
	from, e := it.entry, cell.Entry{}
	from.Seq--
	found, ok := it.find(&from, &e)
	if !ok || !sameColumn(&e, &from) || !bytes.Equal(e.Visibility, from.Visibility) {
		return it.SkipVersions()
	}
	it.heads[0] = found
	heap.Fix(&it.heads, 0)
	return it.top()
}

// SkipVersions implements cell.LabelledIterator.
func (it *LabelledIterator) SkipVersions() *cell.Entry {
	if len(it.heads) == 1 {
		return it.Seek(cell.Position{Row: it.entry.Row, Qualifier: it.successor(it.entry.Qualifier), InColumns: true})
	}
	heap.Pop(&it.heads)
	return it.top()
}

func (it *LabelledIterator) top() *cell.Entry {
	it.heads[0].decode(&it.entry)
	return &it.entry
}

// successor returns the least key after key, valid until the next call.
func (it *LabelledIterator) successor(key []byte) []byte {
	it.after = append(append(it.after[:0], key...), 0)
	return it.after
}

// find decodes into e the first cell at or after from that is not too new to see.
func (it *LabelledIterator) find(from, e *cell.Entry) (found item, ok bool) {
	pivot := newItem(it.pivot[:0], from)
	it.pivot = pivot.record
	it.lock.RLock()
	defer it.lock.RUnlock()
	it.cells.labelled.Ascend(pivot, func(next item) bool {
		next.decode(e)
		found, ok = next, e.Seq <= it.maxSeq
		return !ok
	})
	return found, ok
}

type itemHeap []item

func (h *itemHeap) Len() int           { return len(*h) }
func (h *itemHeap) Less(i, j int) bool { return less((*h)[i], (*h)[j]) }
func (h *itemHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *itemHeap) Push(it any)        { *h = append(*h, it.(item)) }

func (h *itemHeap) Pop() any {
	last := len(*h) - 1
	it := (*h)[last]
	(*h)[last], *h = item{}, (*h)[:last]
	return it
}
