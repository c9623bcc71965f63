package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// ErrLocked means that another process has the directory open.
var ErrLocked = errors.New("in use by another process")

const (
	lockName      = "LOCK"
	partialSuffix = ".halite-partial"
)

// Dir is a Storage on a local directory, which it holds locked.
type Dir struct {
	path string
	lock *flock.Flock
}

// OpenDir makes the directory if need be, and locks it.
func OpenDir(path string) (*Dir, error) {
	if err := makeDurableDir(filepath.Clean(path)); err != nil {
		return nil, err
	}
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, lockName))}
	if err := d.takeLock(); err != nil {
		return nil, err
	}
	// A killed process may have left a name unsynced, on which the caller will now rely.
	if err := errors.Join(d.removePartialFiles(), syncDir(path)); err != nil {
		return nil, errors.Join(err, d.Close())
	}
	return d, nil
}

// InspectDir locks a directory for a caller that only reads. Unlike OpenDir it
// makes and removes nothing. A directory with no lock file, such as a fresh copy,
// is in nobody's use and is read unlocked.
func InspectDir(path string) (*Dir, error) {
	if _, err := os.Stat(path); err != nil {
		return nil, fmt.Errorf("data directory: %w", err)
	}
	d := &Dir{path: path, lock: flock.New(filepath.Join(path, lockName), flock.SetFlag(os.O_RDONLY))}
	if err := d.takeLock(); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	return d, nil
}

func (d *Dir) takeLock() error {
	locked, err := d.lock.TryLock()
	if err == nil && !locked {
		err = ErrLocked
	}
	if err != nil {
		return fmt.Errorf("data directory %s: %w", d.path, err)
	}
	return nil
}

// makeDurableDir syncs the parent of each directory that it has to make.
func makeDurableDir(path string) error {
	if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(path)
	if err := makeDurableDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o750); err != nil {
		return err
	}
	return syncDir(parent)
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d *Dir) removePartialFiles() error {
	entries, err := os.ReadDir(d.path)
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), partialSuffix) {
			err = errors.Join(err, d.Delete(entry.Name()))
		}
	}
	return err
}

// Close releases the lock.
func (d *Dir) Close() error { return d.lock.Close() }

func (d *Dir) create(name string) (*os.File, error) {
	return os.OpenFile(filepath.Join(d.path, name), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
}

// Create implements Storage.
func (d *Dir) Create(name string) (Writer, error) {
	f, err := d.create(name + partialSuffix)
	if err != nil {
		return nil, err
	}
	return &dirWriter{File: f, dir: d.path, target: filepath.Join(d.path, name)}, nil
}

// CreateLog implements Storage.
func (d *Dir) CreateLog(name string) (Log, error) {
	f, err := d.create(name)
	if err != nil {
		return nil, err
	}
	if err := syncDir(d.path); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return &dirLog{file: f}, nil
}

// Open implements Storage.
func (d *Dir) Open(name string) (File, error) {
	f, err := os.Open(filepath.Join(d.path, name))
	if err != nil {
		return nil, err
	}
	info, err := f.Stat()
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return dirFile{f, info.Size()}, nil
}

// List implements Storage.
func (d *Dir) List() ([]string, error) {
	entries, err := os.ReadDir(d.path)
	var names []string
	for _, entry := range entries {
		if name := entry.Name(); !entry.IsDir() && name != lockName && !strings.HasSuffix(name, partialSuffix) {
			names = append(names, name)
		}
	}
	return names, err
}

// Delete implements Storage.
func (d *Dir) Delete(name string) error { return os.Remove(filepath.Join(d.path, name)) }

type dirFile struct {
	*os.File
	size int64
}

func (f dirFile) Size() int64 { return f.size }

type dirWriter struct {
	*os.File
	dir, target string
	renamed     bool
}

func (w *dirWriter) Commit() error {
	if err := errors.Join(w.Sync(), w.Close()); err != nil {
		return err
	}
	// The directory's lock and the exclusive partial file close the race.
	if _, err := os.Lstat(w.target); err == nil {
		return &fs.PathError{Op: "commit", Path: w.target, Err: fs.ErrExist}
	}
	if err := os.Rename(w.Name(), w.target); err != nil {
		return err
	}
	w.renamed = true
	return syncDir(w.dir)
}

func (w *dirWriter) Abort() {
	if !w.renamed {
		_ = w.Close()
		_ = os.Remove(w.Name()) // OpenDir removes what is left
	}
}
