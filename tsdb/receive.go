package tsdb

import (
	"context"
	"errors"
	"slices"

	"github.com/halitedb/halite/tsdb/internal/index"
)

// receivedSeries holds the series of a parcel, by Ref. Those that it spells out have the zero key.
type receivedSeries struct {
	keys         []index.Key
	fingerprints []Fingerprint
}

func (r *receivedSeries) add(key index.Key) Ref {
	r.keys, r.fingerprints = append(r.keys, key), append(r.fingerprints, keyFingerprint(key))
	return Ref(len(r.keys) - 1)
}

// keyFingerprint is that under which an owner keeps an active series, however it was
// spelled and whichever node it came through. No two keys share one.
func keyFingerprint(key index.Key) Fingerprint {
	const odd = 0x9e3779b97f4a7c15
	hash := key.ID*odd + (uint64(key.Metric)<<8 | uint64(key.Salt))
	hash = (hash ^ hash>>32) * odd
	return Fingerprint{hash ^ hash>>32, key.ID}
}

var errStaleKey = errors.New("the series has left the index")

// workPerParcelByte is about the memory that storing a parcel takes, for each of its bytes.
const workPerParcelByte = 8

// parcelMemory bounds the work on the parcels of all senders together. It is apart from
// whatever bounds the requests that they came in: a sender holds that while it waits for
// an owner, so nodes that shared one bound would wait for each other in a ring.
func (o *Options) parcelMemory() int64 { return o.Memory / 2 }

// receive stores a parcel, and appends its receipt to reply.
func (db *DB) receive(ctx context.Context, version uint64, message, reply []byte) ([]byte, error) {
	work := min(workPerParcelByte*int64(len(message)), db.opts.parcelMemory()) // one that needs it all runs alone
	if err := db.receiving.Acquire(ctx, work); err != nil {
		return nil, err
	}
	defer db.receiving.Release(work)
	a := db.Appender()
	defer a.Close()
	buckets, err := a.unpack(message)
	if err != nil {
		return nil, err
	}
	var r receipt
	switch err := a.storeReceived(ctx, version, buckets); {
	case errors.Is(err, errStaleKey):
		r.outcome = keyIsStale
	case errors.Is(err, index.ErrNeedsUID):
		r.outcome = needsUIDs
	case err != nil:
		return nil, err
	default:
		for _, request := range a.unknown.requests {
			r.keys = append(r.keys, request.Key)
		}
	}
	r.room = db.room()
	return r.appendTo(reply), nil
}

func (a *Appender) storeReceived(ctx context.Context, version uint64, buckets BucketSet) error {
	// Opening a bucket reads from storage, which a hand-over should not have to wait for.
	if _, err := a.db.claim(buckets); err != nil {
		return err
	}
	a.db.gate.RLock()
	defer a.db.gate.RUnlock()
	if err := a.db.claimAsOf(version, buckets); err != nil {
		return err
	}
	if err := a.findReceived(); err != nil {
		return err
	}
	return a.store(ctx)
}

// findReceived gives an entry to each series that came by key.
func (a *Appender) findReceived() error {
	r := &a.received
	a.entries = slices.Grow(a.entries, len(r.keys))[:len(r.keys)]
	a.db.active.lookupRuns(a.entries, r.fingerprints)
	var idle unknownSeries
	spelled := a.unknown.refs
	for ref, e := range a.entries {
		if len(spelled) > 0 && spelled[0] == Ref(ref) {
			spelled = spelled[1:]
		} else if e == nil {
			if ok, err := a.db.index.Holds(r.keys[ref]); err != nil {
				return err
			} else if !ok {
				return errStaleKey
			}
			idle.add(Ref(ref), r.fingerprints[ref], index.Request{Key: r.keys[ref]})
		}
	}
	if len(idle.refs) == 0 {
		return nil
	}
	return a.activate(&idle)
}
