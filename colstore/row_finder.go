package colstore

import (
	"bytes"
	"container/heap"
	"slices"

	"github.com/halitedb/halite/colstore/column"
)

// rowSource lists the rows that a scan is to read. next returns nil at the end.
type rowSource interface {
	next() ([]byte, error)
	close()
}

// rowFinder lists, in order, the rows of a key range that hold ordinary or packed
// cells of the families that a scan selects.
type rowFinder struct {
	ordinary *Scanner
	packed   []*trackRows
	heads    [][]byte // the next row of each, the Scanner's last; nil at its end
}

func newRowFinder(s *Scanner, keys KeyRange) (*rowFinder, error) {
	r := &rowFinder{ordinary: new(Scanner)}
	s.view.layout.refs.Add(1)
	if err := r.ordinary.openOn(s.view, s.table, s.selection, []KeyRange{keys}); err != nil {
		return nil, err
	}
	r.ordinary.packed, r.ordinary.selection.Reversed = false, false
	for _, f := range s.families {
		if f.family.packing != nil {
			r.packed = append(r.packed, newTrackRows(f.family, &r.ordinary.view, keys, f.times))
		}
	}
	// No row is empty, so these heads make next advance every source.
	r.heads = slices.Repeat([][]byte{{}}, len(r.packed)+1)
	_, err := r.next()
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rowFinder) next() (row []byte, err error) {
	for _, head := range r.heads {
		if head != nil && (row == nil || bytes.Compare(head, row) < 0) {
			row = head
		}
	}
	for i, head := range r.heads {
		switch {
		case head == nil || !bytes.Equal(head, row):
			continue
		case i < len(r.packed):
			r.heads[i], err = r.packed[i].next()
		case r.ordinary.NextRow():
			r.heads[i] = slices.Clone(r.ordinary.cell.Row)
		default:
			r.heads[i], err = nil, r.ordinary.err
		}
		if err != nil {
			return nil, err
		}
	}
	return row, nil
}

func (r *rowFinder) close() { r.ordinary.Close() }

// trackRows turns tracks back into rows. Within a group, rows sort by period
// before track, so it holds the next row of each of the group's tracks in a heap.
type trackRows struct {
	family *Family
	view   *view
	times  column.Span // covers all the cells there are to find
	layers trackLayers
	more   bool // layers stands at a track of a later group
	reader trackReader
	run    column.Run
	rows   rowHeap
}

func newTrackRows(f *Family, v *view, keys KeyRange, times column.Span) *trackRows {
	r := &trackRows{family: f, view: v, times: column.NoTime(), layers: trackLayers{packing: f.packing, keys: keys}}
	for _, p := range v.layout.tables[f.table].piecesOn(shelf{f, true}, keys, times) {
		r.layers.addPiece(p)
		r.times = r.times.Hull(p.Times)
	}
	mu := &f.table.store.mu
	for _, m := range []*memtable{v.frozen, v.active} {
		if m == nil {
			continue
		}
		mu.RLock()
		memory := m.byFamily[f]
		if memory != nil {
			for _, day := range memory.tracks.Days() {
				r.times = r.times.Hull(day.Times)
			}
		}
		mu.RUnlock()
		if memory != nil {
			r.layers.addMemory(memory.tracks, mu)
		}
	}
	r.times, r.more = r.times.Intersect(times), r.layers.first()
	return r
}

// next returns the next row, or nil.
func (r *trackRows) next() ([]byte, error) {
	packing := r.layers.packing
	for len(r.rows) == 0 && r.more {
		group := slices.Clone(packing.group(r.layers.key))
		for ; r.more && bytes.HasPrefix(r.layers.key, group); r.more = r.layers.next() {
			if err := r.queue(r.layers.key, r.times.From); err != nil {
				return nil, err
			}
		}
	}
	if len(r.rows) == 0 || r.layers.err != nil {
		return nil, r.layers.err
	}
	row := heap.Pop(&r.rows).([]byte)
	key, times := packing.SplitRowKey(nil, row)
	return row, r.queue(key, times.To+1)
}

// queue adds the track's first row with a cell at or after from, if it has one.
// It looks ever further ahead, so that a gap costs little and a dense track too.
func (r *trackRows) queue(key []byte, from int64) error {
	packing, mu := r.layers.packing, &r.family.table.store.mu
	rest := packing.timesIn(key, r.layers.keys).Intersect(r.times)
	mu.RLock()
	r.reader.snapshot(r.family, key, r.view.frozen, r.view.active)
	mu.RUnlock()
	rest.From = max(rest.From, from)
	for width := uint64(packing.Period); !rest.IsEmpty(); width = min(width, 1<<58) * 8 {
		span := column.Span{From: rest.From, To: rest.From + int64(min(width-1, uint64(rest.To-rest.From)))}
		if err := r.reader.read(r.family, r.view.layout, key, span, &r.run); err != nil {
			return err
		}
		if r.run.Len() > 0 {
			heap.Push(&r.rows, packing.AppendRowKey(nil, key, r.run.Times[0]))
			break
		}
		rest.From = span.To + 1
	}
	return nil
}

type rowHeap [][]byte

func (h *rowHeap) Len() int           { return len(*h) }
func (h *rowHeap) Less(i, j int) bool { return bytes.Compare((*h)[i], (*h)[j]) < 0 }
func (h *rowHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *rowHeap) Push(row any)       { *h = append(*h, row.([]byte)) }

func (h *rowHeap) Pop() any {
	last := len(*h) - 1
	row := (*h)[last]
	*h = (*h)[:last]
	return row
}
