package tsdb

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// A tenure is a stretch of time in which this node owns a bucket without a break.
// It begins when the bucket is first used and ends before it is handed over. All
// that the node has in memory of a bucket belongs to one tenure.
type tenure struct {
	// changes counts beginnings and ends, so it is odd during a tenure.
	changes atomic.Uint64
	epoch   atomic.Uint64 // no earlier manifest knows of the tenure

	mu      sync.Mutex // held for a change
	leaving bool       // whether a hand-over is under way
}

// claim begins the tenures of those buckets that are in none. Its stamp stays the
// same for just as long as they all last, which they do while the gate is held.
func (db *DB) claim(buckets BucketSet) (stamp uint64, err error) {
	for bucket := range buckets.All() {
		if bucket >= len(db.tenures) {
			return 0, fmt.Errorf("%w: there is no bucket %d", colstore.ErrInvalid, bucket)
		}
		changes := db.tenures[bucket].changes.Load()
		if changes%2 == 0 {
			if changes, err = db.beginTenure(bucket); err != nil {
				return 0, err
			}
		}
		stamp += changes
	}
	return stamp, nil
}

func (db *DB) beginTenure(bucket int) (changes uint64, err error) {
	t := &db.tenures[bucket]
	t.mu.Lock()
	defer t.mu.Unlock()
	if changes := t.changes.Load(); changes%2 == 1 {
		return changes, nil
	}
	p, self := db.store.Placement(), db.store.Run()
	samples, epoch := p.Owner(TableName, []byte{byte(bucket)})
	if t.leaving || samples != self || ownerOf(p, bucket) != self {
		return 0, fmt.Errorf("%w: bucket %d", colstore.ErrNotOwner, bucket)
	}
	if err := db.index.OpenBucket(bucket); err != nil {
		return 0, err
	}
	t.epoch.Store(epoch)
	return t.changes.Add(1), nil
}

// claimAsOf is claim for a request that was addressed by a version of the manifest.
// It refuses one that was meant for an earlier tenure, since others have written since.
func (db *DB) claimAsOf(version uint64, buckets BucketSet) error {
	if _, err := db.claim(buckets); err != nil {
		return err
	}
	for bucket := range buckets.All() {
		if version < db.tenures[bucket].epoch.Load() {
			return errOvertaken
		}
	}
	return nil
}

// checkTenures fails if a tenure has ended since claim gave the stamp.
func (db *DB) checkTenures(buckets BucketSet, stamp uint64) error {
	for bucket := range buckets.All() {
		stamp -= db.tenures[bucket].changes.Load()
	}
	if stamp != 0 {
		return fmt.Errorf("%w: a bucket has moved", colstore.ErrNotOwner)
	}
	return nil
}

// hold calls read, and vouches that the buckets were this node's, under its lease,
// from before the call until after it. Otherwise it fails with colstore.ErrNotOwner
// or ErrUnavailable, and what read found must be dropped. It delays no hand-over.
func (db *DB) hold(ctx context.Context, buckets BucketSet, read func() error) error {
	if db.node == nil {
		return read()
	}
	if db.policy.Load().revision < 0 { // others can ask before Start has returned
		if err := db.fetchPolicy(ctx); err != nil {
			return err
		}
	}
	stamp, err := db.claim(buckets)
	if err != nil {
		return err
	}
	err = read()
	return cmp.Or(db.checkTenures(buckets, stamp), db.node.Alive(), err)
}

// homeTenure is shared by work at the home, and locked while the home is handed over.
type homeTenure struct {
	sync.RWMutex
	staying context.Context // ends when a hand-over is due
	leave   context.CancelFunc
}

func (h *homeTenure) begin() { h.staying, h.leave = context.WithCancel(context.Background()) }

// holdHome calls use if this node is the home, and keeps the home from moving
// meanwhile. Otherwise it fails with colstore.ErrNotOwner.
func (db *DB) holdHome(use func() error) error {
	if !db.home.TryRLock() {
		return errNotHome
	}
	defer db.home.RUnlock()
	if homeOf(db.store.Placement()) != db.store.Run() {
		return errNotHome
	}
	return cmp.Or(use(), db.node.Alive())
}

var errNotHome = fmt.Errorf("%w: the home of UIDs, metadata and notes", colstore.ErrNotOwner)

// release ends the tenures of what is about to be handed over, and lets none begin
// until after is called.
func (db *DB) release(_ context.Context, moves []colstore.Move) (after func(), _ error) {
	var buckets BucketSet
	home := false
	for _, move := range moves {
		if bucket, ok := bucketAt(move.Table, move.Keys.Start); ok && bucket < len(db.tenures) {
			buckets.Add(bucket)
		}
		home = home || Unit(move.Table, move.Keys.Start) == homeUnit
	}
	if home {
		db.home.leave()
		db.home.Lock()
		db.releaseHome()
	}
	if !buckets.IsEmpty() {
		db.releaseBuckets(buckets)
	}
	return func() {
		for bucket := range buckets.All() {
			t := &db.tenures[bucket]
			t.mu.Lock()
			t.leaving = false
			t.mu.Unlock()
		}
		if home {
			db.home.begin()
			db.home.Unlock()
		}
	}, nil
}

// releaseHome forgets what only the home can know to be true.
func (db *DB) releaseHome() {
	db.index.UIDs.Release()
	db.metadataTable.size, db.cleaner.loaded = 0, false
}

func (db *DB) releaseBuckets(buckets BucketSet) {
	db.gate.Lock()
	defer db.gate.Unlock()
	for bucket := range buckets.All() {
		t := &db.tenures[bucket]
		t.mu.Lock()
		t.leaving = true
		t.changes.Add(t.changes.Load() % 2)
		t.mu.Unlock()
	}
	db.index.CloseBuckets(buckets)
	db.active.forget(func(key index.Key) (stale, gone bool) { return false, buckets.Has(key.Bucket()) })
}
