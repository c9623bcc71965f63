// Package storage is the one interface through which a store does its I/O. It
// is shaped like an object store: files are written once, read by range, listed
// and deleted. Logs are the only files that grow.
//
// Invariants:
//   - A file is invisible until its Commit, and durable and whole after it.
//   - Commit never replaces a file, so a numbered name is an atomic commit point.
//   - What a log took before a successful Sync survives a crash. What it took
//     later may be lost, cut short, garbled or have holes, and zeros may follow it.
package storage

import (
	"errors"
	"fmt"
	"io"
)

// ErrUnavailable means that a remote storage did not answer for as long as it was
// tried. A write that fails so may or may not have been done.
var ErrUnavailable = errors.New("the storage is unavailable")

// Storage is a flat namespace of files. It is safe for concurrent use.
type Storage interface {
	// Create starts a file.
	Create(name string) (Writer, error)
	// CreateLog makes an empty log whose name is durable. Open reads it.
	CreateLog(name string) (Log, error)
	// Open fails with fs.ErrNotExist if there is no such file.
	Open(name string) (File, error)
	// List returns the names of all files, sorted.
	List() ([]string, error)
	// Delete removes a file, though not durably: it may be back after a crash.
	// If there is none, it may fail with fs.ErrNotExist.
	Delete(name string) error
}

// Writer writes one file.
type Writer interface {
	io.Writer
	// Commit publishes the file, or fails with fs.ErrExist if the name is taken.
	// After any other failure the file may or may not exist.
	Commit() error
	// Abort discards the file. After Commit it does nothing.
	Abort()
}

// Log is a file that is appended to and synced.
type Log interface {
	io.WriteCloser
	Sync() error
}

// File reads a stored file. It is safe for concurrent use.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Versioned is a Writer or File that can tell itself from any other file that has
// had, or will have, its name.
type Versioned interface{ Version() string }

// Cached is a File whose reads may come from a copy of what was once downloaded.
type Cached interface {
	// Forget has the next read of a range download it again.
	Forget(offset, length int64)
}

// Refresh reports whether a read that failed with err is worth repeating: it found
// damage, which may lie only in a copy of the range, and that copy is now gone.
func Refresh(file File, offset, length int64, err error) bool {
	if !IsDamage(err) {
		return false
	}
	cached, ok := file.(Cached)
	if ok {
		cached.Forget(offset, length)
	}
	return ok
}

// CorruptionError reports stored bytes that are not what was written.
type CorruptionError struct {
	File   string
	Offset int64
	Cause  error
}

func (e *CorruptionError) Error() string {
	return fmt.Sprintf("file %s is damaged at offset %d: %v", e.File, e.Offset, e.Cause)
}

func (e *CorruptionError) Unwrap() error { return e.Cause }

// IsDamage reports whether err is, or wraps, a CorruptionError.
func IsDamage(err error) bool {
	_, ok := errors.AsType[*CorruptionError](err)
	return ok
}

// VersionError reports a file in a format that this build does not know.
type VersionError struct {
	File           string
	Version, Known uint32
}

func (e *VersionError) Error() string {
	return fmt.Sprintf("file %s has format version %d, but this build reads version %d: use a newer Halite",
		e.File, e.Version, e.Known)
}

// Unwrap returns the storage beneath any wrappers, such as encryption, that have
// an Unwrap method. There a damaged file can still be read, as it is stored.
func Unwrap(s Storage) Storage {
	if wrapper, ok := s.(interface{ Unwrap() Storage }); ok {
		return Unwrap(wrapper.Unwrap())
	}
	return s
}

// WriteFile stores data under name.
func WriteFile(s Storage, name string, data []byte) error {
	w, err := s.Create(name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Commit()
}

// ReadFile returns a whole file.
func ReadFile(s Storage, name string) ([]byte, error) {
	if bulk, ok := s.(Bulk); ok {
		return bulk.ReadFile(name)
	}
	f, err := s.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data := make([]byte, f.Size())
	_, err = io.ReadFull(io.NewSectionReader(f, 0, f.Size()), data)
	return data, err
}
