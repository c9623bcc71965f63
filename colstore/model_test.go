package colstore

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/visibility"
)

// model is a table as a plain map: a list of versions for each column and
// visibility expression, newest first, with every write applied in order and at once.
type model struct {
	families map[string]FamilySchema
	columns  map[modelColumn][]modelVersion
}

type modelColumn struct{ row, family, qualifier, expression string }

type modelVersion struct {
	time    int64
	value   string
	written int64 // rises with each write
}

var modelWrites atomic.Int64

type modelCell struct {
	modelColumn
	modelVersion
}

// modelReaders lists, for each expression that the simulation writes, which of
// simReaders it admits.
var modelReaders = map[string][]int{"": {0, 1, 2, 3, 4}, "a": {1, 2, 3, 4}, "a&b": {2, 4}, "!b": {0, 1, 4}}

var simReaders = []visibility.Authorizations{
	{}, {Labels: []string{"a"}}, {Labels: []string{"a", "b"}}, {Labels: []string{"a"}, SetAside: []string{"b"}}, {All: true},
}

func modelAdmits(expression string, reader visibility.Authorizations) bool {
	return slices.ContainsFunc(modelReaders[expression], func(i int) bool { return reflect.DeepEqual(simReaders[i], reader) })
}

func (m model) clone() model { return model{maps.Clone(m.families), maps.Clone(m.columns)} }

// impliedTime returns the timestamp of a column of the packed shape.
func (m model) impliedTime(c modelColumn) (int64, bool) {
	p := m.families[c.family].Packing
	if p == nil || len(c.row) != p.RowKeyLen || len(c.qualifier) != 4 {
		return 0, false
	}
	period, offset := int64(be.Uint32([]byte(c.row[p.PeriodOffset:])))-1<<31, int64(be.Uint32([]byte(c.qualifier)))
	return period*p.Period + offset, offset < p.Period
}

func (m model) live(c modelColumn, now int64) (live []modelVersion) {
	f := m.families[c.family]
	for i, v := range m.columns[c] {
		if i < f.MinVersions || f.TTL == 0 || v.time >= now-f.TTL.Milliseconds() {
			live = append(live, v)
		}
	}
	return live
}

// visible returns the live cells of a column, of every expression that admits the reader.
func (m model) visible(c modelColumn, reader visibility.Authorizations, now int64) (cells []modelCell) {
	for c.expression = range modelReaders {
		for _, v := range m.live(c, now) {
			if modelAdmits(c.expression, reader) {
				cells = append(cells, modelCell{c, v})
			}
		}
	}
	rank := func(c modelCell) int64 {
		if c.expression == "" && m.families[c.family].Packing != nil {
			return 0
		}
		return c.written
	}
	slices.SortFunc(cells, func(a, b modelCell) int { return cmp.Or(cmp.Compare(b.time, a.time), cmp.Compare(rank(b), rank(a))) })
	return cells
}

// toModify returns the version that an increment or append continues, and where it writes.
func (m model) toModify(c modelColumn, reader visibility.Authorizations, now int64) (modelColumn, modelVersion) {
	none := modelVersion{time: math.MinInt64}
	if c.expression == "" {
		old := append(m.visible(c, reader, now), modelCell{c, none})[0]
		return old.modelColumn, old.modelVersion
	}
	return c, slices.Concat(m.live(c, now), m.live(modelColumn{c.row, c.family, c.qualifier, ""}, now), []modelVersion{none})[0]
}

func (m model) put(c modelColumn, at stamp, value string, now int64) {
	f := m.families[c.family]
	implied, packed := m.impliedTime(c)
	if at.byClock && packed {
		at.time = implied
	} else if at.byClock {
		at.time = now
	}
	versions := slices.Clone(m.columns[c])
	i, exists := slices.BinarySearchFunc(versions, at.time, func(v modelVersion, t int64) int { return cmp.Compare(t, v.time) })
	switch {
	case !exists:
		versions = slices.Insert(versions, i, modelVersion{at.time, value, modelWrites.Add(1)})
	case !packed || c.expression != "" || at.time != implied || value != string(AppendNumber(nil, *f.Packing.Yielding)):
		versions[i] = modelVersion{at.time, value, modelWrites.Add(1)}
	}
	m.columns[c] = versions[:min(len(versions), f.Versions)]
}

func (m model) deleteWhere(now int64, doomed func(modelColumn, int64) bool) {
	for c := range m.columns {
		m.columns[c] = slices.DeleteFunc(m.live(c, now), func(v modelVersion) bool { return doomed(c, v.time) })
	}
}

func (c Columns) selects(column modelColumn) bool {
	return (c.Family == "" || c.Family == column.family) && KeyRange{c.Start, c.End}.Contains([]byte(column.qualifier))
}

// mutate describes the cells that increments and appends wrote.
func (m model) mutate(mutation *Mutation, now int64) (written []string) {
	row := string(mutation.Row)
	for _, change := range mutation.Changes {
		c := modelColumn{row, change.Family, string(change.Qualifier), mutation.Visibility}
		newest := append(m.live(c, now), modelVersion{time: math.MinInt64})[0]
		switch change.Op {
		case OpPut:
			at := clockStamp
			if change.Timestamp != nil {
				at = stamp{time: *change.Timestamp}
			}
			m.put(c, at, string(change.Value), now)
		case OpDelete:
			times := cmp.Or(change.Times, &column.Span{From: math.MinInt64, To: now})
			m.deleteWhere(now, func(c modelColumn, t int64) bool {
				return c.row == row && c.expression == mutation.Visibility && change.Columns.selects(c) && times.Contains(t)
			})
		case OpDeleteNewest:
			m.deleteWhere(now, func(other modelColumn, t int64) bool { return other == c && t == newest.time })
		case OpAppend, OpIncrement:
			c, newest = m.toModify(c, mutation.Authorizations, now)
			value := newest.value + string(change.Value)
			if change.Op == OpIncrement {
				value = string(be.AppendUint64(nil, be.Uint64([]byte(cmp.Or(value, "\x00\x00\x00\x00\x00\x00\x00\x00")))+uint64(change.By)))
			}
			m.put(c, stamp{time: max(now, newest.time)}, value, now)
			written = append(written, modelCell{c, modelVersion{time: max(now, newest.time), value: value}}.String())
		}
	}
	return written
}

func (m model) sortedColumns() []modelColumn {
	return slices.SortedFunc(maps.Keys(m.columns), func(a, b modelColumn) int {
		return cmp.Or(cmp.Compare(a.row, b.row), cmp.Compare(a.family, b.family), cmp.Compare(a.qualifier, b.qualifier), cmp.Compare(a.expression, b.expression))
	})
}

func (m model) scan(s Selection, ranges []KeyRange, now int64) (cells []string) {
	columns := slices.CompactFunc(m.sortedColumns(), func(a, b modelColumn) bool {
		return a.row == b.row && a.family == b.family && a.qualifier == b.qualifier
	})
	if s.Reversed {
		slices.SortStableFunc(columns, func(a, b modelColumn) int { return cmp.Compare(b.row, a.row) })
	}
	for _, c := range columns {
		if len(ranges) > 0 && !slices.ContainsFunc(ranges, func(r KeyRange) bool { return r.Contains([]byte(c.row)) }) ||
			len(s.Columns) > 0 && !slices.ContainsFunc(s.Columns, func(selected Columns) bool { return selected.selects(c) }) {
			continue
		}
		versions := slices.DeleteFunc(m.visible(c, s.Authorizations, now), func(v modelCell) bool { return s.Times != nil && !s.Times.Contains(v.time) })
		for _, v := range versions[:min(len(versions), max(s.Versions, 1))] {
			cells = append(cells, v.String())
		}
	}
	return cells
}

func (m model) inTrack(c modelColumn, family string, key []byte) bool {
	p := m.families[family].Packing
	return c.family == family && c.expression == "" && bytes.Equal(key, []byte(c.row[:p.PeriodOffset]+c.row[p.PeriodOffset+4:]))
}

func (m model) track(family string, key []byte, span column.Span, now int64) (cells []string) {
	for _, c := range m.sortedColumns() {
		for _, v := range m.live(c, now) {
			if m.inTrack(c, family, key) && span.Contains(v.time) {
				cells = append(cells, fmt.Sprintf("%d=%x", v.time, v.value))
			}
		}
	}
	return cells
}

func (c modelCell) String() string {
	return describe(&Cell{[]byte(c.row), c.family, []byte(c.qualifier), c.time, []byte(c.value), c.expression})
}

func describe(c *Cell) string {
	return fmt.Sprintf("%x %s:%x @%d =%x [%s]", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value, c.Visibility)
}
