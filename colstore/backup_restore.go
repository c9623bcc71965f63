package colstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/storage"
)

// RestoreBackup makes a store in to, which must be empty or hold an unfinished
// restore. It verifies every byte. The result is a new store, whose backups
// cannot replace those of the original.
func RestoreBackup(ctx context.Context, from, to storage.Storage, progress Progress) (total FileTotal, err error) {
	found, err := listFiles(from)
	if err != nil {
		return total, err
	}
	m, err := readBackupManifest(from, found)
	if err != nil {
		return total, err
	}
	if m == nil {
		return total, errors.New("there is no finished backup")
	}
	files := m.backupFiles()
	for _, f := range files {
		if err := withBackupFile(from, f, func(r *blockfile.Reader) error { total.add(r.Size()); return nil }); err != nil {
			return total, err
		}
	}
	marker := fileName(1, restoringSuffix)
	if err := claimForRestore(to, marker); err != nil {
		return total, err
	}
	shown := cancellableWriter{ctx, progress.begin(total.Bytes)}
	for _, f := range files {
		err := withBackupFile(from, f, func(r *blockfile.Reader) error {
			return writeWhole(to, f.nameInStore(), func(w io.Writer) error { return r.CopyTo(io.MultiWriter(w, shown)) })
		})
		if err != nil {
			return total, err
		}
	}
	m.ID = ""
	encoded, err := m.encode()
	if err != nil {
		return total, err
	}
	if err := storage.WriteFile(to, fileName(1, manifestSuffix), encoded); err != nil {
		return total, err
	}
	_ = to.Delete(marker) // beside a manifest it means nothing
	return total, nil
}

func withBackupFile(from storage.Storage, f backupFile, use func(*blockfile.Reader) error) error {
	r, err := openBackupFile(from, f.name())
	if err != nil {
		return err
	}
	return errors.Join(use(r), r.Close())
}

// claimForRestore leaves the marker and no store file. Without the marker, store
// files may be all that is left of a store that lost its manifest.
func claimForRestore(to storage.Storage, marker string) error {
	names, err := to.List()
	if err != nil {
		return err
	}
	found := numberFiles(names)
	if len(found[manifestSuffix])+len(found[logSuffix]) > 0 {
		return errors.New("the data directory already holds a database; use a new or empty one")
	}
	if !slices.Contains(names, marker) {
		if others := slices.DeleteFunc(names, isHidden); len(others) > 0 {
			return fmt.Errorf("the data directory holds %q; use a new or empty one", others[0])
		}
		return storage.WriteFile(to, marker, nil)
	}
	return storage.DeleteAll(to, slices.Collect(maps.Values(found.storeFiles())))
}

type cancellableWriter struct {
	ctx context.Context
	out io.Writer
}

func (w cancellableWriter) Write(p []byte) (int, error) {
	if w.ctx.Err() != nil {
		return 0, context.Cause(w.ctx)
	}
	return w.out.Write(p)
}
