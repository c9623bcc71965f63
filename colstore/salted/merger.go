package salted

import (
	"bytes"
	"container/heap"
	"fmt"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// bucketScanner reads one bucket, and shows plain keys.
type bucketScanner struct {
	service.Scanner
	table *Table
	head  colstore.Cell // its Row is a copy, to tell when the row changes
	ended bool
	err   error
}

func (t *Table) startBucket(stored service.Scanner) *bucketScanner {
	b := &bucketScanner{Scanner: stored, table: t}
	b.advance()
	return b
}

// advance moves to the next cell, and reports whether that is in the same row.
func (b *bucketScanner) advance() (sameRow bool) {
	if b.ended = !b.Next(); b.ended {
		b.err = b.Err()
		return false
	}
	cell, row := b.Cell(), b.head.Row
	plain := cell.Row[1:]
	if sameRow = len(row) > 0 && bytes.Equal(plain, row); !sameRow {
		// No Get would find such a row, and its key could turn up in two buckets.
		if len(plain) == 0 || b.table.bucketOf(plain) != cell.Row[0] {
			b.ended, b.err = true, fmt.Errorf("row %.64q of table %s was written without its salt", cell.Row, b.table.name)
		}
		row = append(row[:0], plain...)
	}
	b.head = *cell
	b.head.Row = row
	return sameRow
}

// merger is the Scanner that yields the buckets' rows in order of plain key.
type merger struct {
	buckets     []*bucketScanner // nil where one failed to open
	waiting     bucketHeap       // the first holds the present cell
	limit, rows int
	started     bool
	err         error
}

func (m *merger) Next() bool {
	switch {
	case !m.started:
		m.start()
	case m.waiting.Len() == 0:
		return false
	case m.waiting.buckets[0].advance():
		return true
	case m.waiting.buckets[0].ended:
		m.err = heap.Pop(&m.waiting).(*bucketScanner).err
	default:
		heap.Fix(&m.waiting, 0)
	}
	// A bucket that failed may hold the next row, so nothing can follow its error.
	if m.rows++; m.err != nil || m.limit > 0 && m.rows > m.limit {
		m.waiting.buckets = nil
	}
	return m.waiting.Len() > 0
}

func (m *merger) start() {
	m.started = true
	for _, b := range m.buckets {
		if !b.ended {
			heap.Push(&m.waiting, b)
		} else if m.err == nil {
			m.err = b.err
		}
	}
}

func (m *merger) Cell() *colstore.Cell { return &m.waiting.buckets[0].head }

func (m *merger) Err() error { return m.err }

func (m *merger) Close() {
	for _, b := range m.buckets {
		if b != nil {
			b.Close()
		}
	}
	m.buckets, m.waiting.buckets = nil, nil
}

// bucketHeap orders buckets by their present rows, which all differ.
type bucketHeap struct {
	buckets  []*bucketScanner
	reversed bool
}

func (h *bucketHeap) Len() int      { return len(h.buckets) }
func (h *bucketHeap) Swap(i, j int) { h.buckets[i], h.buckets[j] = h.buckets[j], h.buckets[i] }
func (h *bucketHeap) Push(b any)    { h.buckets = append(h.buckets, b.(*bucketScanner)) }

func (h *bucketHeap) Less(i, j int) bool {
	return bytes.Compare(h.buckets[i].head.Row, h.buckets[j].head.Row) < 0 != h.reversed
}

func (h *bucketHeap) Pop() any {
	last := h.buckets[h.Len()-1]
	h.buckets = h.buckets[:h.Len()-1]
	return last
}
