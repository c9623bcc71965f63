package colstore

import (
	"iter"
	"maps"
	"slices"
	"time"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/window"
)

const (
	// Pieces merge by size tier: mergeWidth or more of the newest, none of which
	// is much larger than all after it. Below smallPiece, size does not matter.
	mergeWidth = 4
	smallPiece = 256 << 10
	// A window that nothing was flushed to for coldAfter merges into one file, if
	// its newer pieces are at least 1/coldShare of its oldest.
	coldAfter = 2 * time.Hour
	coldShare = 16

	// Tracks with at most sparseDepth cells in an era share one file for it. That
	// file is cut into days again only past denseDepth, so nothing flaps.
	sparseDepth = 16 << 10
	denseDepth  = 4 * sparseDepth
	// Ordinary cells are sparse up to 16 MiB an era, before compression.
	bytesPerDepth = 1 << 10
)

// density says how many cells a track has over some times.
type density struct {
	times column.Span
	depth float64
}

func densityOf(pieces []*piece) density {
	d := density{times: column.NoTime()}
	for _, p := range pieces {
		d = d.plus(density{p.Times, float64(p.Depth)})
	}
	return d
}

func (d density) plus(o density) density { return density{d.times.Hull(o.times), d.depth + o.depth} }

func widthOf(s column.Span) float64 { return float64(s.To) - float64(s.From) + 1 }

func (d density) perEra() float64 { return d.depth * window.EraWidth / widthOf(d.times) }

// isSparse needs two days of evidence.
func (d density) isSparse() bool {
	return widthOf(d.times) > 2*window.DayWidth && d.perEra() <= sparseDepth
}

// pieceGroup is the pieces that compact together: one region's, of one shelf,
// in one time window. None of them reaches outside the window.
type pieceGroup struct {
	shelf
	layout *layout
	table  *tableLayout
	region int
	window column.Span
	// windows are the files that the group should become.
	windows []column.Span
	pieces  []*piece // oldest first
}

func (l *layout) groups() iter.Seq[*pieceGroup] {
	return func(yield func(*pieceGroup) bool) {
		for _, table := range l.sortedTables() {
			t := l.tables[table]
			for i := range t.regions {
				if l.refusal(table, i) != nil {
					continue
				}
				for _, f := range t.families {
					for _, on := range []shelf{{f, false}, {f, true}} {
						all := pieceGroup{shelf: on, layout: l, table: t, region: i, window: column.AllTime(), pieces: t.byRegion[i][on]}
						for _, g := range all.byWindow() {
							if !yield(&g) {
								return
							}
						}
					}
				}
			}
		}
	}
}

func (g pieceGroup) byWindow() (groups []pieceGroup) {
	if !g.isWindowed() && len(g.pieces) > 0 {
		g.windows = []column.Span{g.window}
		return []pieceGroup{g}
	}
	for _, era := range g.cut(window.Era) {
		d := densityOf(era.pieces)
		hasWide := slices.ContainsFunc(era.pieces, func(p *piece) bool { return !window.Day(p.Times.From).Covers(p.Times) })
		switch {
		case hasWide && d.perEra() > denseDepth:
			era.windows = window.Days(era.window)
			fallthrough
		case hasWide || d.isSparse():
			groups = append(groups, era)
		default:
			groups = append(groups, era.cut(window.Day)...)
		}
	}
	return groups
}

func (g pieceGroup) cut(windowOf func(int64) column.Span) (groups []pieceGroup) {
	byStart := map[int64][]*piece{}
	for _, p := range g.pieces {
		start := windowOf(p.Times.From).From
		byStart[start] = append(byStart[start], p)
	}
	for _, start := range slices.Sorted(maps.Keys(byStart)) {
		g.window, g.pieces = windowOf(start), byStart[start]
		g.windows = []column.Span{g.window}
		groups = append(groups, g)
	}
	return groups
}

// pickAll takes the whole group, unless none of it is older than the request
// or, without always, there is nothing to gain.
func (g *pieceGroup) pickAll(isOld func(*piece) bool, always bool) []*piece {
	oldest := g.pieces[0]
	isStale := slices.ContainsFunc(g.pieces, isOld)
	mayDrop := oldest.Tombstones || oldest.Clipped || g.family.filter.Load() != nil || oldest.Times.From < g.family.rules().ExpiredBefore
	if isStale && (always || len(g.pieces) > 1 || len(g.windows) > 1 || mayDrop) {
		return g.pieces
	}
	return nil
}

// pickDue takes the newest pieces, if merging them is worth its cost.
func (g *pieceGroup) pickDue(now int64) []*piece {
	if len(g.windows) > 1 {
		return g.pieces
	}
	// What is left of a shared file must not hold on to all of it.
	if i := slices.IndexFunc(g.pieces, g.isMostlyDead); i >= 0 {
		return g.pieces[i:]
	}
	last := len(g.pieces) - 1
	isCold := now-g.pieces[last].Written > coldAfter.Milliseconds()
	if last == 0 || last+1 < mergeWidth && !isCold {
		return nil
	}
	keys := g.table.keys(g.region)
	first, newer := last, g.pieces[last].bytesIn(keys)
	for i := last - 1; i >= 0; i-- {
		size := g.pieces[i].bytesIn(keys)
		if size <= max(newer+newer/4, smallPiece) || isCold && i == 0 && (size <= newer*coldShare || g.hasTombstones()) {
			first = i
		}
		newer += size
	}
	if n := len(g.pieces) - first; n >= mergeWidth || isCold && n > 1 {
		return g.pieces[first:]
	}
	return nil
}

func (g *pieceGroup) isMostlyDead(p *piece) bool {
	return p.Clipped && g.layout.files[p.file] < p.file.blocks.Size()/2
}

func (g *pieceGroup) hasTombstones() bool {
	return slices.ContainsFunc(g.pieces, func(p *piece) bool { return p.Tombstones })
}
