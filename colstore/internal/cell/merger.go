package cell

import "bytes"

// stepsBeforeSeek is how many entries are stepped over before a seek is cheaper.
const stepsBeforeSeek = 8

// Rules say which of a column's versions are live.
type Rules struct {
	Versions, MinVersions int
	// ExpiredBefore is the oldest timestamp still within the TTL.
	ExpiredBefore int64
	// LabelledFirst puts labelled cells before an unlabelled one of the same
	// timestamp. It is for packed families, whose write order is not known.
	LabelledFirst bool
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
	ranges         rowRanges
	cells          int // live ones so far in this column
	unlabelled     history
	// Most columns have one expression at most, and its history takes no allocation.
	firstExpression []byte
	first           history
	others          map[string]*history // by expression
	after           []byte
}

// history is what the merge has met of one expression in the present column.
type history struct {
	tombstones []tombstone
	versions   int // live cells
	lastTime   int64
}

type layer struct {
	Iterator
	labelled LabelledIterator // the same, if it may have labelled cells
	head     *Entry
}

// Reset forgets all layers.
func (m *Merger) Reset(rules Rules) {
	clear(m.layers)
	m.rules, m.layers, m.top, m.alone, m.err = rules, m.layers[:0], nil, false, nil
}

// Add adds a layer that has no labelled cells. A SeekRow must follow.
func (m *Merger) Add(it Iterator) { m.layers = append(m.layers, layer{Iterator: it}) }

// AddLabelled is Add for a layer that may have them.
func (m *Merger) AddLabelled(it LabelledIterator) {
	m.layers = append(m.layers, layer{Iterator: it, labelled: it})
}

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
		m.advance(&m.layers[i], &p)
	}
}

func (m *Merger) advance(l *layer, p *Position) {
	for steps := 0; l.head != nil && l.head.CompareTo(p) < 0; steps++ {
		if steps < stepsBeforeSeek {
			m.move(l, l.Next())
		} else {
			m.move(l, l.Seek(*p))
		}
	}
}

// skipDead moves the top layer past a dead cell. The older ones of its history
// are dead too, and on a hot cell they are many.
func (m *Merger) skipDead() {
	if l := m.top; l.labelled != nil {
		m.move(l, l.labelled.SkipVersions())
		return
	}
	m.after = append(append(m.after[:0], m.qualifier...), 0)
	m.advance(m.top, &Position{m.row, m.after, true})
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
		switch h := m.historyOf(e.Visibility); {
		case e.Kind != Put:
			if m.addTombstone(e, h) {
				return e
			}
		case h.versions >= m.rules.Versions, e.Time < m.rules.ExpiredBefore && h.versions >= m.rules.MinVersions:
			m.skipDead()
			continue
		case (h.versions == 0 || e.Time != h.lastTime) && (e.Settled || !h.hides(e.Time, e.Time, e.Seq)):
			h.versions, h.lastTime, m.cells = h.versions+1, e.Time, m.cells+1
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
			if m.alone = false; m.precedes(l.head, m.top.head) {
				m.top = l
			}
		}
	}
	if m.top == nil {
		return nil
	}
	e := m.top.head
	if !bytes.Equal(e.Row, m.row) {
		m.row, m.inColumns = append(m.row[:0], e.Row...), false
		m.ranges.reset()
		m.rows++
	}
	return e
}

// precedes orders two entries of one row.
func (m *Merger) precedes(a, b *Entry) bool {
	if m.rules.LabelledFirst && (len(a.Visibility) == 0) != (len(b.Visibility) == 0) &&
		a.Kind == Put && b.Kind == Put && a.Time == b.Time && bytes.Equal(a.Qualifier, b.Qualifier) {
		return len(a.Visibility) > 0
	}
	return compareInRow(a, b) < 0
}

// enter drops the state of the column that e has left.
func (m *Merger) enter(e *Entry) {
	if e.Kind == DeleteRange || m.inColumns && bytes.Equal(e.Qualifier, m.qualifier) {
		return
	}
	isFirst := !m.inColumns
	m.qualifier, m.inColumns, m.cells = append(m.qualifier[:0], e.Qualifier...), true, 0
	m.unlabelled.reset()
	if len(m.firstExpression) > 0 {
		m.first.reset()
		m.firstExpression, m.others = m.firstExpression[:0], nil
	}
	if len(m.ranges.all) == 0 {
		return
	}
	if isFirst {
		m.ranges.beginColumns()
	}
	for _, t := range m.ranges.reaching(e.Qualifier) {
		h := m.historyOf([]byte(t.visibility))
		h.tombstones = append(h.tombstones, t.tombstone)
	}
}

func (m *Merger) historyOf(visibility []byte) *history {
	if len(visibility) == 0 {
		return &m.unlabelled
	}
	return m.labelledHistory(visibility)
}

func (m *Merger) labelledHistory(visibility []byte) *history {
	if len(m.firstExpression) == 0 {
		m.firstExpression = append(m.firstExpression, visibility...)
	}
	if bytes.Equal(visibility, m.firstExpression) {
		return &m.first
	}
	h := m.others[string(visibility)]
	if h == nil {
		if h = new(history); m.others == nil {
			m.others = map[string]*history{}
		}
		m.others[string(visibility)] = h
	}
	return h
}

func (h *history) reset() { h.tombstones, h.versions = h.tombstones[:0], 0 }

// hides reports whether one tombstone later than seq covers from..to.
func (h *history) hides(from, to int64, seq uint64) bool {
	for i := range h.tombstones {
		if t := &h.tombstones[i]; t.seq > seq && t.covers(from, to) {
			return true
		}
	}
	return false
}

// addTombstone puts e in force, unless a later one already does its work.
func (m *Merger) addTombstone(e *Entry, h *history) bool {
	if e.Kind == DeleteRange {
		return m.ranges.add(e)
	}
	if h.hides(e.From, e.Time, e.Seq) {
		return false
	}
	h.tombstones = append(h.tombstones, tombstoneOf(e))
	return true
}

// StartsColumn reports whether the cell last returned is its column's newest.
func (m *Merger) StartsColumn() bool { return m.cells == 1 }

// Rows counts the rows entered, so it changes whenever the row does.
func (m *Merger) Rows() uint64 { return m.rows }
