package colstore

import (
	"cmp"
	"context"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/memstore"
)

// Batch collects writes to any rows of any tables. They are applied in order,
// and become durable and visible together. A Batch copies its arguments, belongs
// to one goroutine at a time, and can be reused. Its first error waits for Commit.
type Batch struct {
	store *Store
	// ops is in the log's encoding. Appends are encoded later, when their
	// handles get numbers, and cuts tells where in ops they belong.
	ops      []byte
	appends  []appended
	cuts     []cut
	count    int
	families []*Family // that it writes to
	rows     stripeSet
	claims   claims
	byHandle bool  // ops name tracks, whose rows are not in rows
	clock    int64 // if not zero, the time that was fixed under the row's lock
	err      error
	done     chan error
}

type appended struct {
	handle *Handle
	time   int64
	word   uint64
	form   column.Kind
}

// cut says that the first appends come before ops[at:].
type cut struct{ appends, at int }

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s, done: make(chan error, 1)} }

// Len returns the number of writes collected.
func (b *Batch) Len() int { return b.count + len(b.appends) }

// Reset drops what was collected.
func (b *Batch) Reset() {
	clear(b.appends)
	*b = Batch{
		store: b.store, ops: b.ops[:0], appends: b.appends[:0], cuts: b.cuts[:0], families: b.families[:0], done: b.done,
		claims: b.claims.emptied(),
	}
}

// Put writes a cell as Mutation.Put does.
func (b *Batch) Put(f *Family, row, qualifier, value []byte) {
	b.put(f, row, qualifier, clockStamp, value, "")
}

// PutAt writes a cell with the given timestamp.
func (b *Batch) PutAt(f *Family, row, qualifier []byte, timestamp int64, value []byte) {
	b.put(f, row, qualifier, stamp{time: timestamp}, value, "")
}

// Mutate adds a mutation. One that [Mutation.Reads] must go through its Table instead.
func (b *Batch) Mutate(t *Table, m *Mutation) {
	if m.Reads() {
		b.fail(invalid("a mutation that reads its row cannot be batched"))
		return
	}
	expression, err := t.admit(m)
	b.fail(err)
	for i := 0; i < len(m.Changes) && b.err == nil; i++ {
		b.change(t, m.Row, &m.Changes[i], expression)
	}
}

// Append writes the cell at time t of a track, with no look-up or allocation.
func (b *Batch) Append(h *Handle, t int64, n column.Number) {
	if n.Kind > column.Empty {
		b.fail(invalid("a number of unknown kind"))
	}
	form, word := memstore.Fold(n)
	b.appends = append(b.appends, appended{h, t, word, form})
}

// DeleteSpan removes a track's packed cells within a span. It does not touch
// ordinary cells, even one that a packed cell had covered; a Mutation deletes both.
func (b *Batch) DeleteSpan(h *Handle, span column.Span) {
	if f, err := b.store.familyOf(h); err != nil {
		b.fail(err)
	} else {
		b.touch(f)
		if times := span.Intersect(f.packing.Times()); b.store.shared != nil && !times.IsEmpty() {
			b.claims.add(f, h.Key(), times)
		}
	}
	b.beginOp()
	b.byHandle = true
	b.ops = appendSpanDeletion(b.ops, h.familyID(), h.Key(), span)
}

// Commit makes the batch durable and visible, and resets it. An error that is
// ErrInvalid, ErrOverloaded, ErrClosed, ErrNotOwner, ErrUnavailable or ctx's means that
// nothing was written. After any other the batch may be there, whole, after a crash that
// follows soon.
func (b *Batch) Commit(ctx context.Context) error {
	defer b.Reset()
	if b.byHandle || len(b.appends) > 0 {
		b.store.appendGate.RLock()
		defer b.store.appendGate.RUnlock()
	}
	b.store.rowLocks.share(&b.rows)
	defer b.store.rowLocks.unshare(&b.rows)
	return b.store.commit(ctx, b)
}

func (b *Batch) fail(err error) { b.err = cmp.Or(b.err, err) }

func (b *Batch) touch(f *Family) {
	if !slices.Contains(b.families, f) {
		b.families = append(b.families, f)
	}
}

func (b *Batch) size() int { return len(b.ops) + len(b.appends)*maxAppendSize }

func (b *Batch) beginOp() {
	b.count++
	if n := len(b.appends); n > 0 && (len(b.cuts) == 0 || b.cuts[len(b.cuts)-1].appends < n) {
		b.cuts = append(b.cuts, cut{n, len(b.ops)})
	}
}

func checkCell(row []byte, cellSize int) error {
	switch {
	case len(row) == 0 || len(row) > MaxRowKeySize:
		return invalid("a row key of %d bytes: it must have 1 to %d", len(row), MaxRowKeySize)
	case cellSize > MaxCellSize:
		return invalid("a cell of %d bytes: the limit is %d", cellSize, MaxCellSize)
	}
	return nil
}

func (b *Batch) beginRowOp(f *Family, row []byte, cellSize int) bool {
	if f.table.store != b.store {
		b.fail(invalid("the family belongs to another store"))
	}
	b.fail(checkCell(row, cellSize))
	b.beginOp()
	b.rows.add(row)
	if b.store.shared != nil {
		b.claims.add(f, row, column.NoTime())
	}
	b.touch(f)
	return b.err == nil
}

func (b *Batch) put(f *Family, row, qualifier []byte, at stamp, value []byte, expression string) {
	if b.beginRowOp(f, row, len(qualifier)+len(value)) {
		b.ops = appendPut(appendExpression(b.ops, expression), f.id, row, qualifier, at, value)
	}
}

func (b *Batch) delete(f *Family, row []byte, d *Deletion, expression string) {
	if b.beginRowOp(f, row, len(d.Columns.Start)+len(d.Columns.End)) {
		b.ops = appendDeletion(appendExpression(b.ops, expression), f.id, row, d)
	}
}

// change adds a put or a delete.
func (b *Batch) change(t *Table, row []byte, c *Change, expression string) {
	if c.deletesAllFamilies() {
		for _, f := range t.families() {
			b.delete(f, row, &c.Deletion, expression)
		}
		return
	}
	switch f, err := t.Family(c.family()); {
	case err != nil:
		b.fail(err)
	case c.Op == OpDelete:
		b.delete(f, row, &c.Deletion, expression)
	case c.Op != OpPut:
		b.fail(invalid("unknown operation %d", c.Op))
	case c.Timestamp != nil:
		b.put(f, row, c.Qualifier, stamp{time: *c.Timestamp}, c.Value, expression)
	default:
		b.put(f, row, c.Qualifier, clockStamp, c.Value, expression)
	}
}
