package tsdb

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// In a cluster an Appender stores nothing itself. It packs its samples into one
// parcel for each owner, this node included, and sends them all at once. It names a
// series by the key that an earlier receipt gave, or else spells out its labels.
//
// An owner calls nobody while it stores a parcel, so commits cannot wait for each
// other in a ring. If it lacks something, it says so, and the sender mends the parcel.

const parcelMethod = "tsdb.parcel"

// maxRoundBytes is the size of the parcels at which the rest of a commit waits for the next round.
const maxRoundBytes = 8 << 20

// forwarder is an Appender's state while it commits in a cluster.
type forwarder struct {
	// pending is, by bucket, the first sample that may not be stored yet.
	pending  []int
	parcelOf []int32 // by bucket
	parcels  []parcel
	places   []seriesPlace // by Ref
}

// seriesPlace is where a series goes in the present round.
type seriesPlace struct {
	number  int32 // in its parcel, from 1; 0 until it is named there
	unknown int32 // its place in the Appender's unknown, if it has no entry
	bucket  uint8
}

// forward is Commit in a cluster. Each bucket's samples are stored in their order.
func (a *Appender) forward(ctx context.Context) error {
	f := &a.forwarder
	if f.pending == nil {
		f.pending, f.parcelOf = make([]int, a.db.opts.SaltBuckets), make([]int32, a.db.opts.SaltBuckets)
	}
	clear(f.pending)
	if a.notice == nil {
		a.notice = a.db.notice.Load()
	}
	for slices.Min(f.pending) < len(a.samples) {
		if err := a.db.node.RetryIdempotent(ctx, func(p *colstore.Placement) error { return a.sendRound(ctx, p) }); err != nil {
			return err
		}
		for i := range f.parcels {
			if err := a.mend(ctx, &f.parcels[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// sendRound sends each owner the next of its samples.
func (a *Appender) sendRound(ctx context.Context, placement *colstore.Placement) (err error) {
	f := &a.forwarder
	a.catchUp()
	a.address(placement)
	end := a.packRound()
	a.db.deliver(ctx, placement, f.parcels)
	for i := range f.parcels {
		p := &f.parcels[i]
		if p.err == nil && p.receipt.outcome == allStored {
			for bucket := range p.buckets.All() {
				f.pending[bucket] = max(f.pending[bucket], end)
			}
			for i, key := range p.receipt.keys {
				a.unknown.requests[p.unknown[i]].Key = key
			}
		}
		err = cmp.Or(err, p.err)
	}
	return cmp.Or(err, a.learnKeys())
}

// address begins a parcel for each owner.
func (a *Appender) address(placement *colstore.Placement) {
	f := &a.forwarder
	f.parcels = f.parcels[:0]
	for bucket := range f.parcelOf {
		owner := ownerOf(placement, bucket)
		i := 0
		for i < len(f.parcels) && f.parcels[i].to.ID != owner.ID {
			i++
		}
		if i == len(f.parcels) {
			f.parcels = slices.Grow(f.parcels, 1)[:i+1]
			f.parcels[i].begin(owner, a.quota.exempt)
		}
		f.parcels[i].buckets.Add(bucket)
		f.parcelOf[bucket] = int32(i)
	}
}

// packRound packs the pending samples before an end, which it returns.
func (a *Appender) packRound() (end int) {
	f, u := &a.forwarder, &a.unknown
	f.places = slices.Grow(f.places[:0], len(a.entries))[:len(a.entries)]
	clear(f.places)
	for i, ref := range u.refs {
		f.places[ref].unknown = int32(i)
	}
	first := slices.Min(f.pending)
	skipped, _ := slices.BinarySearchFunc(a.attached.list, first, func(cell attachment, i int) int { return cell.sample - i })
	attached, size := a.attached.list[skipped:], 0
	for end = first; end < min(len(a.samples), first+maxBatchSamples) && size < maxRoundBytes; end++ {
		s, cells := &a.samples[end], 0
		for cells < len(attached) && attached[cells].sample == end {
			cells++
		}
		place := &f.places[s.ref]
		if e := a.entries[s.ref]; e != nil {
			place.bucket = e.bucket()
		} else if place.number == 0 {
			place.bucket = uint8(u.requests[place.unknown].Labels.Bucket(len(f.pending)))
		}
		if end >= f.pending[place.bucket] {
			p := &f.parcels[f.parcelOf[place.bucket]]
			size -= len(p.message)
			a.pack(p, s, place, attached[:cells])
			size += len(p.message)
		}
		attached = attached[cells:]
	}
	return end
}

// deliver sends the parcels that hold anything, and gives each a receipt or an error. It
// stores this node's own while the others are under way, and so needs no goroutine.
func (db *DB) deliver(ctx context.Context, placement *colstore.Placement, parcels []parcel) {
	for i := range parcels {
		if p := &parcels[i]; p.series > 0 {
			p.await = db.begin(ctx, placement, p.to, parcelMethod, p.message)
		}
	}
	own := max(0, slices.IndexFunc(parcels, func(p parcel) bool { return p.to == db.store.Run() }))
	for i := range parcels {
		if p := &parcels[(own+i)%len(parcels)]; p.await != nil {
			db.awaitReceipt(p)
		}
	}
}

func (db *DB) awaitReceipt(p *parcel) {
	if p.reply, p.err = p.await(p.reply[:0]); p.err == nil {
		p.err = p.receipt.decode(p.reply, len(p.unknown), db.opts.SaltBuckets)
	}
	if p.await = nil; p.err == nil {
		db.lanes.of(p.to.ID, parcelMethod).room.Store(p.receipt.room)
	}
}

// learnKeys lets Lookup find the series whose keys the round's receipts gave. It adds
// them in the order of their arrival, which is that of the next scrape.
func (a *Appender) learnKeys() error {
	u := &a.unknown
	if len(u.refs) == 0 {
		return nil
	}
	// A notice can overtake the receipt with the key that it ends.
	a.db.noticing.Lock()
	defer a.db.noticing.Unlock()
	fingerprints, answers := make([]Fingerprint, 0, len(u.refs)), make([]index.Request, 0, len(u.refs))
	for i, r := range u.requests {
		if r.Key.ID != 0 && a.notice.labelsIfDropped(r.Key, a.db.notice.Load()) == nil {
			fingerprints, answers = append(fingerprints, u.fingerprints[i]), append(answers, r)
		}
		u.requests[i].Key = index.Key{}
	}
	return a.db.known.addAll(fingerprints, answers, a.activeCapacity(), func(int, *activeEntry) {})
}

var errUnannounced = errors.New("a series has left the index without notice")

// mend gets what the owner of a parcel lacked, for the next round.
func (a *Appender) mend(ctx context.Context, p *parcel) error {
	switch p.receipt.outcome {
	case keyIsStale:
		// Its labels are in a notice, since every node has one before a series leaves.
		if a.notice.next.Load() == nil {
			a.db.known.forget(func(key index.Key) (stale, gone bool) { return false, p.buckets.Has(key.Bucket()) })
			return errUnannounced
		}
	case needsUIDs:
		names := make([]string, len(p.unknown))
		for i, place := range p.unknown {
			names[i] = string(a.unknown.requests[place].Labels.Metric())
		}
		uids, err := a.db.assignUIDs(ctx, MetricName, slices.Compact(slices.Clone(names)))
		if err != nil {
			return err
		}
		for i, place := range p.unknown {
			a.unknown.requests[place].Metric = uids[names[i]]
		}
	case allStored:
	}
	return nil
}

// bufferBytes returns the size of the buffers that grow with a commit's labels.
func (f *forwarder) bufferBytes() (size int) {
	for _, p := range f.parcels[:cap(f.parcels)] {
		size += cap(p.message)
	}
	return size
}
