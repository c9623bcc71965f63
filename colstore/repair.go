package colstore

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/halitedb/halite/colstore/storage"
)

// ErrUnrepairable means that Repair changed nothing, and only a backup will do.
var ErrUnrepairable = errors.New("restore the store from a backup")

// RepairOptions configure Repair.
type RepairOptions struct {
	Storage storage.Storage
	// Aside takes a copy of each file that the store loses.
	Aside storage.Storage
	// Essential names the tables that other data makes no sense without.
	Essential []string
}

// Repairable returns ErrUnrepairable if the manifest is damaged, or a file of an
// essential table or of its snapshots.
func (r *Report) Repairable(essential []string) error {
	for _, d := range r.Damage {
		if d.Kind == ManifestFile {
			return fmt.Errorf("only the manifest says what the other files hold: %w", ErrUnrepairable)
		}
		for _, h := range d.Holdings {
			if slices.Contains(essential, h.Table) {
				return fmt.Errorf("without %s, of table %s, other data would give wrong answers: %w", d.File, h.Table, ErrUnrepairable)
			}
		}
	}
	return nil
}

// Repair makes a damaged store, which must not be open, sound again, and reports
// the damage that it removed. A store file goes as a whole. The logs are kept up
// to their first damage, so what remains of them is the writes up to one moment.
//
// Nothing goes before its copy is durable. After a failure or crash, call it again.
func Repair(ctx context.Context, o RepairOptions) (*Report, error) {
	v, err := verify(ctx, o.Storage)
	if err != nil {
		return nil, err
	}
	if err := v.Repairable(o.Essential); err != nil || len(v.Damage) == 0 {
		return &v.Report, err
	}
	if err := v.manifest.checkUnshared(); err != nil {
		return nil, fmt.Errorf("%w, or %w", err, ErrUnrepairable)
	}
	for _, name := range v.lostFiles() {
		if err := copyAside(storage.Unwrap(o.Storage), o.Aside, name); err != nil {
			return nil, fmt.Errorf("set %s aside: %w", name, err)
		}
	}
	remains, err := v.cutLogs(o.Storage)
	if err != nil {
		return nil, err
	}
	if err := v.dropStoreFiles(o.Storage); err != nil {
		return nil, err
	}
	// Opening flushes what is left of the logs, and deletes what is no longer named.
	store, err := Open(Options{Storage: remains})
	if err != nil {
		return nil, err
	}
	return &v.Report, store.Close()
}

func (r *Report) lostFiles() (names []string) {
	for _, d := range r.Damage {
		if !d.Missing {
			names = append(names, d.File)
		}
		names = append(names, d.LaterLogs...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// copyAside adds a number to a name that an earlier repair has taken.
func copyAside(from, to storage.Storage, name string) error {
	taken, err := to.List()
	if err != nil {
		return err
	}
	target := name
	for n := 2; slices.Contains(taken, target); n++ {
		target = fmt.Sprintf("%s.%d", name, n)
	}
	file, err := from.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeWhole(to, target, func(w io.Writer) error {
		_, err := io.Copy(w, io.NewSectionReader(file, 0, file.Size()))
		return err
	})
}

// cutLogs deletes the logs after the first damaged one, and returns a view of s
// in which that one ends at its damage. If a crash brings a deleted log back, it
// does not follow on from the one before, and so is found as damage.
func (v *verifier) cutLogs(s storage.Storage) (storage.Storage, error) {
	i := slices.IndexFunc(v.Damage, func(d Damage) bool { return d.Kind == LogFile })
	if i < 0 {
		return s, nil
	}
	d := v.Damage[i]
	for _, name := range slices.Backward(d.LaterLogs) {
		if err := s.Delete(name); err != nil {
			return nil, err
		}
	}
	return cutStorage{s, d.File, d.Offset}, nil
}

// dropStoreFiles commits a manifest that names no damaged file. Having lost data, the
// store counts as a new one, or its next backup would remove the only sound copy.
func (v *verifier) dropStoreFiles(s storage.Storage) error {
	lost := map[uint64]bool{}
	for _, d := range v.Damage {
		if d.Kind == StoreFile {
			lost[d.number] = true
		}
	}
	v.manifest.eachTable(func(_ string, t *manifestTable) {
		t.Pieces = slices.DeleteFunc(t.Pieces, func(p manifestPiece) bool { return lost[p.File] })
	})
	v.manifest.ID = ""
	data, err := v.manifest.encode()
	if err != nil {
		return err
	}
	return storage.WriteFile(s, fileName(v.found.last(manifestSuffix)+1, manifestSuffix), data)
}

// cutStorage shows only the first bytes of one file.
type cutStorage struct {
	storage.Storage
	name string
	size int64
}

func (s cutStorage) Open(name string) (storage.File, error) {
	file, err := s.Storage.Open(name)
	if err != nil || name != s.name {
		return file, err
	}
	return struct {
		*io.SectionReader
		io.Closer
	}{io.NewSectionReader(file, 0, s.size), file}, nil
}
