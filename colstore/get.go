package colstore

import (
	"bytes"
	"sync"
)

// Get returns a row's selected cells, as they were at one moment, in the order
// of a scan. A row that does not exist has none.
func (t *Table) Get(row []byte, selection Selection) ([]Cell, error) {
	return t.get(row, selection, nil)
}

var getScanners = sync.Pool{New: func() any { return new(Scanner) }}

func (t *Table) get(row []byte, selection Selection, pending *memtable) ([]Cell, error) {
	s := getScanners.Get().(*Scanner)
	defer getScanners.Put(s)
	if err := s.open(t, selection, []KeyRange{Row(row)}); err != nil {
		return nil, err
	}
	defer s.Close()
	s.pending = pending
	// The cells are gathered in the scanner's buffers, and then copied out at once.
	found, text := s.found[:0], append(s.text[:0], row...)
	for size := 0; s.Next(); {
		c := &s.cell
		if size += c.Size(); !selection.Admits(size) {
			return nil, ErrTooLarge
		}
		text = append(append(text, c.Qualifier...), c.Value...)
		found = append(found, foundCell{c.Family, c.Visibility, c.Timestamp, len(c.Qualifier), len(c.Value)})
	}
	if cap(text) <= maxKeptText {
		s.found, s.text = found, text
	}
	if s.err != nil || len(found) == 0 {
		return nil, s.Err()
	}
	text = bytes.Clone(text)
	cut := func(n int) (part []byte) {
		part, text = text[:n:n], text[n:]
		return part
	}
	cells, row := make([]Cell, len(found)), cut(len(row))
	for i, c := range found {
		cells[i] = Cell{row, c.family, cut(c.qualifierLen), c.timestamp, cut(c.valueLen), c.visibility}
	}
	return cells, nil
}

// maxKeptText keeps one huge row from pinning its size in the pool.
const maxKeptText = 256 << 10

type foundCell struct {
	family, visibility     string
	timestamp              int64
	qualifierLen, valueLen int
}
