package tsdb

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/model/labels"
	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/internal/cache"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// homeUnit is the unit of the small tables. The run that owns it is the home.
const homeUnit = "tsdb"

// Unit is the [cluster.Options.Unit] that a DB needs. It keeps each bucket's
// samples with its index, and the small tables with each other.
func Unit(table string, start []byte) string {
	if bucket, ok := bucketAt(table, start); ok {
		return "tsdb/" + strconv.Itoa(bucket)
	}
	if table == metaTable || table == index.UIDTableName || table == notesTableName {
		return homeUnit
	}
	return ""
}

// bucketAt returns the bucket of the region that starts at a key, if its table has buckets.
func bucketAt(table string, start []byte) (bucket int, ok bool) {
	if len(start) > 0 {
		bucket = int(start[0])
	}
	return bucket, table == TableName || table == index.TableName
}

// ownerOf returns the run that serves a bucket, or the zero Run while none does.
func ownerOf(p *colstore.Placement, bucket int) colstore.Run {
	run, _ := p.Owner(index.TableName, []byte{byte(bucket)})
	return run
}

// sharesOf divides buckets among their owners.
func sharesOf(p *colstore.Placement, buckets BucketSet) map[colstore.Run]BucketSet {
	shares := map[colstore.Run]BucketSet{}
	for bucket := range buckets.All() {
		owner := ownerOf(p, bucket)
		share := shares[owner]
		share.Add(bucket)
		shares[owner] = share
	}
	return shares
}

// homeOf returns the run that serves UIDs, metadata, notes and the retention
// policy, or the zero Run while none does.
func homeOf(p *colstore.Placement) colstore.Run {
	run, _ := p.Owner(metaTable, nil)
	return run
}

// Clustered reports whether the database is one node of a cluster.
func (db *DB) Clustered() bool { return db.node != nil }

// createTables opens the tables. In a cluster one node makes all that are missing,
// so that each unit begins on one run.
func (db *DB) createTables() error {
	if db.node == nil {
		return db.openTables()
	}
	return db.node.Exclusive(context.Background(), func(context.Context) error { return db.openTables() })
}

// serve makes the DB answer the other nodes.
func (db *DB) serve() {
	db.tenures, db.lanes.byKey = make([]tenure, db.opts.SaltBuckets), map[laneKey]*lane{}
	db.home.begin()
	db.receiving = semaphore.NewWeighted(db.opts.parcelMemory())
	db.known = newActiveSeries(db.samples, db.opts.MaxActiveSeries)
	db.labelSets = cache.NewMap[index.Key, labels.Labels](cache.NewBudget(db.opts.Memory / 16))
	db.node.OnRelease(db.release)
	db.node.CarryErrors(allowance.ErrExceeded)
	db.handle(parcelMethod, db.receive)
	db.Handle(censusMethod, answerCensus)
	db.Handle(excerptsMethod, answerExcerpts)
	for _, method := range []interface{ serve(*DB) }{
		// At the home.
		assignAtHome, findUIDAtHome, findNameAtHome, listUIDsAtHome,
		readMetadataAtHome, mergeMetadataAtHome, dropMetadataAtHome,
		readNotesAtHome, notesRevisionAtHome, changeNotesAtHome,
		readPolicyAtHome, changePolicyAtHome, cleanUpAtHome,
		// At each owner.
		&selecting, &findingStretches, &listingNames, &listingValues, &suggestingTags,
		standingAtOwner, labelsAtOwner, newestAtOwners, deleteAtOwners, countLossAtOwners, siftAtOwners,
		// On every node.
		announceDrops, announceMetadata, announcePolicy, compactEverywhere, dropCachesEverywhere,
	} {
		method.serve(db)
	}
}

// Start finishes opening a DB of a cluster, after [cluster.Node.Start] and before
// any other use. It waits for the home for as long as ctx lasts, and applies
// Options.Retention, so its error may be a *LossError. Outside a cluster it does nothing.
func (db *DB) Start(ctx context.Context) error {
	for db.node != nil {
		err := db.settleRetention(ctx)
		if !errors.Is(err, colstore.ErrUnavailable) {
			return err
		}
		db.opts.Logger.Warn("waiting for the other nodes, to read the retention policy", "error", err)
		select {
		case <-ctx.Done():
			return err
		case <-db.node.Done():
			return err
		case <-time.After(time.Second):
		}
	}
	return nil
}

// followUntilDone forgets the runs that are over, and learns of a policy whose
// announcement ended with its home.
func (db *DB) followUntilDone(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(sweepInterval):
		}
		db.lanes.prune(db.store)
		if err := db.fetchPolicy(ctx); err != nil && ctx.Err() == nil {
			db.opts.Logger.Warn("cannot check the retention policy for changes", "error", err)
		}
	}
}

var labelsAtOwner = ownerMethod[index.Key, map[string]string]{"tsdb.labels", func(db *DB, _ context.Context, _ BucketSet, key index.Key) (map[string]string, error) {
	set, err := db.index.LabelsOf(key)
	return set.Map(), err
}}

// labelsOf returns the labels of a series, which may be empty if it was removed.
func (db *DB) labelsOf(key index.Key) (labels.Labels, error) {
	if db.node == nil {
		return db.index.LabelsOf(key)
	}
	if set, ok := db.labelSets.Get(key); ok {
		return set, nil
	}
	byName, err := labelsAtOwner.callOne(context.Background(), db, key.Bucket(), key)
	set := labels.FromMap(byName)
	if err == nil {
		db.labelSets.Put(key, set, int(set.ByteSize()))
	}
	return set, err
}
