package filter_test

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
)

var seeds = flag.Uint64("seeds", 20, "how many seeds the model test runs")

// Timestamps and the clock are in milliseconds. The clock stays within the
// timestamps, so that some cells of the family "g" expire.
const (
	maxTimestamp = 30
	ttl          = 10
)

var keptVersions = map[string]int{"f": 3, "g": 2}

// model is a table's cells by row, in the order of a scan.
type model map[string][]colstore.Cell

func sameColumn(a, b colstore.Cell) bool {
	return a.Family == b.Family && bytes.Equal(a.Qualifier, b.Qualifier)
}

func newest(cells []colstore.Cell, versions func(family string) int) (kept []colstore.Cell) {
	for i, c := range cells {
		if n := versions(c.Family); i < n || !sameColumn(c, cells[i-n]) {
			kept = append(kept, c)
		}
	}
	return kept
}

func where(cells []colstore.Cell, keeps func(colstore.Cell) bool) []colstore.Cell {
	return slices.DeleteFunc(slices.Clone(cells), func(c colstore.Cell) bool { return !keeps(c) })
}

func inColumns(c colstore.Cell, columns ...colstore.Columns) bool {
	return slices.ContainsFunc(columns, func(in colstore.Columns) bool {
		return cmp.Or(in.Family, c.Family) == c.Family && colstore.KeyRange{Start: in.Start, End: in.End}.Contains(c.Qualifier)
	})
}

func (m model) put(c colstore.Cell) {
	cells := append(where(m[string(c.Row)], func(o colstore.Cell) bool { return !sameColumn(c, o) || c.Timestamp != o.Timestamp }), c)
	slices.SortFunc(cells, func(a, b colstore.Cell) int {
		return cmp.Or(cmp.Compare(a.Family, b.Family), bytes.Compare(a.Qualifier, b.Qualifier), cmp.Compare(b.Timestamp, a.Timestamp))
	})
	m[string(c.Row)] = newest(cells, func(family string) int { return keptVersions[family] })
}

func (m model) scan(scan service.Scan, f naive, tested []colstore.Columns, now int64) (shown []string) {
	keys, rows := slices.Sorted(maps.Keys(m)), 0
	if scan.Reversed {
		slices.Reverse(keys)
	}
	for _, key := range keys {
		inRange := len(scan.Ranges) == 0 || slices.ContainsFunc(scan.Ranges, func(r colstore.KeyRange) bool { return r.Contains([]byte(key)) })
		isSelected := func(c colstore.Cell) bool { return len(scan.Columns) == 0 || inColumns(c, scan.Columns...) }
		all := where(m[key], func(c colstore.Cell) bool {
			return (c.Family == "f" || c.Timestamp >= now-ttl) && (scan.Times == nil || scan.Times.Contains(c.Timestamp)) &&
				(isSelected(c) || inColumns(c, tested...))
		})
		selected := where(all, isSelected)
		if !inRange || len(all) == 0 || !f.key([]byte(key)) || !f.whole(all, selected) {
			continue
		}
		var cells []colstore.Cell
		for _, c := range selected {
			if kept, emptied := f.cell(c); kept {
				if emptied {
					c.Value = nil
				}
				cells = append(cells, c)
			}
		}
		for _, c := range newest(cells, func(string) int { return max(scan.Versions, 1) }) {
			shown = append(shown, show(&c))
		}
		if rows += min(len(cells), 1); scan.Limit > 0 && rows == scan.Limit {
			break
		}
	}
	return shown
}

// simulation does the same to a store and to a model of each of its tables.
type simulation struct {
	*generator
	t      *testing.T
	svc    service.Service
	now    atomic.Int64
	tables map[string]model
}

func TestFiltersMatchModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := &simulation{generator: &generator{Rand: rand.New(rand.NewPCG(seed, 0))}, t: t, tables: map[string]model{"t": {}}}
			s.now.Store(ttl)
			s.svc = open(t, colstore.Options{Now: func() time.Time { return time.UnixMilli(s.now.Load()) }})
			initial, err := s.svc.Describe(t.Context(), "t")
			require.NoError(t, err)
			require.NoError(t, s.svc.Alter(t.Context(), initial.Schema, colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{
				{Name: "f", Versions: keptVersions["f"], BlockSize: pick(s.generator, 64, 0)},
				{Name: "g", Versions: keptVersions["g"], TTL: ttl * time.Millisecond},
			}}))
			for range 300 {
				table := pick(s.generator, slices.Sorted(maps.Keys(s.tables))...)
				pick(s.generator, s.put, s.put, s.put, s.delete, s.administer)(table)
				pick(s.generator, s.scan, s.scan, s.scan, s.get)(table)
			}
		})
	}
}

func (s *simulation) qualifier() []byte { return pick(s.generator, []byte("a"), s.word(0)) }

func (s *simulation) columns() colstore.Columns {
	return pick(s.generator, colstore.Columns{Family: s.family()}, colstore.Column(s.family(), s.qualifier()))
}

func (s *simulation) times() *column.Span {
	from := s.Int64N(maxTimestamp)
	return &column.Span{From: from, To: from + s.Int64N(maxTimestamp)}
}

func (s *simulation) put(table string) {
	m := colstore.NewMutation(s.word(1))
	for range 1 + s.IntN(4) {
		c := colstore.Cell{Row: m.Row, Family: s.family(), Qualifier: s.qualifier(), Timestamp: s.Int64N(maxTimestamp), Value: s.word(0)}
		m.PutAt(c.Family, c.Qualifier, c.Timestamp, c.Value)
		s.tables[table].put(c)
	}
	require.NoError(s.t, s.svc.Mutate(s.t.Context(), table, m))
}

func (s *simulation) delete(table string) {
	row, d := s.word(1), colstore.Deletion{Columns: pick(s.generator, s.columns(), colstore.Columns{}), Times: s.times()}
	require.NoError(s.t, s.svc.Mutate(s.t.Context(), table, colstore.NewMutation(row).Delete(d)))
	s.tables[table][string(row)] = where(s.tables[table][string(row)], func(c colstore.Cell) bool {
		return !inColumns(c, d.Columns) || !d.Times.Contains(c.Timestamp)
	})
}

func (s *simulation) administer(table string) {
	ctx, key := s.t.Context(), s.word(1)
	description, err := s.svc.Describe(ctx, table)
	require.NoError(s.t, err)
	regions := description.Regions
	switch choice := s.IntN(12); {
	case choice < 3 && !slices.ContainsFunc(regions, func(r colstore.RegionInfo) bool { return bytes.Equal(r.Start, key) }):
		err = s.svc.Split(ctx, table, key)
	case choice < 5 && len(regions) > 1:
		err = s.svc.Merge(ctx, table, pick(s.generator, regions[1:]...).Start)
	case choice == 5:
		clone := fmt.Sprint("t", len(s.tables))
		require.NoError(s.t, s.svc.Snapshot(ctx, table, clone))
		s.tables[clone], err = maps.Clone(s.tables[table]), s.svc.Clone(ctx, clone, clone)
	case choice < 8:
		s.now.Add(1)
	default:
		err = s.svc.Do(ctx, table, pick(s.generator, service.Flush, service.Flush, service.Compact))
	}
	require.NoError(s.t, err)
}

// read returns a random read, and a maker of its filter in the starting state.
func (s *simulation) read() (service.Read, func() (naive, []colstore.Columns)) {
	var read service.Read
	read.Versions, read.Reversed, read.Times = s.IntN(4), s.IntN(2) == 0, pick(s.generator, nil, nil, nil, s.times())
	for range pick(s.generator, 0, 0, 1, 3) {
		read.Columns = append(read.Columns, s.columns())
	}
	seed := s.Uint64()
	build := func() (naive, []colstore.Columns) {
		g := &generator{Rand: rand.New(rand.NewPCG(seed, 0)), reversed: read.Reversed}
		f := g.tree(g.IntN(4))
		return f, g.tested
	}
	f, _ := build()
	read.Filter = f.text
	return read, build
}

func (s *simulation) scan(table string) {
	read, build := s.read()
	scan := service.Scan{Read: read, Limit: pick(s.generator, 0, 0, 1, 3), Ranges: pick(s.generator, nil, nil,
		[]colstore.KeyRange{{Start: s.word(0), End: s.word(0)}},
		[]colstore.KeyRange{{End: []byte("'a")}, {Start: []byte("a\x00")}},
	)}
	var got []string
	require.NoError(s.t, visit(s.t, s.svc, table, scan, func(c *colstore.Cell) { got = append(got, show(c)) }))
	f, tested := build()
	require.Equal(s.t, s.tables[table].scan(scan, f, tested, s.now.Load()), got, "%q in %+v", scan.Filter, scan)
}

func (s *simulation) get(table string) {
	read, build := s.read()
	keys := [][]byte{s.word(1), s.word(1), s.word(1)}
	rows, err := s.svc.Get(s.t.Context(), table, read, keys...)
	require.NoError(s.t, err)
	for i, key := range keys {
		var got []string
		for _, c := range rows[i] {
			got = append(got, show(&c))
		}
		f, tested := build()
		want := s.tables[table].scan(service.Scan{Read: read, Ranges: []colstore.KeyRange{colstore.Row(key)}}, f, tested, s.now.Load())
		require.Equal(s.t, want, got, "%q of row %q", read.Filter, key)
	}
}
