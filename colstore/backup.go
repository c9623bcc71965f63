package colstore

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/storage"
)

// A backup is a manifest under another suffix, and the files that it names. See
// docs/backup.md.
const (
	backupSuffix = ".backup"
	// restoringSuffix marks a directory whose files are those of an unfinished restore.
	restoringSuffix = ".restoring"
)

// Progress is told how many bytes a copy has, and returns a writer that will be
// shown them as they pass. It may be nil.
type Progress func(total int64) io.Writer

func (p Progress) begin(total int64) io.Writer {
	if p == nil {
		return io.Discard
	}
	return p(total)
}

// FileTotal counts store files.
type FileTotal struct{ Files, Bytes int64 }

func (t *FileTotal) add(size int64) {
	t.Files++
	t.Bytes += size
}

// backupFile identifies the contents of a store file.
type backupFile struct {
	number uint64
	packed bool
	sum    uint32
}

var backupFilePattern = regexp.MustCompile(`^\d{8,}-[0-9a-f]{8}\.(cells|tracks)$`)

func (f backupFile) nameInStore() string { return storeFileName(f.number, f.packed) }

// name includes the sum, so that a new file never has to replace one that the
// previous backup needs.
func (f backupFile) name() string {
	return fmt.Sprintf("%08d-%08x%s", f.number, f.sum, path.Ext(f.nameInStore()))
}

// backupFiles lists the files of all tables and snapshots, in the order of their numbers.
func (m *manifest) backupFiles() []backupFile {
	files := map[uint64]backupFile{}
	m.eachTable(func(_ string, t *manifestTable) {
		for _, p := range t.Pieces {
			files[p.File] = backupFile{p.File, p.Packed, p.Sum}
		}
	})
	return slices.SortedFunc(maps.Values(files), func(a, b backupFile) int { return cmp.Compare(a.number, b.number) })
}

// openBackupFile checks a file's footer and index, and that it is the one that its name says.
func openBackupFile(from storage.Storage, name string) (*blockfile.Reader, error) {
	r, err := blockfile.Open(from, name, nil)
	if err == nil && !strings.Contains(name, fmt.Sprintf("-%08x.", r.Sum())) {
		return nil, errors.Join(r.Corrupt(nil, errors.New("it is not the file that its name says")), r.Close())
	}
	return r, err
}

// readBackupManifest returns the newest manifest of a backup, or nil if there is none.
func readBackupManifest(from storage.Storage, found fileNumbers) (*manifest, error) {
	if len(found[backupSuffix]) == 0 {
		return nil, nil
	}
	return readManifestFile(from, fileName(found.last(backupSuffix), backupSuffix))
}

// writeWhole commits a file only if fill succeeds.
func writeWhole(to storage.Storage, name string, fill func(io.Writer) error) error {
	w, err := to.Create(name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if err := fill(w); err != nil {
		return err
	}
	return w.Commit()
}

// isHidden is true of the files that desktops and orchestrators leave in any directory.
func isHidden(name string) bool { return strings.HasPrefix(name, ".") }
