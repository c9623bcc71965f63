package colstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"io"
	"slices"

	"github.com/halitedb/halite/colstore/internal/blockfile"
)

// backupStreamMagic begins what Pin.Send writes, and holds its version.
const backupStreamMagic = "HALITEb1"

// Pin is a store at one moment. Its files stay on disk until Release, whatever
// compactions do meanwhile.
type Pin struct {
	layouts  []*layout // which hold the manifest's files
	manifest *manifest
}

// Pin flushes, and holds a state that has all that was committed before the call.
//
// That of a shared store has all runs' regions, and no trace of their owners. Each run
// flushes at a moment of its own, so tables whose rows others refer to must be named:
// they are taken later than all the rest.
func (s *Store) Pin(ctx context.Context, referredTo ...string) (*Pin, error) {
	first, err := s.pin(ctx)
	if err != nil || s.shared == nil || len(referredTo) == 0 {
		return first, err
	}
	later, err := s.pin(ctx)
	if err != nil {
		first.Release()
		return nil, err
	}
	old, m := first.manifest, later.manifest
	for _, t := range m.Tables {
		i := slices.IndexFunc(old.Tables, func(o manifestTable) bool { return o.Schema.Name == t.Schema.Name })
		if i >= 0 && slices.Contains(referredTo, t.Schema.Name) {
			old.Tables[i] = t
		}
	}
	m.Namespaces, m.Tables, m.Snapshots = old.Namespaces, old.Tables, old.Snapshots
	return &Pin{append(first.layouts, later.layouts...), m}, nil
}

func (s *Store) pin(ctx context.Context) (*Pin, error) {
	if err := s.flushEverywhere(ctx); err != nil {
		return nil, err
	}
	v, err := s.view()
	if err != nil {
		return nil, err
	}
	if v.layout.id == "" {
		v.layout.release()
		if err := s.edit(assignID, nil); err != nil {
			return nil, err
		}
		if v, err = s.view(); err != nil {
			return nil, err
		}
	}
	s.editMu.Lock()
	defer s.editMu.Unlock()
	m := s.describe(v.layout)
	m.Token, m.Runs = "", nil
	m.eachTable(func(_ string, t *manifestTable) { t.disown() })
	return &Pin{[]*layout{v.layout}, m}, nil
}

func assignID(next *layout) error {
	next.id = cmp.Or(next.id, rand.Text())
	return nil
}

// Release must be called once.
func (p *Pin) Release() {
	for _, l := range p.layouts {
		l.release()
	}
}

// Send writes the stream that [BackupTarget.Receive] reads, leaving out the files
// that the target holds. It verifies every block, so damage never reaches a backup.
func (p *Pin) Send(w io.Writer, held []string) error {
	encoded, err := p.manifest.encode()
	if err != nil {
		return err
	}
	isHeld, byNumber := map[string]bool{}, map[uint64]*storeFile{}
	for _, name := range held {
		isHeld[name] = true
	}
	for _, l := range p.layouts {
		for file := range l.files {
			byNumber[file.number] = file
		}
	}
	header := append(binary.LittleEndian.AppendUint64([]byte(backupStreamMagic), uint64(len(encoded))), encoded...)
	var missing []*storeFile
	for _, f := range p.manifest.backupFiles() {
		if isHeld[f.name()] {
			continue
		}
		missing = append(missing, byNumber[f.number])
		err := byNumber[f.number].withBlocks(func(blocks *blockfile.Reader) error {
			header = binary.LittleEndian.AppendUint64(header, uint64(blocks.Size()))
			return nil
		})
		if err != nil {
			return err
		}
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, file := range missing {
		sum := crc32.NewIEEE()
		if err := file.withBlocks(func(blocks *blockfile.Reader) error { return blocks.CopyTo(io.MultiWriter(w, sum)) }); err != nil {
			return err
		}
		if err := binary.Write(w, binary.LittleEndian, sum.Sum32()); err != nil {
			return err
		}
	}
	return nil
}

// withBlocks opens the file for the length of a call, unless it is open.
func (f *storeFile) withBlocks(use func(*blockfile.Reader) error) (err error) {
	if f.blocks == nil {
		if f, err = f.open(); err != nil {
			return err
		}
		defer closeFiles(f)
	}
	return use(f.blocks)
}
