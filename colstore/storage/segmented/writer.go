package segmented

import (
	"errors"
	"io/fs"
	"math/rand/v2"

	"github.com/halitedb/halite/colstore/storage"
)

// maxIdleBuffer is the most that a log keeps between syncs.
const maxIdleBuffer = 4 << 20

// CreateLog implements storage.Storage. The name must end in ".log".
func (s *Storage) CreateLog(name string) (storage.Log, error) {
	if err := checkLogName(name); err != nil {
		return nil, err
	}
	w := &writer{storage: s, log: name, header: header{kind: kindData, writer: rand.Uint64()}, buffer: newSegment(nil)}
	if err := w.putSegment(); err != nil {
		return nil, err
	}
	switch _, err := storage.ReadFile(s.inner, name+markerSuffix); {
	case err == nil:
		return nil, &fs.PathError{Op: "create", Path: name, Err: ErrSealed}
	case !errors.Is(err, fs.ErrNotExist):
		return nil, err
	}
	return w, nil
}

type writer struct {
	storage *Storage
	log     string
	// The segment that is being gathered.
	number uint64
	header header
	buffer []byte

	err error
}

func (w *writer) Write(p []byte) (int, error) {
	if w.err != nil {
		return 0, w.err
	}
	w.buffer = append(w.buffer, p...)
	return len(p), nil
}

func (w *writer) Sync() error {
	if w.err == nil && len(w.buffer) > headerSize {
		w.err = w.putSegment()
	}
	return w.err
}

func (w *writer) putSegment() error {
	name := segmentName(w.log, w.number)
	err := w.storage.put(name, finishSegment(w.buffer, name, w.header))
	if errors.Is(err, fs.ErrExist) {
		if found, readErr := w.storage.readSegment(name); readErr == nil && found.kind == kindSeal {
			return &fs.PathError{Op: "sync", Path: w.log, Err: ErrSealed}
		}
	}
	if err != nil {
		return err
	}
	w.number++
	w.header.offset += int64(len(w.buffer) - headerSize)
	if cap(w.buffer) > maxIdleBuffer {
		w.buffer = nil
	}
	w.buffer = newSegment(w.buffer)
	return nil
}

// Close drops what was not synced.
func (w *writer) Close() error {
	w.err = fs.ErrClosed
	return nil
}
