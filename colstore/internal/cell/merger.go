package cell

import (
	"bytes"
	"slices"
)

// stepsBeforeSeek is how many entries are stepped over before a seek is cheaper.
const stepsBeforeSeek = 8

// Rules say which of a column's versions are live.
type Rules struct {
	Versions, MinVersions int
	// ExpiredBefore is the oldest timestamp still within the TTL.
	ExpiredBefore int64
}

// Merger joins layers. It yields their live cells, and those tombstones that
// could still hide something in an older layer.
type Merger struct {
	rules  Rules
	layers []layer
	top    *layer // holds the entry last returned
	// alone means that no other layer has more of the row, so none need be compared.
	alone bool
	rows  uint64 // entered so far
	err   error

	row, qualifier []byte
	inColumns      bool
	ranges, column []tombstone // in force in this row, and in this column
	versions       int         // live cells so far in this column
	lastTime       int64
	after          []byte
}

type layer struct {
	Iterator
	head *Entry
}

type tombstone struct {
	start, end []byte // of a range
	from, to   int64
	seq        uint64
}

func (t *tombstone) hasColumn(qualifier []byte) bool {
	return bytes.Compare(t.start, qualifier) <= 0 && (len(t.end) == 0 || bytes.Compare(qualifier, t.end) < 0)
}

// Reset forgets all layers.
func (m *Merger) Reset(rules Rules) {
	clear(m.layers)
	m.rules, m.layers, m.top, m.alone, m.err = rules, m.layers[:0], nil, false, nil
}

// Add adds a layer. A SeekRow must follow.
func (m *Merger) Add(it Iterator) { m.layers = append(m.layers, layer{Iterator: it}) }

// Err returns the failure that ended the merge, if any.
func (m *Merger) Err() error { return m.err }

// SeekRow returns the first entry of row or of a later one.
func (m *Merger) SeekRow(row []byte) *Entry {
	for i := range m.layers {
		m.move(&m.layers[i], m.layers[i].Seek(Position{Row: row}))
	}
	m.row, m.alone = m.row[:0], false // no row is empty, so the next entry starts a row
	return m.settle()
}

// Next returns the entry after the one last returned, or nil.
func (m *Merger) Next() *Entry {
	m.move(m.top, m.top.Next())
	return m.settle()
}

// SkipToColumn moves forward to a later column of the row. The entry last
// returned must be a cell, so that the row's range tombstones have been seen.
func (m *Merger) SkipToColumn(qualifier []byte) *Entry {
	m.skipTo(Position{m.row, qualifier, true})
	return m.settle()
}

// SkipRow moves past the row of the entry last returned.
func (m *Merger) SkipRow() *Entry {
	m.after = append(append(m.after[:0], m.row...), 0)
	m.skipTo(Position{Row: m.after})
	return m.settle()
}

func (m *Merger) skipTo(p Position) {
	m.alone = false
	for i := range m.layers {
		l := &m.layers[i]
		for steps := 0; l.head != nil && l.head.CompareTo(&p) < 0; steps++ {
			if steps < stepsBeforeSeek {
				m.move(l, l.Next())
			} else {
				m.move(l, l.Seek(p))
			}
		}
	}
}

func (m *Merger) move(l *layer, to *Entry) {
	if l.head = to; to == nil && m.err == nil {
		m.err = l.Err()
	}
}

// settle finds the first entry that is live, from where the layers stand.
func (m *Merger) settle() *Entry {
	for m.err == nil {
		e := m.pick()
		if e == nil {
			break
		}
		m.enter(e)
		switch {
		case e.Kind != Put:
			if m.addTombstone(e) {
				return e
			}
		case m.versions >= m.rules.Versions, e.Time < m.rules.ExpiredBefore && m.versions >= m.rules.MinVersions:
			// The rest of the column is dead too, and on a hot cell it is long.
			m.after = append(append(m.after[:0], m.qualifier...), 0)
			m.skipTo(Position{m.row, m.after, true})
			continue
		case (m.versions == 0 || e.Time != m.lastTime) && (e.Settled || !m.hidden(e.Time, e.Time, e.Seq)):
			m.versions, m.lastTime = m.versions+1, e.Time
			return e
		}
		m.move(m.top, m.top.Next())
	}
	return nil
}

// pick finds the layer with the first entry, and enters that entry's row.
func (m *Merger) pick() *Entry {
	if m.alone && m.top.head != nil && (m.top.head.Continues || bytes.Equal(m.top.head.Row, m.row)) {
		return m.top.head
	}
	m.top, m.alone = nil, false
	for i := range m.layers {
		l := &m.layers[i]
		if l.head == nil {
			continue
		}
		order := -1
		if m.top != nil {
			order = bytes.Compare(l.head.Row, m.top.head.Row)
		}
		if order < 0 {
			m.top, m.alone = l, true
		} else if order == 0 {
			if m.alone = false; compareInRow(l.head, m.top.head) < 0 {
				m.top = l
			}
		}
	}
	if m.top == nil {
		return nil
	}
	e := m.top.head
	if !bytes.Equal(e.Row, m.row) {
		m.row, m.ranges, m.inColumns = append(m.row[:0], e.Row...), m.ranges[:0], false
		m.rows++
	}
	return e
}

// enter drops the state of the column that e has left.
func (m *Merger) enter(e *Entry) {
	if e.Kind == DeleteRange || m.inColumns && bytes.Equal(e.Qualifier, m.qualifier) {
		return
	}
	m.qualifier, m.inColumns, m.versions = append(m.qualifier[:0], e.Qualifier...), true, 0
	m.column = m.column[:0]
	for i := range m.ranges {
		if m.ranges[i].hasColumn(e.Qualifier) {
			m.column = append(m.column, m.ranges[i])
		}
	}
}

// hidden reports whether one tombstone later than seq covers from..to in this column.
func (m *Merger) hidden(from, to int64, seq uint64) bool {
	for i := range m.column {
		if t := &m.column[i]; t.seq > seq && t.from <= from && to <= t.to {
			return true
		}
	}
	return false
}

// addTombstone puts e in force, unless a later one already does its work.
func (m *Merger) addTombstone(e *Entry) bool {
	t := tombstone{from: e.From, to: e.Time, seq: e.Seq}
	if e.Kind == DeleteColumn {
		if m.hidden(t.from, t.to, t.seq) {
			return false
		}
		m.column = append(m.column, t)
		return true
	}
	if slices.ContainsFunc(m.ranges, func(o tombstone) bool {
		return o.seq >= t.seq && o.from <= t.from && t.to <= o.to &&
			bytes.Equal(o.start, e.Qualifier) && bytes.Equal(o.end, e.Value)
	}) {
		return false
	}
	t.start, t.end = bytes.Clone(e.Qualifier), bytes.Clone(e.Value)
	m.ranges = append(m.ranges, t)
	return true
}

// StartsColumn reports whether the cell last returned is its column's newest.
func (m *Merger) StartsColumn() bool { return m.versions == 1 }

// Rows counts the rows entered, so it changes whenever the row does.
func (m *Merger) Rows() uint64 { return m.rows }
