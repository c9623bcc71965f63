// Package segmented wraps any storage.Storage so that a log is a numbered series of
// write-once files, and can be sealed against its writer. See docs/formats/bucket.md.
//
// Invariants:
//   - Segment 0 is empty, and each Sync adds the next. A writer puts a segment only
//     once the one before it is stored, and stays failed after a failure.
//   - A seal takes the number that the writer needs next, and is never deleted.
//   - A log's marker is stored before its seal, and CreateLog looks for the marker
//     after it has stored segment 0. So a log cannot start again beneath its seal.
//   - A segment is whole or absent, so a bad or missing one is damage, never a torn end.
//
// A log's name should not be used again after Delete: over a network, a request that
// timed out may still take effect.
package segmented

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/storage"
)

// ErrSealed is why a sealed log cannot be made or synced.
var ErrSealed = errors.New("the log has been sealed")

// Storage keeps logs as segments, and passes other files through.
type Storage struct{ inner storage.Storage }

// Wrap does no I/O, and never calls the CreateLog of inner.
func Wrap(inner storage.Storage) *Storage { return &Storage{inner} }

// Create implements storage.Storage.
func (s *Storage) Create(name string) (storage.Writer, error) { return s.inner.Create(name) }

// Open implements storage.Storage. A log is read as far as it went at the time.
func (s *Storage) Open(name string) (storage.File, error) {
	if !strings.HasSuffix(name, logSuffix) {
		return s.inner.Open(name)
	}
	parts, err := s.findParts(name)
	if err != nil {
		return nil, err
	}
	if !parts.hasSegments() {
		return s.inner.Open(name)
	}
	return s.openLog(name, parts.numbers[len(parts.numbers)-1])
}

// List implements storage.Storage. It shows each log once, and no seals.
func (s *Storage) List() ([]string, error) {
	stored, err := s.inner.List()
	if err != nil {
		return nil, err
	}
	names, logs := groupParts(stored)
	for name, parts := range logs {
		if parts.hasSegments() {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

// Delete implements storage.Storage. A log that it fails to delete is still listed,
// and may have gaps.
func (s *Storage) Delete(name string) error {
	if !strings.HasSuffix(name, logSuffix) {
		return s.inner.Delete(name)
	}
	parts, err := s.findParts(name)
	if err != nil {
		return err
	}
	if !parts.hasSegments() {
		return s.inner.Delete(name)
	}
	if parts.marked {
		seal, err := s.placeSeal(name, parts)
		if err != nil {
			return err
		}
		parts.numbers = slices.DeleteFunc(parts.numbers, func(n uint64) bool { return n >= seal })
	}
	var names []string
	for _, number := range slices.Backward(parts.numbers) {
		names = append(names, segmentName(name, number))
	}
	return storage.DeleteAll(s.inner, names)
}

// Seal ends a log, which need not exist. From then on it holds every Sync that has
// succeeded or ever will, and cannot be made again. Seal may be repeated, by anyone.
// It reports whether the log had been made; if so, Open finds it until it is deleted.
func (s *Storage) Seal(log string) (written bool, err error) {
	if err := checkLogName(log); err != nil {
		return false, err
	}
	if err := s.put(log+markerSuffix, nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return false, fmt.Errorf("seal %s: %w", log, err)
	}
	parts, err := s.findParts(log)
	if err != nil {
		return false, fmt.Errorf("seal %s: %w", log, err)
	}
	number, err := s.placeSeal(log, parts)
	if err != nil {
		return false, fmt.Errorf("seal %s: %w", log, err)
	}
	return number > 0 || parts.whole, nil
}

// placeSeal returns the number of the log's seal, which it puts if need be. It
// follows a writer that is still at work by reading, which is the faster.
func (s *Storage) placeSeal(log string, parts logParts) (number uint64, err error) {
	if len(parts.numbers) > 0 {
		number = parts.numbers[len(parts.numbers)-1]
	}
	for {
		name := segmentName(log, number)
		found, err := s.readSegment(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			if err := s.put(name, finishSegment(newSegment(nil), name, header{kind: kindSeal})); !errors.Is(err, fs.ErrExist) {
				return number, err
			}
		case err != nil || found.kind == kindSeal:
			return number, err
		default:
			number++
		}
	}
}

// put stores a file. After a failure it reads back, since only the reply may have
// been lost: the same bytes are success, and others are fs.ErrExist. A storage that
// is unavailable has tried that already.
func (s *Storage) put(name string, data []byte) error {
	err := storage.WriteFile(s.inner, name, data)
	if err == nil || errors.Is(err, fs.ErrExist) || errors.Is(err, storage.ErrUnavailable) {
		return err
	}
	switch stored, readErr := storage.ReadFile(s.inner, name); {
	case readErr != nil:
		return err
	case !slices.Equal(stored, data):
		return &fs.PathError{Op: "commit", Path: name, Err: fs.ErrExist}
	}
	return nil
}

func (s *Storage) readSegment(name string) (segment, error) {
	data, err := storage.ReadFile(s.inner, name)
	if err != nil {
		return segment{}, err
	}
	return decodeSegment(name, data)
}
