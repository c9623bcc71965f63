package colstore

import (
	"bytes"
	"cmp"
	"slices"
	"sort"

	"github.com/halitedb/halite/colstore/column"
)

// tableLayout is a table's regions and the pieces of its files. A region's files
// are the pieces that overlap it, so a split or merge only moves a boundary.
type tableLayout struct {
	*tableState
	regions []region // in key order
	pieces  []*piece // oldest first
	// byRegion lists each region's pieces of each shelf, oldest first.
	byRegion []map[shelf][]*piece
}

// newTableLayout keeps only the pieces of the state's families.
func newTableLayout(state *tableState, regions []region, pieces []*piece) *tableLayout {
	pieces = slices.DeleteFunc(slices.Clone(pieces), func(p *piece) bool { return !slices.Contains(state.families, p.family) })
	slices.SortStableFunc(pieces, func(a, b *piece) int { return cmp.Compare(a.seq, b.seq) })
	t := &tableLayout{tableState: state, regions: regions, pieces: pieces, byRegion: make([]map[shelf][]*piece, len(regions))}
	for _, p := range pieces {
		for i := t.locate(p.keys.Start); i < len(regions) && p.keys.EndsAfter(regions[i].start); i++ {
			if t.byRegion[i] == nil {
				t.byRegion[i] = map[shelf][]*piece{}
			}
			t.byRegion[i][p.shelf] = append(t.byRegion[i][p.shelf], p)
		}
	}
	return t
}

// locate returns the index of the region that holds row.
func (t *tableLayout) locate(row []byte) int {
	return sort.Search(len(t.regions), func(i int) bool { return bytes.Compare(t.regions[i].start, row) > 0 }) - 1
}

// keys returns the key range of region i.
func (t *tableLayout) keys(i int) KeyRange {
	if i+1 == len(t.regions) {
		return KeyRange{Start: t.regions[i].start}
	}
	return KeyRange{t.regions[i].start, t.regions[i+1].start}
}

// regionsIn returns the indexes, from first up to end, of the regions that overlap keys.
func (t *tableLayout) regionsIn(keys KeyRange) (first, end int) {
	first = t.locate(keys.Start)
	return first, max(first, sort.Search(len(t.regions), func(i int) bool { return !keys.EndsAfter(t.regions[i].start) }))
}

func (t *tableLayout) hasRegionsOf(o *tableLayout) bool {
	return slices.EqualFunc(t.regions, o.regions, func(a, b region) bool { return a.load == b.load })
}

// replace returns t with the inputs cut out of keys, and the outputs added.
func (t *tableLayout) replace(inputs []*piece, keys KeyRange, outputs []*piece) *tableLayout {
	var pieces []*piece
	for _, p := range t.pieces {
		if !slices.Contains(inputs, p) {
			pieces = append(pieces, p)
			continue
		}
		for _, rest := range p.keys.without(keys) {
			narrowed := *p
			narrowed.keys, narrowed.Bytes, narrowed.Clipped = rest, p.bytesIn(rest), true
			pieces = append(pieces, &narrowed)
		}
	}
	return newTableLayout(t.tableState, t.regions, append(pieces, outputs...))
}

// piecesOn returns, oldest first, a shelf's pieces that overlap keys and times.
func (t *tableLayout) piecesOn(on shelf, keys KeyRange, times column.Span) []*piece {
	return slices.DeleteFunc(within(t.pieces, times), func(p *piece) bool { return p.shelf != on || !p.keys.overlaps(keys) })
}

// bytesOf is p.bytesIn for whole regions. Without the file, it takes them to be alike.
func (t *tableLayout) bytesOf(p *piece, keys KeyRange) int64 {
	if p.file.blocks != nil {
		return p.bytesIn(keys)
	}
	first, end := t.regionsIn(p.keys)
	from, to := t.regionsIn(keys.Intersect(p.keys))
	return p.Bytes * int64(to-from) / int64(max(end-first, 1))
}
