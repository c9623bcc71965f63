// Package cached keeps what is written to and read from a remote storage.Storage in a
// local directory of bounded size. See docs/formats/bucket.md.
//
// Invariants:
//   - The remote storage alone says which files exist. The cache only supplies bytes.
//   - Each cached page has a checksum that also covers which version of which file it
//     is from, and where. Whatever befalls the directory, a read is right or a miss.
//   - A download is taken on trust. A reader whose own checksum fails has it forgotten.
//   - Nothing is synced, and no failure of the local disk fails a caller.
package cached

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path"
	"regexp"
	"slices"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/halitedb/halite/colstore/storage"
)

// Options say where the cache is and what it holds.
type Options struct {
	Dir string
	// MaxBytes bounds the directory, to which an index adds a ten-thousandth.
	MaxBytes int64
	// Origin names the remote storage. What was cached for another is never used.
	Origin string
	// Suffixes are those of the files to cache. Any other is small, and is read whole
	// when it is opened.
	Suffixes []string
}

// Storage is the remote storage, with a cache. It caches only files that are
// storage.Versioned.
type Storage struct {
	storage.Bulk
	options      Options
	dir          *storage.Dir
	slots        *slots
	hits, misses atomic.Int64
}

// Open makes the directory if need be, and locks it. It refuses one that holds a
// store's files, since people are told that they may wipe it.
func Open(remote storage.Bulk, o Options) (*Storage, error) {
	if err := checkDir(o.Dir); err != nil {
		return nil, err
	}
	dir, err := storage.OpenDir(o.Dir)
	if err != nil {
		return nil, err
	}
	slots, err := openSlots(o.Dir, int(o.MaxBytes/slotSize))
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return &Storage{Bulk: remote, options: o, dir: dir, slots: slots}, nil
}

// storeFileName matches the numbered files of a database or a backup.
var storeFileName = regexp.MustCompile(`^\d{8,}.*\.[a-z]+$`)

func checkDir(path string) error {
	entries, _ := os.ReadDir(path) // opening it will make it, or fail
	for _, entry := range entries {
		if storeFileName.MatchString(entry.Name()) {
			return fmt.Errorf("directory %s holds a database or a backup (%s), and cannot be a cache; name another", path, entry.Name())
		}
	}
	return nil
}

// Close saves the index, so that the next Open finds the cache warm. It leaves the
// remote storage open.
func (s *Storage) Close() error { return errors.Join(s.slots.close(), s.dir.Close()) }

// Stats describes a cache since Open.
type Stats struct {
	Hits, Misses    int64 // reads
	Bytes, MaxBytes int64
}

// Stats may be called at any time.
func (s *Storage) Stats() Stats {
	return Stats{s.hits.Load(), s.misses.Load(), int64(s.slots.count()) * slotSize, s.options.MaxBytes}
}

func (s *Storage) keeps(name string) bool { return slices.Contains(s.options.Suffixes, path.Ext(name)) }

func (s *Storage) identify(name string, v storage.Versioned) uint64 {
	return xxh3.HashString(s.options.Origin + "\x00" + name + "\x00" + v.Version())
}

// Create implements storage.Storage.
func (s *Storage) Create(name string) (storage.Writer, error) {
	w, err := s.Bulk.Create(name)
	if v, ok := w.(storage.Versioned); ok && s.keeps(name) {
		return &writer{Writer: w, slots: s.slots, next: chunk{File: s.identify(name, v)}}, nil
	}
	return w, err
}

// Open implements storage.Storage.
func (s *Storage) Open(name string) (storage.File, error) {
	if !s.keeps(name) {
		data, err := s.ReadFile(name)
		if err != nil {
			return nil, err
		}
		return wholeFile{bytes.NewReader(data)}, nil
	}
	f, err := s.Bulk.Open(name)
	if v, ok := f.(storage.Versioned); ok {
		return &file{File: f, cache: s, id: s.identify(name, v)}, nil
	}
	return f, err
}

type wholeFile struct{ *bytes.Reader }

func (wholeFile) Close() error { return nil }

// writer caches each chunk as it passes. Those of a file that is never committed are
// never asked for, and so are soon evicted.
type writer struct {
	storage.Writer
	slots   *slots
	next    chunk
	pending []byte
}

func (w *writer) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	for p = p[:n]; len(p) > 0; {
		part := p[:min(len(p), chunkSize-len(w.pending))]
		if w.pending, p = append(w.pending, part...), p[len(part):]; len(w.pending) == chunkSize {
			w.keep()
		}
	}
	return n, err
}

func (w *writer) keep() {
	w.slots.put(w.next, w.pending)
	w.next.Number++
	w.pending = w.pending[:0]
}

func (w *writer) Commit() error {
	if len(w.pending) > 0 {
		w.keep()
	}
	return w.Writer.Commit()
}
