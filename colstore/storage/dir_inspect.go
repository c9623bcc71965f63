package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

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
