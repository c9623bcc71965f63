package colstore

import (
	"errors"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/internal/trackfile"
)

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
