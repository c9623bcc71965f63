package colstore

import (
	"errors"
	"fmt"
	"iter"
	"math"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/cell"
	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/internal/trackfile"
)

// The names of a store's files are a number and one of these.
const (
	logSuffix      = ".log"
	manifestSuffix = ".manifest"
	cellsSuffix    = ".cells"
	tracksSuffix   = ".tracks"
)

func fileName(number uint64, suffix string) string { return fmt.Sprintf("%08d%s", number, suffix) }

func logName(number uint64) string { return fileName(number, logSuffix) }

func storeFileName(number uint64, packed bool) string {
	if packed {
		return fileName(number, tracksSuffix)
	}
	return fileName(number, cellsSuffix)
}

// storeFile is a file of cells or of tracks. It has readers only if the store serves
// some of it; another storeFile takes its place when that changes.
type storeFile struct {
	store  *Store
	number uint64
	packed bool
	sum    uint32
	blocks *blockfile.Reader
	cells  *cellfile.Reader
	tracks *trackfile.Reader
	damage error // why a shared store could not open it

	refs     atomic.Int64 // layouts and outputs that hold it
	obsolete atomic.Bool  // a durable manifest has dropped it
}

func (s *Store) openFile(number uint64, packed bool) (*storeFile, error) {
	blocks, err := blockfile.Open(s.options.Storage, storeFileName(number, packed), s.cache)
	if err != nil {
		return nil, err
	}
	f := &storeFile{store: s, number: number, packed: packed, sum: blocks.Sum(), blocks: blocks}
	if packed {
		f.tracks, err = trackfile.NewReader(blocks)
	} else {
		f.cells, err = cellfile.NewReader(blocks)
	}
	if err != nil {
		return nil, errors.Join(err, blocks.Close())
	}
	return f, nil
}

func (f *storeFile) isClosed() bool { return f.blocks == nil && f.damage == nil }

// closed returns the same file with no readers.
func (f *storeFile) closed() *storeFile {
	return &storeFile{store: f.store, number: f.number, packed: f.packed, sum: f.sum}
}

// open returns the same file with readers of its own.
func (f *storeFile) open() (*storeFile, error) {
	opened, err := f.store.openFile(f.number, f.packed)
	if err == nil && opened.sum != f.sum {
		defer closeFiles(opened)
		return nil, opened.blocks.Corrupt(nil, errOtherFile)
	}
	return opened, err
}

// closeFiles is for files that nothing holds.
func closeFiles(files ...*storeFile) {
	for _, f := range files {
		if f != nil && f.blocks != nil {
			_ = f.blocks.Close() // it was only read
		}
	}
}

func (f *storeFile) retain() {
	if f.refs.Add(1) == 1 {
		f.store.holdFile(f.number, 1)
	}
}

func (f *storeFile) release() {
	if f.refs.Add(-1) > 0 {
		return
	}
	closeFiles(f)
	f.store.holdFile(f.number, -1)
	if f.obsolete.Load() {
		f.store.deleteFile(f.blocks.Name())
	}
}

// deleteFile removes a file that nothing needs. If that fails, Open will.
func (s *Store) deleteFile(name string) {
	if err := s.options.Storage.Delete(name); err != nil {
		s.options.Logger.Warn("cannot delete an unused file", "file", name, "err", err)
	}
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
