package tsdb

import (
	"context"

	"github.com/halitedb/halite/tsdb/internal/index"
)

// memoryPerSeries is the share of Options.Memory for each series of the default
// limit. It leaves room to keep twice the limit in memory.
const memoryPerSeries = 256

// minActiveSeries is the lowest default limit.
const minActiveSeries = 1 << 16

func seriesLimitRefusal(limit int64) error {
	return refuse(ReasonSeriesLimit, "the series is new, and the limit of %d active series is reached; "+
		"look for a label with ever new values, or raise --max-active-series or --memory", limit)
}

// seriesQuota is an Appender's account of the series that its next Commit makes
// active. Appenders do not see each other's, so together they can pass the limit.
type seriesQuota struct {
	exempt bool
	// distinct holds the keys of the unknown series, in which one may be repeated
	// for each of its samples. It is nil until the limit comes near.
	distinct map[Fingerprint]struct{}
	// owners takes its place in a cluster, where each owner has its own limit. It is by run.
	owners map[uint64]ownerQuota
}

// ownerQuota is what an owner has said of an Appender's unknown series.
type ownerQuota struct {
	asked    int                 // how many of them it has been asked about, if they were its
	inactive map[uint64]struct{} // the hashes of those that would take room
}

// room returns for how many more active series there is room on this node.
func (db *DB) room() int64 { return db.opts.MaxActiveSeries - db.active.count.Load() }

// Backfill exempts the next Commit from the limit on active series, and keeps it from
// using that limit up. It is for history, which has more series than were ever active at once.
func (a *Appender) Backfill() { a.quota.exempt = true }

// admit refuses a series that is neither stored nor within the limit. The index
// says what is stored, so a restart or an idle spell makes no series new.
func (a *Appender) admit(key Fingerprint, set index.LabelSet) error {
	if a.db.node != nil {
		return a.admitAtOwner(set)
	}
	q, pending, room := &a.quota, a.unknown.fingerprints, a.db.room()
	if q.exempt || q.distinct == nil && int64(len(pending)) < room {
		return nil
	}
	if q.distinct == nil {
		q.distinct = map[Fingerprint]struct{}{}
		for _, key := range pending {
			q.distinct[key] = struct{}{}
		}
	}
	if _, admitted := q.distinct[key]; !admitted && int64(len(q.distinct)) >= room {
		// A failed read is no reason to drop data. Commit meets it again, and reports it as a fault.
		if found, err := a.db.index.Find(set); err == nil && found.ID == 0 {
			return a.db.errSeriesLimit
		}
	}
	q.distinct[key] = struct{}{}
	return nil
}

// admitAtOwner is admit in a cluster. It asks the series' owner only if the room in
// that owner's last answer might not do.
func (a *Appender) admitAtOwner(set index.LabelSet) error {
	if a.quota.exempt || a.inDoubt {
		return nil
	}
	db, pending := a.db, a.unknown.requests
	p, bucket := db.store.Placement(), set.Bucket(db.opts.SaltBuckets)
	owner := ownerOf(p, bucket)
	q, room := a.quota.owners[owner.ID], &db.lanes.of(owner.ID, parcelMethod).room
	if _, admitted := q.inactive[set.Hash()]; admitted || int64(len(q.inactive)+len(pending)-q.asked) < room.Load() {
		return nil
	}
	sets := []index.LabelSet{set}
	for _, r := range pending[q.asked:] {
		if ownerOf(p, r.Labels.Bucket(db.opts.SaltBuckets)) == owner {
			sets = append(sets, r.Labels)
		}
	}
	answer, err := standingAtOwner.callOne(context.Background(), db, bucket, sets)
	if a.inDoubt = err != nil || len(answer.Active) != len(sets); a.inDoubt {
		return nil // Commit meets the fault again
	}
	if q.asked = len(pending); q.inactive == nil {
		q.inactive = map[uint64]struct{}{}
	}
	for i := 1; i < len(sets); i++ {
		if !answer.Active[i] {
			q.inactive[sets[i].Hash()] = struct{}{}
		}
	}
	if a.quota.owners == nil {
		a.quota.owners = map[uint64]ownerQuota{}
	}
	a.quota.owners[owner.ID] = q
	room.Store(answer.Room)
	if _, admitted := q.inactive[set.Hash()]; !admitted && !answer.FirstIsStored && int64(len(q.inactive)) >= answer.Room {
		return db.errSeriesLimit
	}
	return nil
}

// standing is what an owner says of some series.
type standing struct {
	Room          int64
	FirstIsStored bool
	Active        []bool
}

var standingAtOwner = ownerMethod[[]index.LabelSet, standing]{"tsdb.standing", func(db *DB, _ context.Context, _ BucketSet, sets []index.LabelSet) (standing, error) {
	s := standing{Room: db.room(), Active: make([]bool, len(sets))}
	for i, set := range sets {
		// Only the first is surely of a bucket that is open here.
		key, err := db.index.Find(set)
		if i == 0 {
			if s.FirstIsStored = key.ID != 0; err != nil {
				return s, err
			}
		}
		var found [1]*activeEntry
		db.active.lookup(found[:], []Fingerprint{keyFingerprint(key)})
		s.Active[i] = found[0] != nil
	}
	return s, nil
}}

// activeCapacity is the number of active series beyond which a Commit adds none
// to memory. Those left out are looked up in the index each time.
func (a *Appender) activeCapacity() int64 {
	limit := a.db.opts.MaxActiveSeries
	if a.quota.exempt {
		return limit / 2
	}
	return max(2*limit, limit) // the product may overflow
}
