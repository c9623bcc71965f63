package colstore

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/visibility"
)

// Selection says which of a row's live cells to read. The zero value reads the
// newest version of every column, as a reader that holds no labels.
type Selection struct {
	// Columns may overlap and come in any order. None means all.
	Columns []Columns
	// Times limits the timestamps. Nil means all.
	Times *column.Span
	// Versions is the most to return of each column, newest first. Default 1.
	Versions int
	// Reversed makes a scan return rows in descending order. Within a row the
	// order stays as it is.
	Reversed bool
	// Uncached keeps ordinary cells out of the block cache, as suits a long scan.
	Uncached bool
	// MaxSize, if positive, is the most that the cells of a Get may add up to, by
	// [Cell.Size]. A scan ignores it.
	MaxSize int
	// Authorizations are the reader's. Cells that they do not admit it to are left
	// out, and do not count towards Versions.
	Authorizations visibility.Authorizations

	only *string // selects the cells with just this expression, whoever reads
}

// Admits reports whether cells of this size in all are within MaxSize.
func (s *Selection) Admits(size int) bool { return s.MaxSize <= 0 || size <= s.MaxSize }

// familyScan yields the selected cells of one family within one region.
type familyScan struct {
	family   *Family
	columns  []KeyRange // of qualifiers, ascending and disjoint; none means all
	times    column.Span
	versions int
	uncached bool
	rules    cell.Rules // as they were when the scan opened
	gate     labelGate

	layers     cellLayers
	tracks     trackReader
	packed     packedRow
	head       *cell.Entry // the next cell to yield, or nil
	expression string      // head's
	taken      int         // versions of its column so far
}

// selectFamilies fills scans, reusing their buffers, for the selected families.
func (t *tableState) selectFamilies(scans []*familyScan, s Selection) ([]*familyScan, error) {
	if s.Versions < 0 {
		return nil, invalid("a negative number of versions")
	}
	for _, c := range s.Columns {
		if _, err := t.family(c.Family); err != nil {
			return nil, err
		}
	}
	scans = scans[:0]
	for i, family := range t.families {
		if len(s.Columns) > 0 && !slices.ContainsFunc(s.Columns, func(c Columns) bool { return c.Family == family.name }) {
			continue
		}
		n := len(scans)
		if scans = slices.Grow(scans, 1)[:n+1]; scans[n] == nil {
			scans[n] = new(familyScan)
		}
		scans[n].choose(family, s)
		scans[n].rules = t.schema.Families[i].rules(family.table.store)
	}
	return scans, nil
}

func (f *familyScan) choose(family *Family, s Selection) {
	f.family, f.columns, f.times, f.versions, f.head = family, f.columns[:0], column.AllTime(), cmp.Or(s.Versions, 1), nil
	f.gate = labelGate{reader: s.Authorizations, only: s.only}
	if f.uncached = s.Uncached; s.Times != nil {
		f.times = *s.Times
	}
	for _, c := range s.Columns {
		if c.Family == family.name {
			f.columns = append(f.columns, KeyRange{c.Start, c.End})
		}
	}
	f.columns = union(f.columns)
}

// open starts on keys, which lie in the given region.
func (f *familyScan) open(v *view, region int, keys KeyRange, pending *memtable) {
	mu := &f.family.table.store.mu
	f.layers.reset(f.rules, keys)
	mu.RLock()
	for _, m := range []*memtable{v.frozen, v.active} {
		if m != nil && m.byFamily[f.family] != nil {
			f.layers.addMemory(m.byFamily[f.family].cells, mu, v.seq)
		}
	}
	mu.RUnlock()
	if pending != nil && pending.byFamily[f.family] != nil {
		f.layers.addMemory(pending.byFamily[f.family].cells, mu, pending.lastSeq)
	}
	oneRow, rowHash, caching := isSingle(keys.Start, keys.End), cellfile.HashRow(keys.Start), f.family.schema().Caching
	for _, p := range v.layout.tables[f.family.table].byRegion[region][shelf{f.family, false}] {
		// Newer files count even outside the selected times: they push versions out.
		if p.Times.To >= f.times.From && p.keys.overlaps(keys) && (!oneRow || f.mayMatter(p.file.cells, rowHash)) {
			p.file.blocks.SetFavoured(caching == InMemory)
			f.layers.addPiece(p, caching != Uncached && !f.uncached)
		}
	}
}

// mayMatter asks a file's Bloom filter about one row's selected columns.
func (f *familyScan) mayMatter(file *cellfile.Reader, rowHash uint64) bool {
	return file.MayContain(rowHash) && (len(f.columns) == 0 || slices.ContainsFunc(f.columns, func(c KeyRange) bool {
		return !isSingle(c.Start, c.End) || file.MayAffect(rowHash, c.Start)
	}))
}

// addPackedRow adds the packed cells of the one row that is open. The track's
// snapshot has been taken.
func (f *familyScan) addPackedRow(v *view, row []byte) error {
	var buf [maxTrackKey]byte
	packing := f.family.packing
	key, times := packing.SplitRowKey(buf[:0], row)
	f.packed.packing, f.packed.times, f.packed.entry.Row = packing, times, row
	f.layers.Add(&f.packed)
	return f.tracks.read(f.family, v.layout, key, times, &f.packed.run)
}

// settle makes head the first selected cell from e on.
func (f *familyScan) settle(e *cell.Entry) {
	for e != nil {
		if e.Kind != cell.Put {
			e = f.layers.Next()
			continue
		}
		if f.layers.StartsColumn() {
			f.taken = 0
			if next, skipped := f.skipUnselected(e); skipped {
				e = next
				continue
			}
		}
		if f.taken < f.versions && f.times.Contains(e.Time) {
			if expression, admitted := f.gate.admit(e.Visibility); admitted {
				f.taken, f.expression = f.taken+1, expression
				break
			}
		}
		e = f.layers.Next()
	}
	f.head = e
}

func (f *familyScan) skipUnselected(e *cell.Entry) (next *cell.Entry, skipped bool) {
	if len(f.columns) == 0 {
		return nil, false
	}
	switch i := sort.Search(len(f.columns), func(i int) bool { return f.columns[i].EndsAfter(e.Qualifier) }); {
	case i == len(f.columns):
		return f.layers.SkipRow(), true
	case bytes.Compare(e.Qualifier, f.columns[i].Start) < 0:
		return f.layers.SkipToColumn(f.columns[i].Start), true
	}
	return nil, false
}

func (f *familyScan) close() {
	f.layers.reset(cell.Rules{}, KeyRange{})
	f.tracks.reset()
	f.head = nil
}
