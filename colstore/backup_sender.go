package colstore

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/binary"
	"hash/crc32"
	"io"

	"github.com/halitedb/halite/colstore/internal/blockfile"
)

// backupStreamMagic begins what Pin.Send writes, and holds its version.
const backupStreamMagic = "HALITEb1"

// Pin is a store at one moment. Its files stay on disk until Release, whatever
// compactions do meanwhile.
type Pin struct {
	layout   *layout
	manifest *manifest
}

// Pin flushes, and holds a state that has all that was committed before the call.
func (s *Store) Pin(ctx context.Context) (*Pin, error) {
	if err := s.Flush(ctx); err != nil {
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
	return &Pin{v.layout, s.describe(v.layout)}, nil
}

func assignID(next *layout) error {
	next.id = cmp.Or(next.id, rand.Text())
	return nil
}

// Release must be called once.
func (p *Pin) Release() { p.layout.release() }

// Send writes the stream that [BackupTarget.Receive] reads, leaving out the files
// that the target holds. It verifies every block, so damage never reaches a backup.
func (p *Pin) Send(w io.Writer, held []string) error {
	encoded, err := p.manifest.encode()
	if err != nil {
		return err
	}
	isHeld, byNumber := map[string]bool{}, map[uint64]*blockfile.Reader{}
	for _, name := range held {
		isHeld[name] = true
	}
	for file := range p.layout.files {
		byNumber[file.number] = file.blocks
	}
	header := append(binary.LittleEndian.AppendUint64([]byte(backupStreamMagic), uint64(len(encoded))), encoded...)
	var missing []*blockfile.Reader
	for _, f := range p.manifest.backupFiles() {
		if !isHeld[f.name()] {
			missing = append(missing, byNumber[f.number])
			header = binary.LittleEndian.AppendUint64(header, uint64(byNumber[f.number].Size()))
		}
	}
	if _, err := w.Write(header); err != nil {
		return err
	}
	for _, file := range missing {
		sum := crc32.NewIEEE()
		if err := file.CopyTo(io.MultiWriter(w, sum)); err != nil {
			return err
		}
		if err := binary.Write(w, binary.LittleEndian, sum.Sum32()); err != nil {
			return err
		}
	}
	return nil
}
