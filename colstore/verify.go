package colstore

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/wal"
	"github.com/halitedb/halite/colstore/storage"
)

// FileKind says what a file is to its store.
type FileKind int

// The kinds of file.
const (
	ManifestFile FileKind = iota
	StoreFile
	LogFile
)

// Report is what Verify found. The store is sound if Damage is empty.
type Report struct {
	// Files counts those that were checked.
	Files  int
	Damage []Damage
	// TornLog, if set, ends at TornAt in an unfinished write, as is usual after a
	// crash. Open drops it.
	TornLog string
	TornAt  int64
}

// Damage is a file that is missing, or the first fault found in one.
type Damage struct {
	File    string
	Kind    FileKind
	Missing bool
	Offset  int64
	Cause   error
	// Holdings is what the manifest has in a store file.
	Holdings []Holding
	// LaterLogs build on a damaged log, and cannot be replayed without all of it.
	LaterLogs []string
	// SoundUntil is the store's clock, in ms, at the last write before the damage
	// in a log.
	SoundUntil int64

	number uint64
}

// Holding bounds the cells and tombstones that one family has in a file.
type Holding struct {
	Table, Family string
	// Snapshot is empty for the table itself.
	Snapshot string
	Keys     KeyRange
	Times    column.Span
}

// Verify reads all of a store that is not open, and writes nothing. Damage goes
// in the report. A newer format, or a failure to read, is an error.
func Verify(ctx context.Context, s storage.Storage) (*Report, error) {
	v, err := verify(ctx, s)
	if err != nil {
		return nil, err
	}
	return &v.Report, nil
}

type verifier struct {
	Report
	store    *Store // never opened: it only lends its readers
	found    fileNumbers
	manifest *manifest // nil if it is damaged
}

func verify(ctx context.Context, s storage.Storage) (*verifier, error) {
	found, err := listFiles(s)
	if err != nil {
		return nil, err
	}
	v := &verifier{store: &Store{options: Options{Storage: s}.withDefaults()}, found: found}
	if err := v.checkManifest(); err != nil {
		return nil, err
	}
	if err := v.checkStoreFiles(ctx); err != nil {
		return nil, err
	}
	return v, v.checkLogs(ctx)
}

// note counts a file whose check ended in err, and returns err unless it is damage.
func (v *verifier) note(d Damage, err error) error {
	v.Files++
	if corruption, ok := errors.AsType[*storage.CorruptionError](err); ok {
		d.Offset, d.Cause = corruption.Offset, corruption.Cause
	} else if d.Missing = errors.Is(err, fs.ErrNotExist); !d.Missing {
		return err
	}
	v.Damage = append(v.Damage, d)
	return nil
}

func (v *verifier) checkManifest() (err error) {
	if number := v.found.last(manifestSuffix); number > 0 {
		v.manifest, err = v.store.loadManifest(v.found)
		return v.note(Damage{File: fileName(number, manifestSuffix), Kind: ManifestFile}, err)
	}
	if len(v.found[backupSuffix]) > 0 {
		return errors.New("this is a backup; to check every byte of it, restore it into another directory")
	}
	if !v.found.hasData() {
		return errors.New("there is no store here")
	}
	return v.note(Damage{File: "*" + manifestSuffix, Kind: ManifestFile}, fs.ErrNotExist)
}

// expectedFile is a store file, and what the manifest says of it.
type expectedFile struct {
	packed   bool
	sum      uint32
	holdings []Holding
}

// expectedFiles returns what the manifest names or, without one, all that there are.
func (v *verifier) expectedFiles() map[uint64]expectedFile {
	files := map[uint64]expectedFile{}
	if v.manifest == nil {
		for number, name := range v.found.storeFiles() {
			files[number] = expectedFile{packed: path.Ext(name) == tracksSuffix}
		}
		return files
	}
	v.manifest.eachTable(func(snapshot string, t *manifestTable) {
		for _, p := range t.Pieces {
			family := t.Schema.Families[slices.Index(t.FamilyIDs, p.Family)].Name
			holding := Holding{t.Schema.Name, family, snapshot, KeyRange{p.Start, p.End}, p.Times}
			files[p.File] = expectedFile{p.Packed, p.Sum, append(files[p.File].holdings, holding)}
		}
	})
	return files
}

func (v *verifier) checkStoreFiles(ctx context.Context) error {
	files := v.expectedFiles()
	for _, number := range slices.Sorted(maps.Keys(files)) {
		f := files[number]
		d := Damage{File: storeFileName(number, f.packed), Kind: StoreFile, Holdings: f.holdings, number: number}
		if err := v.note(d, cmp.Or(ctx.Err(), v.checkStoreFile(number, f))); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) checkStoreFile(number uint64, expected expectedFile) error {
	f, err := v.store.openFile(number, expected.packed)
	if err != nil {
		return err
	}
	defer closeFiles(f)
	if v.manifest != nil && f.blocks.Sum() != expected.sum {
		return f.blocks.Corrupt(nil, errOtherFile)
	}
	return f.blocks.Verify()
}

// checkLogs replays the unflushed logs as Open would, into memtables that it
// drops. Past damage, where that cannot be done, it checks only checksums.
func (v *verifier) checkLogs(ctx context.Context) error {
	if v.manifest == nil {
		return v.checkLogFrames(v.found[logSuffix])
	}
	l := v.store.layoutOf(v.manifest, &layout{})
	l.seal()
	for _, run := range append([]runState{{FlushedLog: l.flushedLog, FlushedSeq: l.flushedSeq}}, l.runs...) {
		if err := v.checkLogsOf(run, l); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (v *verifier) checkLogsOf(run runState, l *layout) error {
	own := v.found.ofRun(run.ID)
	logs, seq, clock := own[logSuffix], run.FlushedSeq, v.manifest.Clock
	for number := run.FlushedLog + 1; number <= own.last(logSuffix); number++ {
		m := newMemtable(number, seq)
		err := v.checkLog(number, func(record []byte) error {
			err := m.applyRecord(record, l)
			if err == nil {
				clock = max(clock, m.clock)
			}
			return err
		})
		if err != nil {
			later := slices.DeleteFunc(slices.Clone(logs), func(n uint64) bool { return n <= number })
			d := Damage{File: logName(number), Kind: LogFile, SoundUntil: clock}
			for _, n := range later {
				d.LaterLogs = append(d.LaterLogs, logName(n))
			}
			return cmp.Or(v.note(d, err), v.checkLogFrames(later))
		}
		v.Files++
		seq = m.lastSeq
	}
	return nil
}

func (v *verifier) checkLogFrames(numbers []uint64) error {
	for _, number := range numbers {
		err := v.checkLog(number, func([]byte) error { return nil })
		if err := v.note(Damage{File: logName(number), Kind: LogFile}, err); err != nil {
			return err
		}
	}
	return nil
}

func (v *verifier) checkLog(number uint64, apply func([]byte) error) error {
	s, name, isNewest := v.store.options.Storage, logName(number), number == v.found.ofRun(runOf(number)).last(logSuffix)
	if err := wal.Replay(s, name, number, isNewest, apply); err != nil || !isNewest {
		return err
	}
	at, torn, err := wal.TornAt(s, name, number)
	if torn {
		v.TornLog, v.TornAt = name, at
	}
	return err
}
