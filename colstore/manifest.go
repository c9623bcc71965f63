package colstore

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore/internal/cellfile"
	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/storage"
)

// A manifest is a whole layout, as compressed JSON between a header and a
// checksum. The one with the highest number counts. See docs/formats/manifest.md.
const (
	manifestMagic   = "HALITEmf"
	manifestVersion = 1
)

var errOtherFile = errors.New("it is not the file that the manifest names")

type manifest struct {
	ID           string             `json:"id,omitempty"`
	FlushedLog   uint64             `json:"flushedLog"`
	FlushedSeq   uint64             `json:"flushedSeq"`
	Clock        int64              `json:"clock"`
	NextFile     uint64             `json:"nextFile"`
	LastFamilyID uint32             `json:"lastFamilyID"`
	Namespaces   []string           `json:"namespaces,omitempty"`
	Tables       []manifestTable    `json:"tables"`
	Snapshots    []manifestSnapshot `json:"snapshots,omitempty"`

	Token   string     `json:"token,omitempty"`
	Runs    []runState `json:"runs,omitempty"`
	LastRun uint64     `json:"lastRun,omitempty"`
}

type manifestSnapshot struct {
	Name  string `json:"name"`
	Taken int64  `json:"taken"`
	manifestTable
}

type manifestTable struct {
	Schema    TableSchema      `json:"schema"`
	FamilyIDs []uint32         `json:"familyIDs"`
	Regions   []manifestRegion `json:"regions"`
	Pieces    []manifestPiece  `json:"pieces"`
	Disabled  bool             `json:"disabled,omitempty"`
}

type manifestRegion struct {
	Start  []byte `json:"start,omitempty"`
	Pinned bool   `json:"pinned,omitempty"`
	tenure
}

type manifestPiece struct {
	File   uint64 `json:"file"`
	Sum    uint32 `json:"sum"`
	Family uint32 `json:"family"`
	Packed bool   `json:"packed,omitempty"`
	Start  []byte `json:"start,omitempty"`
	End    []byte `json:"end,omitempty"`
	Seq    uint64 `json:"seq"`
	pieceFacts
}

// manifestWriter is guarded by editMu.
type manifestWriter struct {
	number       uint64
	lastFamilyID uint32
	// superseded lists the files to delete once another manifest is durable. A
	// failed commit may still have landed, so what it named must stay till then.
	superseded []string
	closed     bool
}

func (w *manifestWriter) newFamilyID(int) uint32 {
	w.lastFamilyID++
	return w.lastFamilyID
}

func (s *Store) writeManifest(l *layout) error {
	w := &s.manifests
	if w.closed {
		return ErrClosed
	}
	data, err := s.describe(l).encode()
	if err != nil {
		return err
	}
	name := fileName(w.number+1, manifestSuffix)
	if err = storage.WriteFile(s.options.Storage, name, data); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("another store has begun to use this storage: %w", err)
	}
	if w.number++; err == nil {
		for _, old := range w.superseded {
			s.deleteFile(old)
		}
		w.superseded = nil
	}
	w.superseded = append(w.superseded, name)
	return err
}

// describe needs editMu.
func (s *Store) describe(l *layout) *manifest {
	m := &manifest{
		ID: l.id, FlushedLog: l.flushedLog, FlushedSeq: l.flushedSeq, Clock: s.clock.Load(),
		NextFile: s.nextFile.Load(), LastFamilyID: s.manifests.lastFamilyID, Namespaces: l.namespaces,
		LastRun: l.lastRun,
	}
	if s.shared != nil {
		m.Token, m.Runs, m.NextFile = l.token, l.runs, l.nextFile
	}
	for _, table := range l.sortedTables() {
		m.Tables = append(m.Tables, describeTable(l.tables[table]))
	}
	for _, name := range slices.Sorted(maps.Keys(l.snapshots)) {
		m.Snapshots = append(m.Snapshots, manifestSnapshot{name, l.snapshots[name].taken, describeTable(l.snapshots[name].tableLayout)})
		m.Snapshots[len(m.Snapshots)-1].disown()
	}
	return m
}

func (t *manifestTable) disown() {
	for i := range t.Regions {
		t.Regions[i].tenure = tenure{}
	}
}

func describeTable(t *tableLayout) manifestTable {
	described := manifestTable{Schema: t.schema, Disabled: t.disabled}
	for _, f := range t.families {
		described.FamilyIDs = append(described.FamilyIDs, f.id)
	}
	for _, r := range t.regions {
		described.Regions = append(described.Regions, manifestRegion{r.start, r.pinned, r.tenure})
	}
	for _, p := range t.pieces {
		described.Pieces = append(described.Pieces,
			manifestPiece{p.file.number, p.file.sum, p.family.id, p.packed, p.keys.Start, p.keys.End, p.seq, p.pieceFacts})
	}
	return described
}

func (m *manifest) encode() ([]byte, error) {
	text, err := json.Marshal(m)
	data := binary.LittleEndian.AppendUint32([]byte(manifestMagic), manifestVersion)
	data = append(data, cellfile.Zstd.Compress(nil, text)...)
	return binary.LittleEndian.AppendUint32(data, wire.Checksum(0, data)), err
}

func (s *Store) readManifest(number uint64) (*manifest, error) {
	return readManifestFile(s.options.Storage, fileName(number, manifestSuffix))
}

func readManifestFile(from storage.Storage, name string) (*manifest, error) {
	data, err := storage.ReadFile(from, name)
	if err != nil {
		return nil, err
	}
	return decodeManifest(name, data)
}

func decodeManifest(name string, data []byte) (*manifest, error) {
	const headerSize = len(manifestMagic) + 4
	end := len(data) - 4
	if end < headerSize || !bytes.HasPrefix(data, []byte(manifestMagic)) ||
		binary.LittleEndian.Uint32(data[end:]) != wire.Checksum(0, data[:end]) {
		return nil, &storage.CorruptionError{File: name, Cause: wire.ErrChecksum}
	}
	if v := binary.LittleEndian.Uint32(data[len(manifestMagic):]); v != manifestVersion {
		return nil, &storage.VersionError{File: name, Version: v, Known: manifestVersion}
	}
	m := new(manifest)
	text, err := cellfile.Decompress(data[headerSize:end])
	if err == nil {
		err = json.Unmarshal(text, m)
	}
	if err == nil {
		err = m.validate()
	}
	if err != nil {
		return nil, &storage.CorruptionError{File: name, Cause: err}
	}
	return m, nil
}

func (m *manifest) validate() (err error) {
	owners := map[uint64]bool{0: true}
	for _, r := range m.Runs {
		if owners[r.ID] || r.ID > m.LastRun || runOf(r.FlushedLog) != r.ID {
			return fmt.Errorf("run %d is not one that the store can have had", r.ID)
		}
		owners[r.ID] = true
	}
	m.eachTable(func(_ string, t *manifestTable) { err = cmp.Or(err, t.validate(owners)) })
	return err
}

func (t *manifestTable) validate(owners map[uint64]bool) error {
	if len(t.FamilyIDs) != len(t.Schema.Families) || len(t.Regions) == 0 || len(t.Regions[0].Start) > 0 {
		return errors.New("a table's families or regions are incomplete")
	}
	for i, r := range t.Regions {
		if !owners[r.Owner] || i > 0 && bytes.Compare(t.Regions[i-1].Start, r.Start) >= 0 {
			return errors.New("a region is out of order, or its owner is no run")
		}
	}
	for _, p := range t.Pieces {
		if i := slices.Index(t.FamilyIDs, p.Family); i < 0 || p.Packed && t.Schema.Families[i].Packing == nil {
			return fmt.Errorf("file %d belongs to no family", p.File)
		}
	}
	return t.Schema.validate()
}

func (m *manifest) eachTable(visit func(snapshot string, t *manifestTable)) {
	for i := range m.Tables {
		visit("", &m.Tables[i])
	}
	for i := range m.Snapshots {
		visit(m.Snapshots[i].Name, &m.Snapshots[i].manifestTable)
	}
}
