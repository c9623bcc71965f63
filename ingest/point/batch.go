package point

import (
	"bytes"
	"context"
	"sync"

	"github.com/halitedb/halite/tsdb"
)

// probeSize is how many series are looked up at once: enough for their cache
// misses to overlap, few enough that their text is still in the CPU's cache.
const probeSize = 128

// A Format is the door's half of a Batch.
type Format interface {
	// Labels checks and decodes the metric and tags of p, in dst's memory.
	// Its verdict must depend on their bytes alone, because it is remembered.
	Labels(dst []tsdb.Label, p *Point) ([]tsdb.Label, error)
	// Refused is told of each point that will not be stored, in the order of
	// the input.
	Refused(p *Point, err error)
}

// A Batch gathers points for one commit. It is for one goroutine at a time.
type Batch struct {
	appender *tsdb.Appender
	door     tsdb.Door
	format   Format
	accepted int

	waiting int // points and keys in use
	points  [probeSize]Point
	keys    [probeSize]tsdb.Fingerprint
	refs    [probeSize]tsdb.Ref
	tagsKey tsdb.Fingerprint // of the last waiting point's tags
	labels  []tsdb.Label
}

var batches = sync.Pool{New: func() any { return new(Batch) }}

// NewBatch returns an empty batch, which the caller must Close. All batches
// of one door must spell series in the same way.
func NewBatch(db *tsdb.DB, door tsdb.Door, format Format) *Batch {
	b := batches.Get().(*Batch)
	b.appender, b.door, b.format = db.Appender(), door, format
	return b
}

// Next returns the place for the next point, which holds leftovers. The caller
// fills it and then calls Add.
func (b *Batch) Next() *Point { return &b.points[b.waiting] }

// Add takes in the point at Next, or refuses it if err is not nil. The point's
// text must not change before Flush.
func (b *Batch) Add(err error) {
	p := b.Next()
	if err != nil {
		b.Flush()
		b.format.Refused(p, err)
		return
	}
	b.fingerprint(&b.keys[b.waiting], p)
	if b.waiting++; b.waiting == probeSize {
		b.Flush()
	}
}

// fingerprint hashes metric and tags apart, because collectors send many metrics
// in a row with the same tags. Crossing the halves keeps their roles distinct.
func (b *Batch) fingerprint(key *tsdb.Fingerprint, p *Point) {
	if b.waiting == 0 || !bytes.Equal(p.Tags, b.points[b.waiting-1].Tags) {
		b.tagsKey = tsdb.FingerprintOf(b.door, p.Tags)
	}
	metric := tsdb.FingerprintOf(b.door, p.Metric)
	key[0], key[1] = metric[0]+b.tagsKey[1], metric[1]+b.tagsKey[0]
}

// Flush accepts or refuses every point added so far. The batch then has no
// more need of their text.
func (b *Batch) Flush() {
	if b.waiting == 0 {
		return
	}
	for i, ref := range b.appender.Lookup(b.refs[:0], b.keys[:b.waiting]) {
		p := &b.points[i]
		var err error
		if ref == tsdb.NoRef {
			ref, err = b.resolve(b.keys[i], p)
		}
		if err == nil {
			err = b.appender.Append(ref, p.Time, p.Value)
		}
		if err != nil {
			b.format.Refused(p, err)
			continue
		}
		b.accepted++
	}
	b.waiting = 0
}

func (b *Batch) resolve(key tsdb.Fingerprint, p *Point) (tsdb.Ref, error) {
	labels, err := b.format.Labels(b.labels, p)
	if err != nil {
		return tsdb.NoRef, err
	}
	b.labels = labels
	return b.appender.Resolve(key, labels)
}

// Accepted returns how many points Flush has accepted.
func (b *Batch) Accepted() int { return b.accepted }

// Size returns about how many bytes the accepted points take.
func (b *Batch) Size() int { return b.appender.Size() }

// Backfill is [tsdb.Appender.Backfill].
func (b *Batch) Backfill() { b.appender.Backfill() }

// Commit makes the points that Flush has accepted durable. It does not call
// the Format. An error is a fault that may pass.
func (b *Batch) Commit(ctx context.Context) error { return b.appender.Commit(ctx) }

// Close drops what was not committed and ends the use of b.
func (b *Batch) Close() {
	b.appender.Close()
	*b = Batch{} // a pooled batch must not keep its input alive
	batches.Put(b)
}
