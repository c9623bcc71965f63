package colstore

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/internal/wake"
)

// Store is a set of tables on one Storage. It is safe for concurrent use.
type Store struct {
	options Options
	cache   *blockfile.Cache

	shared    *sharedState // nil unless Options.Sharing is set
	self      Run
	placement atomic.Pointer[Placement]

	// mu guards what a reader sees, and the load counters of regions.
	mu             sync.RWMutex
	active, frozen *memtable // frozen is nil unless a flush is due
	layout         *layout
	seq            uint64 // of the last write applied
	err            error  // while set, no write is taken
	closed         bool

	rowLocks   rowLocks
	appendGate sync.RWMutex
	committer
	batches sync.Pool // for single mutations

	flushMu   sync.Mutex
	compactMu sync.Mutex
	// regionsMu orders changes to tables' regions and schemas, and bulk loads.
	regionsMu sync.Mutex
	// editMu orders changes of layout, and guards manifests.
	editMu    editLock
	manifests manifestWriter
	nextFile  atomic.Uint64

	clock    atomic.Int64 // the last timestamp given out; it never steps back
	counters counters

	flushDue, compactionDue, regionsDue wake.Signal
	stop                                context.CancelFunc
	background                          sync.WaitGroup
}

// Open opens the store on options.Storage, or makes an empty one there. What
// the log holds is replayed and flushed first. If only the flush fails, as on a
// full disk, the store opens for reading: see [Store.Err].
func Open(options Options) (s *Store, err error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	options = options.withDefaults()
	s = &Store{
		options: options, cache: blockfile.NewCache(options.Memory - options.cacheStep()),
		flushDue: wake.New(), compactionDue: wake.New(), regionsDue: wake.New(), editMu: make(editLock, 1),
	}
	s.batches.New = func() any { return s.NewBatch() }
	if options.Sharing == nil {
		err = s.recover()
	} else if s.shared, err = newSharedState(options.Sharing); err == nil {
		err = s.join()
	}
	if err != nil {
		if s.layout != nil {
			s.layout.release()
		}
		return nil, fmt.Errorf("open store: %w", err)
	}
	s.startBackground()
	return s, nil
}

// Close waits for writes in progress and flushes, which leaves no log to replay.
// Scanners and readers that are still open may fail.
func (s *Store) Close() error {
	if !s.beginClosing() {
		return nil
	}
	err := s.flush(context.Background())
	if err == nil && s.shared != nil {
		err = s.leave()
	}
	return errors.Join(err, s.finishClosing())
}

// beginClosing ends reads, writes and background work, unless they had ended.
func (s *Store) beginClosing() (wasOpen bool) {
	s.logMu.Lock()
	s.mu.Lock()
	wasOpen, s.closed = !s.closed, true
	s.mu.Unlock()
	s.logMu.Unlock()
	if wasOpen {
		s.stop()
		s.background.Wait()
	}
	return wasOpen
}

func (s *Store) finishClosing() error {
	s.compactMu.Lock() // a caller's Compact may still be running
	defer s.compactMu.Unlock()
	s.logMu.Lock()
	defer s.logMu.Unlock()
	err := s.closeLog()
	s.editMu.Lock()
	defer s.editMu.Unlock()
	s.manifests.closed = true
	s.layout.release()
	return err
}

// Err returns the failure that stopped writes, or nil. The store stops at a
// failed write or sync of its log, as on a full disk, since what the log holds is
// then unknown. It resumes by itself once it has been able to flush.
func (s *Store) Err() error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if s.closed {
		return ErrClosed
	}
	return s.err
}

// memstoreBytes needs mu.
func (s *Store) memstoreBytes() int64 {
	bytes := s.active.size()
	if s.frozen != nil {
		bytes += s.frozen.size()
	}
	if s.shared != nil {
		bytes += s.shared.recoveryBytes
	}
	return bytes
}

// resizeCache gives the block cache the memory that the memtables leave.
func (s *Store) resizeCache() {
	s.cache.SetBudget(s.options.Memory - s.memstoreBytes() - s.options.cacheStep())
}

// DropCaches empties the block cache.
func (s *Store) DropCaches() { s.cache.Clear() }

// now returns the time in milliseconds.
func (s *Store) now() int64 { return s.options.Now().UnixMilli() }

// tick returns a timestamp for new cells.
func (s *Store) tick() int64 { return s.advanceClock(s.now()) }

func (s *Store) advanceClock(to int64) int64 {
	for {
		if last := s.clock.Load(); last >= to || s.clock.CompareAndSwap(last, to) {
			return max(last, to)
		}
	}
}
