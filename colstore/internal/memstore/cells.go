// Package memstore holds one family's unflushed writes: ordinary cells in a
// B-tree, and packed tracks as byte-coded streams.
//
// Neither type locks. One writer excludes readers, through the caller's lock,
// and readers hold that lock only to take references: bytes once written never
// change or move.
package memstore

import (
	"bytes"
	"encoding/binary"
	"math"
	"sync"

	"github.com/tidwall/btree"

	"github.com/halitedb/halite/colstore/internal/cell"
)

const (
	// A record is: row length (4), qualifier length (4), time (8), sequence (8),
	// kind (1), row, qualifier, a tombstone's From (8), value. If the kind has
	// labelledBit, an expression's length (2) and text come before the value.
	recordHeader = 25
	labelledBit  = 0x80
	// treeOverhead is an item's size over the usual fill of a node.
	treeOverhead = 48

	minSlab = 4 << 10
	maxSlab = 256 << 10
	// An iterator fetches more items at a time the longer it runs.
	firstFetch = 12
	minFetch   = 32
	maxFetch   = 256
)

var le = binary.LittleEndian

// Cells is a sorted set of entries.
type Cells struct {
	tree     *btree.BTreeG[item]
	hint     btree.PathHint
	labelled *btree.BTreeG[item] // the cells that have expressions; nil if none has
	slab     []byte
	size     int
}

type item struct {
	prefix uint64 // the row's first bytes, which settle most comparisons
	record []byte
}

// NewCells returns an empty set.
func NewCells() *Cells {
	return &Cells{tree: btree.NewBTreeGOptions(less, btree.Options{NoLocks: true})}
}

func less(a, b item) bool {
	if a.prefix != b.prefix {
		return a.prefix < b.prefix
	}
	if c := bytes.Compare(a.row(), b.row()); c != 0 {
		return c < 0
	}
	var x, y cell.Entry
	a.decode(&x)
	b.decode(&y)
	return cell.Compare(&x, &y) < 0
}

func newItem(buf []byte, e *cell.Entry) item {
	buf = le.AppendUint32(le.AppendUint32(buf, uint32(len(e.Row))), uint32(len(e.Qualifier)))
	buf = le.AppendUint64(le.AppendUint64(buf, uint64(e.Time)), e.Seq)
	buf = append(append(append(buf, byte(e.Kind)), e.Row...), e.Qualifier...)
	if e.Kind != cell.Put {
		buf = le.AppendUint64(buf, uint64(e.From))
	}
	if len(e.Visibility) > 0 {
		buf[recordHeader-1] |= labelledBit
		buf = append(le.AppendUint16(buf, uint16(len(e.Visibility))), e.Visibility...)
	}
	var prefix [8]byte
	copy(prefix[:], e.Row)
	return item{binary.BigEndian.Uint64(prefix[:]), append(buf, e.Value...)}
}

func (it item) row() []byte { return it.record[recordHeader : recordHeader+le.Uint32(it.record)] }

func (it item) decode(e *cell.Entry) {
	r := it.record
	e.Time, e.Seq, e.Kind = int64(le.Uint64(r[8:])), le.Uint64(r[16:]), cell.Kind(r[24]&^labelledBit)
	rowEnd := recordHeader + le.Uint32(r)
	at := rowEnd + le.Uint32(r[4:])
	e.Row, e.Qualifier = r[recordHeader:rowEnd:rowEnd], r[rowEnd:at:at]
	if e.Kind != cell.Put {
		e.From, at = int64(le.Uint64(r[at:])), at+8
	}
	if e.Visibility = nil; r[24]&labelledBit != 0 {
		end := at + 2 + uint32(le.Uint16(r[at:]))
		e.Visibility, at = r[at+2:end:end], end
	}
	e.Value = r[at:len(r):len(r)]
}

// Add copies e, whose sequence number must be new, and returns the memory taken.
func (c *Cells) Add(e *cell.Entry) int {
	size := recordHeader + len(e.Row) + len(e.Qualifier) + len(e.Value)
	if e.Kind != cell.Put {
		size += 8
	}
	if len(e.Visibility) > 0 {
		size += 2 + len(e.Visibility)
	}
	var buf []byte
	if size > maxSlab/8 {
		buf = make([]byte, 0, size)
	} else {
		if size > len(c.slab) {
			c.slab = make([]byte, max(size, min(max(c.size, minSlab), maxSlab)))
		}
		buf, c.slab = c.slab[:0:size], c.slab[size:]
	}
	if e.Kind != cell.Put || len(e.Visibility) == 0 {
		c.tree.SetHint(newItem(buf, e), &c.hint)
	} else {
		if c.labelled == nil {
			c.labelled = btree.NewBTreeGOptions(lessByExpression, btree.Options{NoLocks: true})
		}
		c.labelled.Set(newItem(buf, e))
	}
	c.size += size + treeOverhead
	return size + treeOverhead
}

// Size returns the memory in use.
func (c *Cells) Size() int { return c.size }

// CellIterator is a cell.Iterator over the tombstones and unlabelled cells of
// Cells. It is reusable through Reset.
type CellIterator struct {
	cells  *Cells
	lock   *sync.RWMutex
	maxSeq uint64
	end    []byte

	fetched []item
	next    int // index in fetched
	more    bool
	pivot   []byte
	entry   cell.Entry
}

// Reset points it at the entries of c up to maxSeq, in rows before end unless that
// is empty. lock is the writer's.
func (it *CellIterator) Reset(c *Cells, lock *sync.RWMutex, maxSeq uint64, end []byte) {
	clear(it.fetched)
	*it = CellIterator{cells: c, lock: lock, maxSeq: maxSeq, end: end, fetched: it.fetched[:0], pivot: it.pivot}
}

// Err implements cell.Iterator.
func (it *CellIterator) Err() error { return nil }

// Seek implements cell.Iterator.
func (it *CellIterator) Seek(p cell.Position) *cell.Entry {
	first := cell.Entry{Row: p.Row, Qualifier: p.Qualifier, Time: math.MaxInt64, Seq: math.MaxUint64}
	if p.InColumns {
		first.Kind = cell.DeleteColumn
	}
	pivot := newItem(it.pivot[:0], &first)
	it.pivot = pivot.record
	it.fetch(pivot, firstFetch)
	return it.Next()
}

// Next implements cell.Iterator.
func (it *CellIterator) Next() *cell.Entry {
	for it.next < len(it.fetched) || it.more {
		if it.next == len(it.fetched) {
			it.fetch(it.fetched[it.next-1], min(max(2*it.next, minFetch), maxFetch))
			it.next = 1 // the pivot itself was seen already
			continue
		}
		it.fetched[it.next].decode(&it.entry)
		if it.next++; it.entry.Seq <= it.maxSeq {
			return &it.entry
		}
	}
	return nil
}

func (it *CellIterator) fetch(pivot item, n int) {
	clear(it.fetched)
	it.fetched, it.next = it.fetched[:0], 0
	it.lock.RLock()
	defer it.lock.RUnlock()
	it.cells.tree.Ascend(pivot, func(found item) bool {
		if len(it.end) > 0 && bytes.Compare(found.row(), it.end) >= 0 {
			return false
		}
		it.fetched = append(it.fetched, found)
		return len(it.fetched) < n
	})
	it.more = len(it.fetched) == n
}

// RowBefore returns a row some entries before the given one, or before the end
// if that is empty. It returns nil if there is none. The caller holds the lock.
func (c *Cells) RowBefore(row []byte, entries int) []byte {
	before := rowBefore(c.tree, row, entries)
	if c.labelled != nil {
		if other := rowBefore(c.labelled, row, entries); bytes.Compare(other, before) > 0 {
			return other
		}
	}
	return before
}

func rowBefore(tree *btree.BTreeG[item], row []byte, entries int) (before []byte) {
	visit := func(found item) bool {
		before, entries = found.row(), entries-1
		return entries > 0
	}
	if len(row) == 0 {
		tree.Reverse(visit)
	} else {
		tree.Descend(newItem(nil, &cell.Entry{Row: row, Time: math.MaxInt64, Seq: math.MaxUint64}), visit)
	}
	return before
}
