package tsdb

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/tsdb/internal/cache"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/retention"
)

// DB is a time-series database. It is safe for concurrent use.
type DB struct {
	opts  Options
	store *colstore.Store
	sampleTable
	meta          *colstore.Table
	metadata      metadataCache
	metadataTable metadataTable
	notes         notesTable
	knownUIDs     knownUIDs
	index         *index.Index
	// active is the series that are being written to this node's store, and known is
	// those that Lookup finds. Outside a cluster they are one table.
	active, known *activeSeries

	policy  atomic.Pointer[policyInForce]
	cleaner cleaner
	// gate is shared by commits, and shut while something leaves the index.
	gate     sync.RWMutex
	notice   atomic.Pointer[removalNotice]
	noticing sync.Mutex // held while a notice is given

	node      *cluster.Node // nil outside a cluster, where the fields below have no use
	tenures   []tenure      // by bucket
	home      homeTenure
	lanes     lanes
	receiving *semaphore.Weighted                  // see Options.parcelMemory
	labelSets *cache.Map[index.Key, labels.Labels] // as owners gave them

	errSeriesLimit error // made once, since an explosion needs it for every sample

	appenders sync.Pool
	appended  atomic.Int64

	closed      atomic.Bool
	stopWorkers context.CancelFunc
	workers     sync.WaitGroup
}

// Open opens the database in store, making it if there is none. A store holds
// one database, which only one DB, or one on each node of a cluster, may have open.
func Open(store *colstore.Store, opts Options) (*DB, error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	opts = opts.withDefaults()
	db := &DB{knownUIDs: newKnownUIDs(), opts: opts, store: store, node: opts.Node, errSeriesLimit: seriesLimitRefusal(opts.MaxActiveSeries)}
	if err := db.createTables(); err != nil {
		return nil, err
	}
	db.active = newActiveSeries(db.samples, opts.MaxActiveSeries)
	db.known = db.active
	db.notice.Store(&removalNotice{})
	db.policy.Store(&policyInForce{retention.KeepAll(), -1, retention.Forever})
	if db.node != nil {
		db.serve()
	} else if err := db.settleRetention(context.Background()); err != nil {
		return nil, err
	}

	ctx, cancel := context.WithCancel(context.Background())
	db.stopWorkers = cancel
	db.workers.Go(func() { db.sweepUntilDone(ctx) })
	db.workers.Go(func() { db.cleanUntilDone(ctx) })
	if db.node != nil {
		db.workers.Go(func() { db.followUntilDone(ctx) })
	}
	return db, nil
}

func (db *DB) openTables() (err error) {
	opts := &db.opts
	if db.meta, opts.SaltBuckets, err = openMetaTable(db.store, opts.SaltBuckets); err != nil {
		return err
	}
	if db.sampleTable, err = openSampleTable(db.store, opts.SaltBuckets); err != nil {
		return err
	}
	if err := db.notes.open(db.store); err != nil {
		return err
	}
	db.index, err = index.Open(db.store, index.Options{
		Buckets: opts.SaltBuckets, CacheBytes: opts.Memory / 2, PageSeries: opts.pageSeries, OpenProbe: db.openProbe, Shared: db.node != nil,
	})
	return err
}

// Close stops background work and makes later commits fail. Everything committed
// is durable already. The caller closes the store afterwards.
func (db *DB) Close() error {
	db.closed.Store(true)
	db.stopWorkers()
	db.workers.Wait()
	return nil
}

func (db *DB) sweepUntilDone(ctx context.Context) {
	ticker := time.NewTicker(sweepInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			if err := db.sweep(); err != nil {
				db.opts.Logger.Error("cannot drop idle series from memory", "error", err)
			}
		}
	}
}

func (db *DB) sweep() error {
	if db.known == db.active {
		return db.active.sweep(db.opts.Memory / 2)
	}
	return errors.Join(db.active.sweep(db.opts.Memory/4), db.known.sweep(db.opts.Memory/4))
}

// DropCaches forgets what was read from the index and from the store's files, on
// every node that can be reached.
func (db *DB) DropCaches() {
	if err := dropCachesEverywhere.call(context.Background(), db, nothing{}); err != nil {
		db.opts.Logger.Warn("cannot drop the caches of every node", "error", err)
	}
}

// DropIndexCaches forgets what this node has read from the index.
func (db *DB) DropIndexCaches() { db.index.DropCaches() }

var dropCachesEverywhere = announcement[nothing]{"tsdb.dropcaches", func(db *DB, _ context.Context, _ nothing) error {
	db.index.DropCaches()
	db.store.DropCaches()
	return nil
}}

// Pin is [colstore.Store.Pin] for a backup, in which every series' metric has its UID.
func (db *DB) Pin(ctx context.Context) (*colstore.Pin, error) {
	return db.store.Pin(ctx, index.UIDTableName)
}

// SaltBuckets returns the number of salt buckets.
func (db *DB) SaltBuckets() int { return db.opts.SaltBuckets }

// Stats describes a DB, or in a cluster this node's part of it. Its counters start from zero at Open.
type Stats struct {
	// ActiveSeries is how many series are in memory for having been written
	// lately. One that arrives in two spellings counts twice, but in a cluster,
	// where a node counts those of its own buckets.
	ActiveSeries      int64
	MaxActiveSeries   int64
	ActiveSeriesBytes int64
	IndexCacheBytes   int64
	SeriesCreated     int64
	SamplesAppended   int64
}

// Stats returns the present figures.
func (db *DB) Stats() Stats {
	series, bytes := db.active.size()
	if db.known != db.active {
		_, known := db.known.size()
		bytes += known
	}
	return Stats{
		ActiveSeries:      series,
		MaxActiveSeries:   db.opts.MaxActiveSeries,
		ActiveSeriesBytes: bytes,
		IndexCacheBytes:   db.index.CacheBytes(),
		SeriesCreated:     db.index.Created(),
		SamplesAppended:   db.appended.Load(),
	}
}
