package colstore

import (
	"bytes"
	"cmp"
	"slices"
)

// Cell is one version of one column.
type Cell struct {
	Row       []byte
	Family    string
	Qualifier []byte
	Timestamp int64
	Value     []byte
	// Visibility is the cell's expression in canonical form, or empty.
	Visibility string
}

// Size is about the memory that the cell takes, apart from the row key that it shares.
func (c *Cell) Size() int {
	return 100 + len(c.Family) + len(c.Qualifier) + len(c.Value) + len(c.Visibility)
}

// Scanner streams cells in order of row, family and qualifier, and then from
// the newest timestamp. It shows the table as it was when the scan was opened.
// If a packed family is selected it shows each row as it was at one moment, no
// earlier than that.
//
// A Scanner belongs to one goroutine, and must be closed.
type Scanner struct {
	table     *Table
	selection Selection
	families  []*familyScan
	ranges    []KeyRange // what is left; the first may have been begun
	view      view
	pending   *memtable // uncommitted writes to lay on top
	// With packed cells, or in reverse, rows are found first and read one by one.
	packed bool
	rows   rowSource

	load    *regionLoad
	current *familyScan
	lastRow []byte
	cell    Cell
	err     error

	// For Get.
	found []foundCell
	text  []byte
}

// Scan opens a scan of the given ranges, which must ascend and not overlap, or
// else of the whole table. It refers to its arguments until it is closed. A shared
// store must own all the ranges now; a later hand-over does not end the scan.
func (t *Table) Scan(selection Selection, ranges ...KeyRange) (*Scanner, error) {
	if len(ranges) == 0 {
		ranges = []KeyRange{{}}
	}
	ranges = slices.DeleteFunc(slices.Clone(ranges), KeyRange.IsEmpty)
	for i := 1; i < len(ranges); i++ {
		if ranges[i-1].EndsAfter(ranges[i].Start) {
			return nil, invalid("scan ranges must ascend and not overlap")
		}
	}
	if selection.Reversed {
		slices.Reverse(ranges)
	}
	s := new(Scanner)
	if err := s.open(t, selection, ranges); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Scanner) open(t *Table, selection Selection, ranges []KeyRange) error {
	v, err := t.store.readView()
	if err == nil {
		err = s.openOn(v, t, selection, ranges)
	}
	if err != nil {
		return err
	}
	if err = v.layout.checkReadable(t, ranges...); err != nil {
		s.Close()
	}
	return err
}

// openOn takes over a reference to the view.
func (s *Scanner) openOn(v view, t *Table, selection Selection, ranges []KeyRange) error {
	families := s.families
	tl, err := v.layout.serving(t)
	if err == nil {
		families, err = tl.selectFamilies(families, selection)
	}
	if err != nil {
		v.layout.release()
		return err
	}
	*s = Scanner{table: t, selection: selection, families: families, ranges: ranges, view: v, lastRow: s.lastRow[:0], found: s.found, text: s.text}
	s.packed = slices.ContainsFunc(families, func(f *familyScan) bool { return f.family.packing != nil })
	return nil
}

// Next moves to the next cell. It returns false at the end or on an error.
func (s *Scanner) Next() bool {
	if f := s.current; f != nil {
		row := f.layers.Rows()
		// No other family can come before the rest of this one's row.
		if f.settle(f.layers.Next()); f.head != nil && f.layers.Rows() == row {
			s.cell.Row, s.cell.Qualifier, s.cell.Timestamp, s.cell.Value = f.head.Row, f.head.Qualifier, f.head.Time, f.head.Value
			s.cell.Visibility = f.expression
			return true
		}
	}
	return s.pick()
}

// Cell returns the present cell. Its bytes are valid until the next call of Next
// or Close, and must not be changed.
func (s *Scanner) Cell() *Cell { return &s.cell }

// Err returns the failure that ended the scan, if any.
func (s *Scanner) Err() error { return markUnreachable(s.err) }

// Close releases the scan's files.
func (s *Scanner) Close() {
	if s.view.layout == nil {
		return
	}
	if s.rows != nil {
		s.rows.close()
	}
	for _, f := range s.families {
		f.close()
	}
	s.view.layout.release()
	s.view, s.ranges, s.current, s.rows, s.pending = view{}, nil, nil, nil, nil
}

// NextRow is Next, after passing over what is left of the present row.
func (s *Scanner) NextRow() bool {
	for _, f := range s.families {
		if f.head != nil && bytes.Equal(f.head.Row, s.lastRow) {
			f.settle(f.layers.SkipRow())
		}
	}
	return s.pick()
}

func (s *Scanner) pick() bool {
	for {
		s.current = nil
		var first *familyScan
		for _, f := range s.families {
			if f.head == nil {
				s.err = cmp.Or(s.err, f.layers.Err())
			} else if first == nil || bytes.Compare(f.head.Row, first.head.Row) < 0 {
				first = f
			}
		}
		if s.err != nil || first == nil && len(s.ranges) == 0 {
			return false
		}
		if first == nil {
			s.err = s.openSegment()
			continue
		}
		e := first.head
		if !bytes.Equal(e.Row, s.lastRow) {
			s.lastRow = append(s.lastRow[:0], e.Row...)
			s.load.reads.Add(1)
		}
		s.current, s.cell = first, Cell{e.Row, first.family.name, e.Qualifier, e.Time, e.Value, first.expression}
		return true
	}
}

// openSegment takes the next stretch of keys off the ranges and opens it: as much
// as lies in one region or, with packed cells, one row.
func (s *Scanner) openSegment() error {
	keys, byRow := s.ranges[0], s.packed || s.selection.Reversed
	if byRow {
		row, err := s.takeRow()
		if row == nil || err != nil {
			return err
		}
		keys = Row(row)
	}
	if s.packed {
		if err := s.refreshView(keys.Start); err != nil {
			return err
		}
	}
	t := s.view.layout.tables[s.table]
	region := t.locate(keys.Start)
	if !byRow {
		if bounds := t.keys(region); bounds.covers(keys) {
			s.ranges = s.ranges[1:]
		} else {
			keys.End, s.ranges[0].Start = bounds.End, bounds.End
		}
	}
	s.load = t.regions[region].load
	for _, f := range s.families {
		f.open(&s.view, region, keys, s.pending)
		if s.packed && f.family.packing != nil {
			if err := f.addPackedRow(&s.view, keys.Start); err != nil {
				return err
			}
		}
		f.settle(f.layers.first())
	}
	return nil
}

// takeRow returns the next row that may have cells, or nil if that ended a range.
func (s *Scanner) takeRow() (row []byte, err error) {
	keys := s.ranges[0]
	if isSingle(keys.Start, keys.End) {
		s.ranges = s.ranges[1:]
		return keys.Start, nil
	}
	if s.rows == nil && s.selection.Reversed {
		s.rows = &reverseRows{scan: s, keys: keys}
	} else if s.rows == nil {
		finder, err := newRowFinder(s, keys)
		if err != nil {
			return nil, err
		}
		s.rows = finder
	}
	if row, err = s.rows.next(); row == nil {
		s.rows.close()
		s.rows, s.ranges = nil, s.ranges[1:]
	}
	return row, err
}

// refreshView takes a new view and the row's tracks at the same moment. Packed
// cells have no sequence numbers, so they cannot be read as of an earlier one.
func (s *Scanner) refreshView(row []byte) error {
	store := s.table.store
	store.mu.RLock()
	v, err := store.viewLocked()
	if l := v.layout; err == nil && l != s.view.layout && cmp.Or(l.checkReadable(s.table, Row(row)), l.checkReadable(s.table, s.ranges...)) != nil {
		// The rest has been handed over, so the scan goes on with what the run last had.
		defer l.release()
		v = s.view
		v.seq = v.active.lastSeq
		v.layout.refs.Add(1)
	}
	for _, f := range s.families {
		if err != nil {
			break
		}
		if _, err = v.layout.servingFamily(f.family); err != nil {
			defer v.layout.release()
		}
		var buf [maxTrackKey]byte
		if v.layout != s.view.layout {
			f.tracks.reset()
		}
		if packing := f.family.packing; packing != nil && len(row) == packing.RowKeyLen {
			key, _ := packing.SplitRowKey(buf[:0], row)
			f.tracks.snapshot(f.family, key, v.frozen, v.active, s.pending)
		}
	}
	store.mu.RUnlock()
	if err == nil {
		s.view.layout.release()
		s.view = v
	}
	return err
}
