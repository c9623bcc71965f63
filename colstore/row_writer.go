package colstore

import (
	"bytes"
	"cmp"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// pendingSeq is above the sequence number of every committed write.
const pendingSeq = 1 << 63

// rowWriter turns changes that read a row into plain puts and deletes. The row is
// locked, and each read sees the changes before it.
type rowWriter struct {
	table      *Table
	mutation   *Mutation
	expression string // the mutation's, in canonical form
	batch      *Batch
	written    []Cell
	repeated   int // bytes, towards MaxRepeated

	pending *memtable // the batch so far
	applied int       // bytes of its operations that pending holds
}

// catchUp applies the batch's latest operations to pending.
func (w *rowWriter) catchUp() error {
	if ops := w.batch.ops; len(ops) > w.applied {
		if w.pending == nil {
			w.pending = newMemtable(0, pendingSeq)
			w.pending.clock = w.batch.clock
		}
		// With no regions in the layout, these writes count as nobody's load.
		l := &layout{families: map[uint32]*Family{}}
		for _, f := range w.batch.families {
			l.families[f.id] = f
		}
		if err := w.pending.applyRecord(ops[w.applied:], l); err != nil {
			return err
		}
		w.applied = len(ops)
	}
	return nil
}

// newest reads a column as the writer sees it or, if only is set, among the cells
// with that expression.
func (w *rowWriter) newest(family string, qualifier []byte, only *string) ([]Cell, error) {
	if err := w.catchUp(); err != nil {
		return nil, err
	}
	return w.table.get(w.mutation.Row, Selection{Columns: []Columns{Column(family, qualifier)}, Authorizations: w.mutation.Authorizations, only: only}, w.pending)
}

func (w *rowWriter) holds(check *Check) (bool, error) {
	if check.Is > Present {
		return false, invalid("unknown comparison %d", check.Is)
	}
	cells, err := w.newest(check.Family, check.Qualifier, nil)
	return err == nil && check.holdsFor(cells), err
}

func (w *rowWriter) change(c *Change) error {
	switch {
	case c.Op == OpIncrement || c.Op == OpAppend:
		return w.modify(c)
	case c.Op == OpDeleteNewest:
		cells, err := w.newest(c.Family, c.Qualifier, &w.expression)
		if len(cells) == 0 {
			return err
		}
		return w.change(&NewMutation(w.mutation.Row).DeleteVersion(c.Family, c.Qualifier, cells[0].Timestamp).Changes[0])
	case c.Op == OpDelete && c.reads():
		if err := w.buryPushedOut(c.Columns, *c.Times); err != nil {
			return err
		}
	}
	w.batch.change(w.table, w.mutation.Row, c, w.expression)
	return nil
}

// repeat counts bytes that are about to be written, and that the mutation does not spell out.
func (w *rowWriter) repeat(bytes int) error {
	w.repeated += bytes
	return w.mutation.checkRepeated(w.repeated)
}

func (w *rowWriter) modify(c *Change) error {
	family, err := w.table.Family(c.Family)
	if err != nil {
		return err
	}
	cells, err := w.toModify(c)
	if err != nil {
		return err
	}
	old := append(cells, Cell{Timestamp: math.MinInt64})[0]
	if err := w.repeat(len(old.Value) + len(old.Visibility)); err != nil {
		return err
	}
	value := slices.Concat(old.Value, c.Value)
	if c.Op == OpIncrement {
		if value, err = increment(cells, c.By); err != nil {
			return err
		}
	}
	// The timestamp is spelled out, so that the caller can be told.
	at, expression := max(old.Timestamp, w.batch.clock), cmp.Or(w.expression, old.Visibility)
	w.batch.put(family, w.mutation.Row, c.Qualifier, stamp{time: at}, value, expression)
	w.written = append(w.written, Cell{w.mutation.Row, c.Family, c.Qualifier, at, value, expression})
	return nil
}

// toModify returns the cell, if any, that an increment or append continues. It is
// never one whose readers are fewer than the new cell's will be.
func (w *rowWriter) toModify(c *Change) ([]Cell, error) {
	if w.expression == "" {
		return w.newest(c.Family, c.Qualifier, nil)
	}
	if !admits(w.expression, w.mutation.Authorizations) {
		return nil, invalid("an increment or append reads its cell, and the authorizations do not satisfy %s", w.expression)
	}
	cells, err := w.newest(c.Family, c.Qualifier, &w.expression)
	if len(cells) > 0 || err != nil {
		return cells, err
	}
	return w.newest(c.Family, c.Qualifier, new(""))
}

func increment(counter []Cell, by int64) ([]byte, error) {
	var old int64
	if len(counter) > 0 {
		if len(counter[0].Value) != 8 {
			return nil, invalid("cannot increment a value of %d bytes: a counter has 8", len(counter[0].Value))
		}
		old = int64(be.Uint64(counter[0].Value))
	}
	if (old+by < old) != (by < 0) {
		return nil, invalid("adding %d to %d overflows the counter", by, old)
	}
	return be.AppendUint64(nil, uint64(old+by)), nil
}

// buryPushedOut deletes the versions older than the live ones, in each column that
// is to lose one within times. They may still be stored, and would show again.
func (w *rowWriter) buryPushedOut(columns Columns, times column.Span) error {
	selection := Selection{Columns: []Columns{columns}, Versions: math.MaxInt, only: &w.expression}
	if columns.Family == "" {
		selection.Columns = nil
		for _, f := range w.table.families() {
			selection.Columns = append(selection.Columns, Columns{f.name, columns.Start, columns.End})
		}
	}
	var s Scanner
	if err := w.catchUp(); err != nil {
		return err
	}
	if err := s.open(w.table, selection, []KeyRange{Row(w.mutation.Row)}); err != nil {
		return err
	}
	defer s.Close()
	s.pending = w.pending
	var qualifier []byte
	for more := s.Next(); more; {
		f, live, loses, oldest := s.current, 0, false, int64(0)
		qualifier = append(qualifier[:0], s.cell.Qualifier...)
		for ; more && s.current == f && bytes.Equal(s.cell.Qualifier, qualifier); more = s.Next() {
			live, loses, oldest = live+1, loses || times.Contains(s.cell.Timestamp), s.cell.Timestamp
		}
		if loses && (live == f.rules.Versions || f.rules.MinVersions > 0) && oldest > math.MinInt64 {
			buried := Column(f.family.name, qualifier)
			if err := w.repeat(len(w.mutation.Row) + len(w.expression) + buried.impliedSize()); err != nil {
				return err
			}
			w.batch.delete(f.family, w.mutation.Row, &Deletion{buried, &column.Span{From: math.MinInt64, To: oldest - 1}}, w.expression)
		}
	}
	return s.Err()
}
