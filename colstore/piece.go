package colstore

import (
	"iter"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/cell"
)

// shelf names one of a family's two sets of files.
type shelf struct {
	family *Family
	packed bool
}

func (s shelf) isWindowed() bool { return s.packed || s.family.schema().TimeWindows }

// piece is the part of a file that still counts. Compaction of some regions
// leaves the rest of a shared file behind as narrower pieces.
type piece struct {
	shelf
	file *storeFile
	keys KeyRange
	// Of two pieces that hold the same cell, the higher seq is the later write.
	seq uint64
	pieceFacts
}

// pieceFacts guide reads and compaction.
type pieceFacts struct {
	// Times covers every cell and tombstone.
	Times column.Span `json:"times"`
	Bytes int64       `json:"bytes"`
	// Depth is the mean number of cells in a track or, of ordinary cells, their
	// size in units of bytesPerDepth.
	Depth      int64 `json:"depth,omitempty"`
	Tombstones bool  `json:"tombstones,omitempty"`
	// Clipped means that the file also holds keys outside the piece.
	Clipped bool `json:"clipped,omitempty"`
	// Written is when its newest data was flushed, in milliseconds.
	Written int64 `json:"written"`
}

// bytesIn estimates the piece's size within keys, to the nearest block.
func (p *piece) bytesIn(keys KeyRange) (bytes int64) {
	if keys.covers(p.keys) {
		return p.Bytes
	}
	for _, size := range p.samples(keys) {
		bytes += size
	}
	return bytes
}

// samples yields a row key, valid until the next, and a size for each of the
// piece's blocks within keys.
func (p *piece) samples(keys KeyRange) iter.Seq2[[]byte, int64] {
	keys = keys.Intersect(p.keys)
	blocks := p.file.blocks
	if blocks == nil {
		return func(func([]byte, int64) bool) {}
	}
	if !p.packed {
		return func(yield func([]byte, int64) bool) {
			for i := p.file.cells.Search(cell.Position{Row: keys.Start}); i < blocks.Blocks(); i++ {
				row := p.file.cells.FirstRow(i)
				if !keys.EndsAfter(row) || keys.Contains(row) && !yield(row, blocks.Block(i).Size()) {
					return
				}
			}
		}
	}
	return func(yield func([]byte, int64) bool) {
		packing := p.family.packing
		track, row := make([]byte, packing.trackKeyLen()), []byte(nil)
		for i := max(0, blocks.Search(packing.group(keys.Start))); i < blocks.Blocks(); i++ {
			if copy(track, blocks.FirstKey(i)); packing.pastRange(track, keys) {
				return
			}
			row = packing.AppendRowKey(row[:0], track, spread(p.Times, i))
			if keys.Contains(row) && !yield(row, blocks.Block(i).Size()) {
				return
			}
		}
	}
}

// spread returns times that cover a span evenly as i counts up. A block of tracks
// holds rows of every period, so each block stands for a different one.
func spread(span column.Span, i int) int64 {
	_, fraction := math.Modf(float64(i+1) * math.Phi)
	return span.From + int64(fraction*(float64(span.To)-float64(span.From)))
}

// within returns the pieces that overlap a span.
func within(pieces []*piece, span column.Span) []*piece {
	return slices.DeleteFunc(slices.Clone(pieces), func(p *piece) bool { return !p.Times.Overlaps(span) })
}

func sizeIn(pieces []*piece, keys KeyRange) (size int64) {
	for _, p := range pieces {
		size += p.bytesIn(keys)
	}
	return size
}
