package colstore

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/wal"
)

const (
	// maxStall is how long writers wait for a flush before ErrOverloaded.
	maxStall = 10 * time.Second
	// A record ends after the batch that takes it past maxGroupSize.
	maxGroupSize = 4 << 20
)

// committer does group commit. The first batch to queue leads: it waits for the
// log, by which time others have queued behind it, then writes, syncs and applies
// them all. So batches become visible in log order, and only once durable.
type committer struct {
	queueMu sync.Mutex
	queue   []*Batch

	// logMu guards the fields below, and the swap of the active memtable.
	logMu  sync.Mutex
	log    *wal.Writer // the active memtable's; made at its first write
	namer  trackNamer
	record []byte
	// activeLogIsSpent means that the active memtable has a log from before Open, or one
	// that could not be started. That may end in a torn write, so nothing is added to it.
	activeLogIsSpent bool
}

func (s *Store) commit(ctx context.Context, b *Batch) error {
	if b.size() > MaxBatchSize {
		b.fail(invalid("a batch of %d bytes: the limit is %d", b.size(), MaxBatchSize))
	}
	if err := cmp.Or(b.err, s.checkAppends(b), ctx.Err()); err != nil || b.Len() == 0 {
		return err
	}
	s.queueMu.Lock()
	s.queue = append(s.queue, b)
	leads := len(s.queue) == 1
	if s.shared != nil && len(s.queue) == s.shared.gathering.writers {
		s.shared.gathering.complete.Raise()
	}
	s.queueMu.Unlock()
	if leads {
		s.lead()
	}
	return <-b.done
}

// checkAppends keeps out of the log what no row key could express.
func (s *Store) checkAppends(b *Batch) error {
	var known *Handle
	var times column.Span
	for i := range b.appends {
		c := &b.appends[i]
		if known == nil || c.handle.family != known.family {
			family, err := s.familyOf(c.handle)
			if err != nil {
				return err
			}
			known, times = c.handle, family.packing.Times()
			b.touch(family)
		}
		if !times.Contains(c.time) {
			return invalid("time %d is beyond what the family's row keys can express", c.time)
		}
	}
	return nil
}

func (s *Store) lead() {
	s.logMu.Lock()
	defer s.logMu.Unlock()
	if s.shared != nil {
		s.gather()
	}
	s.queueMu.Lock()
	group := s.queue
	s.queue = nil
	s.queueMu.Unlock()

	group = slices.DeleteFunc(group, s.refuseUnwritable)
	for len(group) > 0 {
		err := s.makeRoom()
		if err == nil && s.shared != nil {
			group = slices.DeleteFunc(group, s.refuseForeign)
		}
		n := len(group)
		if err == nil && n > 0 {
			n, err = s.commitRecord(group)
		}
		for _, b := range group[:n] {
			b.done <- err
		}
		group = group[n:]
	}
}

// refuseUnwritable answers a batch whose families cannot be written. A change to those
// takes logMu before it returns, so the answer holds until the batch is applied.
func (s *Store) refuseUnwritable(b *Batch) (refused bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, f := range b.families {
		if err := s.layout.checkWritable(f); err != nil {
			b.done <- err
			return true
		}
	}
	return false
}

// makeRoom starts a flush when one is due, and holds writers back while both
// memtables are full.
func (s *Store) makeRoom() error {
	if err := s.Err(); err != nil {
		return err
	}
	if limit := s.options.memtableLimit(); s.active.isDueForFlush(limit) || s.logExceeds(1) {
		if frozen := s.freeze(); frozen != nil && (s.active.size() >= limit || s.active.logBytes >= limit*logToMemoryRatio || s.logExceeds(2)) {
			if err := s.waitFor(frozen); err != nil {
				return err
			}
			s.freeze()
		}
	}
	if s.log != nil {
		return nil
	}
	log, err := wal.Create(s.options.Storage, logName(s.active.number), s.active.number)
	if err != nil && s.shared != nil {
		// A put or delete that timed out may still land, so the name is not used again.
		s.activeLogIsSpent = true
		return s.stopWrites(err)
	}
	if err != nil {
		// No write is in doubt, so the next one may try again.
		_ = s.options.Storage.Delete(logName(s.active.number))
		return fmt.Errorf("start a log: %w", err)
	}
	s.log, s.namer, s.active.started = log, newTrackNamer(), s.options.Now()
	if s.shared != nil {
		s.shared.checksEveryCell = false
	}
	return nil
}

// logExceeds reports whether a shared store's log has so many times the length it should.
func (s *Store) logExceeds(times int64) bool {
	return s.shared != nil && (s.active.logBytes >= times*maxSharedLogBytes || s.active.logRecords >= times*maxSharedLogRecords)
}

// waitFor waits for a flush, unless that has failed once already.
func (s *Store) waitFor(frozen *memtable) error {
	defer func(start time.Time) { s.counters.stallNanos.Add(int64(time.Since(start))) }(time.Now())
	select {
	case <-frozen.flushed:
		return nil
	case <-frozen.flushFailed:
		return fmt.Errorf("%w: %w", ErrOverloaded, frozen.flushErr)
	case <-time.After(maxStall):
		return ErrOverloaded
	}
}

// commitRecord commits the first n batches of group as one record.
func (s *Store) commitRecord(group []*Batch) (n int, err error) {
	record, clock := wal.NewRecord(s.record), s.tick()
	if s.active.logBytes == 0 {
		record = appendFollows(record, s.active.lastSeq)
	}
	for ; n < len(group) && len(record) < maxGroupSize; n++ {
		record = s.namer.appendBatch(record, group[n], cmp.Or(group[n].clock, clock))
	}
	if cap(record) <= 2*maxGroupSize {
		s.record = record
	}
	start := time.Now()
	if err := s.log.Commit(record); err != nil {
		return n, s.failCommit(err)
	}
	took := time.Since(start)
	s.counters.logSyncNanos.Add(int64(took))
	s.counters.logSyncs.Add(1)
	s.counters.logBytes.Add(int64(len(record)))
	s.counters.commits.Add(int64(n))
	if err := s.apply(wal.Payload(record)); err != nil {
		return n, s.failCommit(err)
	}
	if s.shared != nil {
		s.expectWriters(n, took)
	}
	return n, nil
}

func (s *Store) apply(record []byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.active.size()
	err := s.active.applyRecord(record, s.layout)
	s.seq = s.active.lastSeq
	after := s.active.size()
	if step := s.options.cacheStep(); after/step != before/step {
		s.resizeCache()
	}
	// A region can outgrow its limit between two checks by the clock.
	if step := max(s.options.RegionSplitSize/4, 1); after/step != before/step {
		s.regionsDue.Raise()
	}
	return err
}

// failCommit returns the error for a record that may be in the log.
func (s *Store) failCommit(cause error) error {
	if err := s.stopWrites(cause); s.shared == nil {
		return err
	}
	return inDoubt(cause)
}

// stopWrites refuses writes after a failure that leaves what is stored in doubt.
// Going on could report as durable what a replay would not find.
func (s *Store) stopWrites(cause error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.err = fmt.Errorf("writes have stopped because storage failed: %w", cause)
	if s.shared != nil {
		s.err = unavailable(s.err)
	}
	s.options.Logger.Error("storage failed; writes are refused until a flush succeeds", "err", cause)
	s.flushDue.Raise()
	return s.err
}

// resumeWrites ends the doubt without trusting the failed log again: all that was
// acknowledged is flushed from memory, and a new manifest passes the log over.
func (s *Store) resumeWrites(ctx context.Context) error {
	if err := s.flush(ctx); err != nil {
		return err
	}
	return s.edit(func(*layout) error { return nil }, func() {
		s.err = nil
		s.options.Logger.Info("storage works again; writes have resumed")
	})
}

func (s *Store) closeLog() error {
	if s.log == nil {
		return nil
	}
	log := s.log
	s.log = nil
	return log.Close()
}
