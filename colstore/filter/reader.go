package filter

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// Reader reads one table through one filter. It serves one Get or Scan at a time.
type Reader struct {
	expression
	table    *colstore.Table
	keys     keySet
	source   colstore.Selection // what the filter has to see
	selected columnSet          // nil if that is no more than may be returned
	versions int
}

// NewReader parses a filter. Text that is not one gives colstore.ErrInvalid.
func NewReader(table *colstore.Table, selection colstore.Selection, text string) (*Reader, error) {
	parsed, err := parse(text, selection.Reversed)
	if err != nil {
		return nil, err
	}
	if selection.Versions < 0 {
		return nil, fmt.Errorf("%w: a negative number of versions", colstore.ErrInvalid)
	}
	for _, c := range slices.Concat(selection.Columns, parsed.tested) {
		if _, err := table.Family(c.Family); err != nil {
			return nil, err
		}
	}
	r := &Reader{expression: parsed, table: table, keys: keyBounds(parsed.root), source: selection, versions: cmp.Or(selection.Versions, 1)}
	r.source.Versions, r.source.Columns = math.MaxInt, narrowColumns(r.root, table, selection.Columns)
	if len(r.source.Columns) > 0 && len(r.tested) > 0 {
		r.selected, r.source.Columns = newColumnSet(r.source.Columns), slices.Concat(r.source.Columns, r.tested)
	}
	return r, nil
}

// Get returns what a scan of one row would. The cells are the caller's.
func (r *Reader) Get(ctx context.Context, row []byte) ([]colstore.Cell, error) {
	s, err := r.Scan(ctx, 0, colstore.Row(row))
	if err != nil {
		return nil, err
	}
	defer s.Close()
	var cells []colstore.Cell
	for row, size := slices.Clone(row), 0; s.Next(); {
		c := *s.Cell()
		if size += c.Size(); !r.source.Admits(size) {
			return nil, colstore.ErrTooLarge
		}
		c.Row, c.Qualifier, c.Value = row, append([]byte{}, c.Qualifier...), append([]byte{}, c.Value...)
		cells = append(cells, c)
	}
	if err := s.Err(); err != nil {
		return nil, err
	}
	return cells, nil
}

// Scan is colstore's Table.Scan with the filter applied. It ends with ctx or, if
// limit is above zero, once it has returned that many rows.
func (r *Reader) Scan(ctx context.Context, limit int, ranges ...colstore.KeyRange) (*Scanner, error) {
	if len(ranges) == 0 {
		ranges = allKeys
	}
	if ranges = r.keys.clip(ranges...); len(ranges) == 0 {
		// No range would mean the whole table, so give one that holds no key.
		ranges = []colstore.KeyRange{{Start: []byte{0}, End: []byte{0}}}
	}
	source, err := r.table.Scan(r.source, ranges...)
	if err != nil {
		return nil, err
	}
	for _, counter := range r.counters {
		*counter = 0
	}
	return &Scanner{
		root: r.root, counters: r.counters, row: row{ctx: ctx, source: source, selected: r.selected},
		versions: r.versions, rowsLeft: cmp.Or(limit, math.MaxInt), verdict: dropRow,
	}, nil
}

// Scanner streams the cells that a filter keeps. It must be closed.
type Scanner struct {
	root     node
	row      row
	versions int
	rowsLeft int

	counters  []*int64
	beforeRow Memory // their values
	exhausted bool   // the ranges have no more rows

	verdict verdict // the last one
	counted bool    // a cell of this row was returned
	column  int64   // of the cell last kept
	kept    int     // versions of that column
	length  [4]byte
}

// Next moves to the next cell. It returns false at the end or on an error.
func (s *Scanner) Next() bool {
	for s.verdict != dropScan {
		if s.verdict == dropRow {
			s.verdict = s.startRow()
		} else if c := s.row.nextSelected(); c == nil {
			s.verdict = dropRow
		} else if s.verdict = s.root.testCell(c); s.verdict == keep && s.admit(c) {
			return true
		}
	}
	return false
}

// startRow holds the first two rounds for the next row.
func (s *Scanner) startRow() verdict {
	if s.rowsLeft <= 0 {
		return dropScan
	}
	if s.exhausted = !s.row.advance(); s.exhausted {
		return dropScan
	}
	s.noteMemory()
	v := s.root.testKey(s.row.key)
	if v == keep {
		v = s.root.lookAhead(&s.row)
	}
	s.row.rewind(false)
	s.counted = false
	return v
}

// admit applies the version count to a cell that was kept, and readies it to be returned.
func (s *Scanner) admit(c *cell) bool {
	if c.column != s.column {
		s.column, s.kept = c.column, 0
	}
	if s.kept++; s.kept > s.versions {
		return false
	}
	if !s.counted {
		s.counted, s.rowsLeft = true, s.rowsLeft-1
	}
	switch c.form {
	case noValue:
		c.Value = s.length[:0:0]
	case lengthOfValue:
		c.Value = binary.BigEndian.AppendUint32(s.length[:0], uint32(len(c.Value)))
	}
	return true
}

// Cell returns the present cell, which is valid until the next call of Next or Close.
func (s *Scanner) Cell() *colstore.Cell { return &s.row.cell.Cell }

// Err returns the failure that ended the scan, if any.
func (s *Scanner) Err() error { return s.row.err }

// Close releases the scan's files.
func (s *Scanner) Close() {
	s.verdict = dropScan
	s.row.source.Close()
	s.row.tape.close()
}
