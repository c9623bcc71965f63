package tsdb

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/retention"
)

const (
	firstCleanupAfter = time.Minute
	cleanupInterval   = time.Hour

	// A clock that is more than maxClockStep past its last reading may be wrong.
	// Nothing is removed until it has stayed there for clockProbation.
	maxClockStep   = 24 * time.Hour
	clockProbation = 6 * time.Hour
)

// The units, in milliseconds, to which a clean-up rounds its cut-offs down. Files
// are cut by the day, so cleaning more finely would rewrite them again and again.
const (
	exactly  = 1
	byTheDay = 24 * hourMillis
)

func roundDown(t, unit int64) int64 {
	if t == math.MinInt64 {
		return t
	}
	return t - (t%unit+unit)%unit
}

// cleaner is the state of the removal of what has expired. The home decides what
// is to go, and each owner removes it from its buckets.
type cleaner struct {
	mu       sync.Mutex // held at the home for a whole clean-up
	loaded   bool       // whether state has been read since the home came here
	state    retentionState
	doubting time.Time // since when the clock is in doubt, or zero; read monotonically

	sifting sync.Mutex      // held by an owner for its part
	bereft  map[string]bool // the metrics that lost a series, until the home has heard of it
}

// withCleaner calls use at the home, with the cleaner locked and loaded.
func (db *DB) withCleaner(use func(*cleaner) error) (err error) {
	c := &db.cleaner
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.loaded {
		if c.state, err = db.loadRetention(); err != nil {
			return err
		}
		c.loaded = true
	}
	return use(c)
}

func (s *retentionState) isFarBehind(now int64) bool {
	return now-s.Clock > maxClockStep.Milliseconds()
}

// believe takes a reading of the clock, unless it is in doubt.
func (c *cleaner) believe(now int64) bool {
	if c.state.isFarBehind(now) {
		if c.doubting.IsZero() {
			c.doubting = time.Now()
		}
		if time.Since(c.doubting) < clockProbation {
			return false
		}
	}
	c.state.Clock, c.doubting = now, time.Time{}
	return true
}

// Compact removes all that has expired or was deleted, from the index too, and
// merges the files of the whole store as far as they go.
func (db *DB) Compact(ctx context.Context) error {
	return errors.Join(db.cleanUp(ctx, exactly), compactEverywhere.call(ctx, db, nothing{}))
}

var compactEverywhere = announcement[nothing]{"tsdb.compact", func(db *DB, ctx context.Context, _ nothing) error { return db.store.Compact(ctx) }}

func (db *DB) cleanUntilDone(ctx context.Context) {
	for wait := firstCleanupAfter; ; wait = cleanupInterval {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		if db.node != nil && homeOf(db.store.Placement()) != db.store.Run() {
			continue
		}
		if err := db.cleanUp(ctx, byTheDay); err != nil && ctx.Err() == nil {
			db.opts.Logger.Error("cannot free the space of expired samples", "error", err)
		}
	}
}

func (db *DB) cleanUp(ctx context.Context, unit int64) error {
	if db.policy.Load().shortest == retention.Forever {
		return nil
	}
	if _, err := cleanUpAtHome.call(ctx, db, unit); err != nil {
		return fmt.Errorf("remove expired samples: %w", err)
	}
	return nil
}

var cleanUpAtHome = homeMethod[int64, nothing]{"tsdb.clean", func(db *DB, ctx context.Context, unit int64) (nothing, error) {
	return nothing{}, db.withCleaner(func(c *cleaner) error {
		if !c.believe(db.opts.Now().UnixMilli()) {
			db.opts.Logger.Warn("the clock has moved far ahead, so expired samples stay on disk for now",
				"last_reading", time.UnixMilli(c.state.Clock).UTC(), "wait", (clockProbation - time.Since(c.doubting)).Round(time.Minute))
			return nil
		}
		return db.removeExpired(ctx, unit)
	})
}}

// removeExpired has every owner carry out the cleaner's policy at its clock's time.
func (db *DB) removeExpired(ctx context.Context, unit int64) error {
	state := &db.cleaner.state
	if expiryOf(state.Policy, state.Clock) == nil {
		return nil
	}
	if err := db.storeRetention(ctx, *state); err != nil || len(state.passedTimes(unit)) == 0 {
		return err
	}
	if _, err := siftAtOwners.call(ctx, db, db.AllBuckets(), sifting{*state, unit}); err != nil {
		return err
	}
	state.Cleaned = new(state.Clock)
	return db.storeRetention(ctx, *state)
}

type sifting struct {
	State retentionState
	Unit  int64
}

var siftAtOwners = ownerMethod[sifting, nothing]{"tsdb.sift", func(db *DB, ctx context.Context, buckets BucketSet, s sifting) (nothing, error) {
	return nothing{}, db.removeExpiredIn(ctx, buckets, &s.State, s.Unit)
}}

// removeExpiredIn cleans buckets of this node. Samples go first, since only the index
// can tell whose they are.
func (db *DB) removeExpiredIn(ctx context.Context, buckets BucketSet, state *retentionState, unit int64) error {
	db.cleaner.sifting.Lock()
	defer db.cleaner.sifting.Unlock()
	if state.Revision < db.policy.Load().revision {
		return errors.New("the retention policy has changed meanwhile")
	}
	expiry := expiryOf(state.Policy, state.Clock)
	if expiry == nil {
		return nil
	}
	for i := range expiry.Cutoffs {
		expiry.Cutoffs[i].KeepFrom = roundDown(expiry.Cutoffs[i].KeepFrom, unit)
	}
	var expired index.Expired
	// The files of a bucket that was away for a moment may have been passed by.
	err := db.hold(ctx, buckets, func() (err error) {
		if expired, err = db.index.FindExpired(ctx, buckets, expiry); err != nil {
			return err
		}
		return db.removeCells(ctx, expiry.Earliest(), expired, state.passedTimes(unit))
	})
	if err != nil {
		return err
	}
	return db.removeSeries(ctx, expired)
}

// passedTimes returns the times that each cut-off has passed since the start of
// the day in which the last clean-up left it.
func (s *retentionState) passedTimes(unit int64) (passed []column.Span) {
	for _, period := range s.Periods() {
		if period == retention.Forever {
			continue
		}
		span := column.Span{From: math.MinInt64, To: roundDown(period.KeepFrom(s.Clock), unit) - 1}
		// If the clock went back, samples were accepted behind the last cut-offs.
		if s.Cleaned != nil && *s.Cleaned <= s.Clock {
			span.From = roundDown(period.KeepFrom(*s.Cleaned), byTheDay)
		}
		if !span.IsEmpty() {
			passed = append(passed, span)
		}
	}
	return passed
}

// removeCells drops the files that are older than every cut-off, and rewrites
// those that hold the passed times.
func (db *DB) removeCells(ctx context.Context, earliest int64, expired index.Expired, passed []column.Span) error {
	filter := func(row []byte) int64 {
		var buffer [trackKeyLen]byte
		track, hour := rowPacking.SplitRowKey(buffer[:0], row)
		if hour.IsEmpty() {
			return math.MinInt64
		}
		return max(earliest, expired.KeepFrom(parseTrackKey(track)))
	}
	if err := db.store.Flush(ctx); err != nil {
		return err
	}
	for _, family := range db.families() {
		if err := sift(ctx, family, earliest, filter, passed); err != nil {
			return err
		}
	}
	return nil
}

func sift(ctx context.Context, family *colstore.Family, earliest int64, filter colstore.CompactionFilter, passed []column.Span) error {
	// A filter that stayed would make every full compaction rewrite every file.
	family.SetCompactionFilter(filter)
	defer family.SetCompactionFilter(nil)
	err := family.DropBefore(earliest)
	for i := 0; i < len(passed) && err == nil; i++ {
		err = family.CompactTimes(ctx, passed[i])
	}
	return err
}

// removeSeries takes what has expired out of the index, a volume at a time.
func (db *DB) removeSeries(ctx context.Context, expired index.Expired) (err error) {
	if db.cleaner.bereft == nil {
		db.cleaner.bereft = map[string]bool{}
	}
	metrics := db.cleaner.bereft
	for _, removal := range expired.Removals() {
		if err = ctx.Err(); err == nil {
			db.gate.Lock()
			err = db.removeFromIndex(ctx, removal, metrics)
			db.gate.Unlock()
		}
		if err != nil {
			break
		}
	}
	finishing := ctx // a home that is moving waits for this call, and answers nobody meanwhile
	if !db.Clustered() {
		finishing = context.WithoutCancel(ctx)
	}
	if err = errors.Join(err, db.dropMetadata(finishing, metrics)); err != nil || len(metrics) == 0 {
		return err
	}
	db.cleaner.bereft = nil
	return db.index.Compact(ctx)
}
