package colstore

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/storage"
)

// BackupTarget is a place that holds a store's backup, or is to hold one. It
// serves for one Receive, and nothing else may write there meanwhile.
type BackupTarget struct {
	storage  storage.Storage
	numbers  []uint64  // of its manifests
	previous *manifest // nil until a backup has finished
	held     map[string]int64
	damaged  []string
}

// BackupReport says what a backup did.
type BackupReport struct{ Copied, Kept, Removed FileTotal }

// OpenBackupTarget changes nothing. It refuses a store's own directory, and one
// that has other files and no backup.
func OpenBackupTarget(to storage.Storage) (*BackupTarget, error) {
	names, err := to.List()
	if err != nil {
		return nil, err
	}
	found := numberFiles(names)
	if len(found[manifestSuffix])+len(found[restoringSuffix]) > 0 {
		return nil, errors.New("it is a database's data directory")
	}
	t := &BackupTarget{storage: to, numbers: found[backupSuffix], held: map[string]int64{}}
	if t.previous, err = readBackupManifest(to, found); err != nil {
		return nil, err
	}
	for _, name := range names {
		if backupFilePattern.MatchString(name) {
			err = t.examine(name)
		} else if t.previous == nil && !isHidden(name) {
			err = fmt.Errorf("it holds %q and no backup; use a new or empty directory", name)
		}
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

// examine reads all of a file: a backup that reports success must be one that restores.
func (t *BackupTarget) examine(name string) error {
	r, err := openBackupFile(t.storage, name)
	if err == nil {
		err = errors.Join(r.Verify(), r.Close())
	}
	if storage.IsDamage(err) {
		t.damaged = append(t.damaged, name)
		return nil
	}
	if err == nil {
		t.held[name] = r.Size()
	}
	return err
}

// Held names the files that need not be sent, among them those that an
// interrupted run received.
func (t *BackupTarget) Held() []string { return slices.Sorted(maps.Keys(t.held)) }

// Receive stores what [Pin.Send] wrote for Held. The previous backup stays whole
// until the new one is, and only then loses the files that it alone needed.
func (t *BackupTarget) Receive(r io.Reader, progress Progress) (report BackupReport, err error) {
	m, encoded, err := receiveManifest(r)
	if err != nil {
		return report, err
	}
	if err := t.admit(m); err != nil {
		return report, err
	}
	var missing []backupFile
	unused := maps.Clone(t.held)
	for _, f := range m.backupFiles() {
		if size, ok := t.held[f.name()]; ok {
			report.Kept.add(size)
			delete(unused, f.name())
		} else {
			missing = append(missing, f)
		}
	}
	for _, name := range t.damaged {
		if err := t.storage.Delete(name); err != nil {
			return report, err
		}
	}
	if report.Copied, err = t.receiveFiles(r, missing, progress); err != nil {
		return report, err
	}
	next := slices.Max(append([]uint64{0}, t.numbers...)) + 1
	if err := storage.WriteFile(t.storage, fileName(next, backupSuffix), encoded); err != nil {
		return report, err
	}
	if report.Removed, err = t.prune(unused); err != nil {
		return report, fmt.Errorf("the backup is whole, but old files remain: %w", err)
	}
	return report, nil
}

func receiveManifest(r io.Reader) (*manifest, []byte, error) {
	var header struct {
		Magic [len(backupStreamMagic)]byte
		Size  int64
	}
	if err := binary.Read(r, binary.LittleEndian, &header); err != nil {
		return nil, nil, fmt.Errorf("receive the manifest: %w", err)
	}
	if string(header.Magic[:]) != backupStreamMagic {
		return nil, nil, errors.New("the answer is not a backup in a format that this build knows")
	}
	var encoded bytes.Buffer
	if _, err := io.CopyN(&encoded, r, header.Size); err != nil {
		return nil, nil, fmt.Errorf("receive the manifest: %w", err)
	}
	m, err := decodeManifest("manifest", encoded.Bytes())
	return m, encoded.Bytes(), err
}

// admit refuses a state that must not replace the previous backup.
func (t *BackupTarget) admit(m *manifest) error {
	switch {
	case t.previous == nil:
		return nil
	case t.previous.ID != m.ID:
		return errors.New("it holds the backup of a different database (a restored or repaired one counts as new); use another directory")
	case t.previous.FlushedSeq > m.FlushedSeq:
		return errors.New("it holds later writes than the database, which must be an older copy; use another directory")
	}
	return nil
}

func (t *BackupTarget) receiveFiles(r io.Reader, files []backupFile, progress Progress) (total FileTotal, err error) {
	sizes := make([]int64, len(files))
	if err := binary.Read(r, binary.LittleEndian, sizes); err != nil {
		return total, fmt.Errorf("receive the sizes of files: %w", err)
	}
	for _, size := range sizes {
		total.add(size)
	}
	shown := progress.begin(total.Bytes)
	for i, f := range files {
		err := writeWhole(t.storage, f.name(), func(w io.Writer) error { return receiveFile(io.MultiWriter(w, shown), r, sizes[i]) })
		if err != nil {
			return FileTotal{}, fmt.Errorf("receive %s: %w", f.nameInStore(), err)
		}
	}
	return total, nil
}

func receiveFile(w io.Writer, r io.Reader, size int64) error {
	sum := crc32.NewIEEE()
	if _, err := io.CopyN(io.MultiWriter(w, sum), r, size); err != nil {
		return err
	}
	var sent uint32
	if err := binary.Read(r, binary.LittleEndian, &sent); err != nil {
		return err
	}
	if size <= 0 || sent != sum.Sum32() {
		return wire.ErrChecksum
	}
	return nil
}

func (t *BackupTarget) prune(unused map[string]int64) (removed FileTotal, err error) {
	for _, number := range t.numbers {
		if err := t.storage.Delete(fileName(number, backupSuffix)); err != nil {
			return removed, err
		}
	}
	for name, size := range unused {
		if err := t.storage.Delete(name); err != nil {
			return removed, err
		}
		removed.add(size)
	}
	return removed, nil
}
