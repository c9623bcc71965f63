package colstore

import "bytes"

// reverseStride is how many memstore entries a reversed scan steps back at once.
const reverseStride = 64

// maxListedRows is how many row keys a reversed scan holds at once.
const maxListedRows = 1 << 16

// reverseRows lists rows in descending order. Layers only read forward, so it
// steps back by about a block, lists that stretch, and hands it out backwards.
// Tracks are not in row order, so with packed cells a stretch is a whole region.
// Of a long one it keeps the end, and lists the rest again later, part by part.
type reverseRows struct {
	scan  *Scanner
	keys  KeyRange // what is left to list
	done  bool
	rows  [][]byte
	marks [][]byte // where the parts that were dropped begin, ascending
}

func (r *reverseRows) close() {}

func (r *reverseRows) next() (row []byte, err error) {
	for len(r.rows) == 0 {
		if r.done {
			return nil, nil
		}
		stretch := KeyRange{r.stepBack(), r.keys.End}
		r.keys.End, r.done = stretch.Start, bytes.Equal(stretch.Start, r.keys.Start)
		if err := r.list(stretch); err != nil {
			return nil, err
		}
	}
	row, r.rows = r.rows[len(r.rows)-1], r.rows[:len(r.rows)-1]
	return row, nil
}

// stepBack returns a key from the start of what is left up to, but not, its end.
func (r *reverseRows) stepBack() []byte {
	if last := len(r.marks) - 1; last >= 0 {
		mark := r.marks[last]
		r.marks = r.marks[:last]
		return mark
	}
	v, end := &r.scan.view, r.keys.End
	t := v.layout.tables[r.scan.table]
	region := len(t.regions) - 1
	if len(end) > 0 {
		if region = t.locate(end); bytes.Equal(t.regions[region].start, end) {
			region--
		}
	}
	start := r.keys.Intersect(t.keys(region)).Start
	if r.scan.packed {
		return start
	}
	nearer := func(row []byte) {
		if bytes.Compare(row, start) > 0 {
			start = row
		}
	}
	mu := &r.scan.table.store.mu
	mu.RLock()
	defer mu.RUnlock()
	for _, f := range r.scan.families {
		for _, p := range t.byRegion[region][shelf{f.family, false}] {
			nearer(p.file.cells.RowBefore(end))
		}
		for _, m := range []*memtable{v.frozen, v.active} {
			if m != nil && m.byFamily[f.family] != nil {
				nearer(m.byFamily[f.family].cells.RowBefore(end, reverseStride))
			}
		}
	}
	return start
}

func (r *reverseRows) list(stretch KeyRange) error {
	finder, err := newRowFinder(r.scan, stretch)
	if err != nil {
		return err
	}
	defer finder.close()
	for {
		row, err := finder.next()
		if row == nil {
			return err
		}
		if len(r.rows) == maxListedRows {
			r.marks, r.rows = append(r.marks, r.rows[0]), r.rows[:0]
			r.keys.End, r.done = row, false
		}
		r.rows = append(r.rows, row)
	}
}
