package colstore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/halitedb/halite/colstore/internal/wal"
	"github.com/halitedb/halite/colstore/storage"
)

// recover loads the newest manifest, replays the logs that came after it, and
// deletes what a crash left over.
func (s *Store) recover() error {
	found, err := listFiles(s.options.Storage)
	if err != nil {
		return err
	}
	m, err := s.loadManifest(found)
	if err != nil {
		return err
	}
	if err := m.checkUnshared(); err != nil {
		return err
	}
	l := s.layoutOf(m, &layout{})
	if _, err := s.openFiles(l); err != nil {
		return err
	}
	l.seal()
	s.layout = l
	s.seq, s.manifests.lastFamilyID = m.FlushedSeq, m.LastFamilyID
	s.clock.Store(m.Clock)
	s.nextFile.Store(max(m.NextFile, found.last(cellsSuffix)+1, found.last(tracksSuffix)+1))
	s.active = newMemtable(m.FlushedLog+1, m.FlushedSeq)
	own := found.ofRun(0)
	if own.last(logSuffix) > m.FlushedLog && !slices.Contains(own[logSuffix], s.active.number) {
		return fmt.Errorf("log %s is missing", logName(s.active.number))
	}
	// Before the replay, which may need the room.
	for _, name := range s.leftovers(found) {
		s.deleteFile(name)
	}
	for number, last := s.active.number, own.last(logSuffix); number <= last; number++ {
		if err := s.replay(number, number == last); err != nil {
			return err
		}
	}
	return nil
}

func (m *manifest) checkUnshared() error {
	if len(m.Runs) > 0 {
		return fmt.Errorf("a cluster is using this storage, or did not stop cleanly (node %s); stop all of its nodes, starting it first if need be", m.Runs[0].Name)
	}
	return nil
}

func (s *Store) loadManifest(found fileNumbers) (*manifest, error) {
	number := found.last(manifestSuffix)
	if number == 0 {
		switch {
		case len(found[backupSuffix]) > 0:
			return nil, errors.New("this is a backup; restore it into another directory")
		case len(found[restoringSuffix]) > 0:
			return nil, errors.New("a restore into this directory did not finish; run it again")
		case found.hasData():
			return nil, errors.New("there are data files but no manifest; restore it from a backup")
		}
		return &manifest{}, nil
	}
	s.manifests.number, s.manifests.superseded = number, []string{fileName(number, manifestSuffix)}
	return s.readManifest(number)
}

// leftovers names the files that the layout has no use for.
func (s *Store) leftovers(found fileNumbers) []string {
	unnamed := found.storeFiles()
	for file := range s.layout.files {
		delete(unnamed, file.number)
	}
	return slices.AppendSeq(found.passedOver(s.layout, s.manifests.number), maps.Values(unnamed))
}

// passedOver names the logs that l has flushed and then, oldest first, the manifests
// before the first to keep.
func (f fileNumbers) passedOver(l *layout, firstKept uint64) (names []string) {
	for _, number := range f[logSuffix] {
		if l.isFlushed(number) {
			names = append(names, logName(number))
		}
	}
	for _, number := range f[manifestSuffix] {
		if number < firstKept {
			names = append(names, fileName(number, manifestSuffix))
		}
	}
	return names
}

// replay flushes one log before the next is read, so that a restart needs less
// memory than the run that crashed. If the flush fails, as on a full disk, the
// logs stay in the two memtables that wrote them, and writes wait for resumeWrites.
func (s *Store) replay(number uint64, isNewest bool) error {
	m, name := s.active, logName(number)
	if m.number != number || s.err != nil && s.frozen.size() > s.options.Memory/2 {
		return fmt.Errorf("no memory for log %s until the one before it is flushed: %w", name, s.frozen.flushErr)
	}
	if err := wal.Replay(s.options.Storage, name, number, isNewest, s.apply); err != nil {
		return fmt.Errorf("replay: %w", err)
	}
	s.options.Logger.Info("replayed log", "file", name, "bytes", m.logBytes)
	s.advanceClock(m.latestClock)
	if s.err != nil {
		s.activeLogIsSpent = true
		return nil
	}
	s.swapMemtables()
	if err := s.flushFrozen(context.Background()); err != nil {
		_ = s.stopWrites(err) // Err reports it
	}
	return nil
}

// Exists reports whether files hold a store, sound or not. Where they do not, Open
// would make one.
func Exists(files storage.Storage) (bool, error) {
	found, err := listFiles(files)
	return found.last(manifestSuffix) > 0 || found.hasData(), err
}
