package tsdb

import (
	"context"
	"math"
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
	"github.com/halitedb/halite/tsdb/retention"
)

// Ref names a series to the Appender that gave it out, until that Appender's
// next Commit or Close.
type Ref uint32

// NoRef is Lookup's answer for a series that needs resolving.
const NoRef Ref = math.MaxUint32

// maxBatchSamples keeps the largest commits within what colstore takes at once.
const maxBatchSamples = 1 << 18

// Appender gathers samples and commits them together. It belongs to one
// goroutine, holds no lock between calls, and allocates nothing for known series.
type Appender struct {
	db *DB
	// The times that were acceptable for every series when the clock was last read.
	oldest, horizon int64
	// aged is the series whose retention was last looked up.
	aged struct {
		ref    Ref
		period retention.Period
	}
	notice *removalNotice // the DB's, from before the first Lookup

	entries  []*activeEntry // by Ref; nil until a resolved series is found
	samples  []pendingSample
	unknown  unknownSeries
	quota    seriesQuota
	marked   []markedEntry
	attached attachments
	metadata map[string]Metadata // changes, by metric

	// In a cluster, an Appender either forwards samples or has received them.
	forwarder forwarder
	received  receivedSeries
	// inDoubt means that an owner did not answer, so that asking more would only take long.
	inDoubt bool

	labels []Label // scratch
	index  *index.Writer
	batch  *colstore.Batch
}

type pendingSample struct {
	time int64
	bits uint64
	ref  Ref
	kind column.Kind
}

// markedEntry is a series whose presence in a window is being made durable.
type markedEntry struct {
	entry  *activeEntry
	window index.Window
}

// unknownSeries holds the series given to Resolve, in parallel slices.
type unknownSeries struct {
	refs         []Ref // ascending
	fingerprints []Fingerprint
	requests     []index.Request
	text         index.LabelSet // the requests' label sets, end to end
}

func (u *unknownSeries) add(ref Ref, key Fingerprint, r index.Request) {
	u.refs, u.fingerprints, u.requests = append(u.refs, ref), append(u.fingerprints, key), append(u.requests, r)
}

// Appender returns an empty Appender. Close it when done.
func (db *DB) Appender() *Appender {
	if a, ok := db.appenders.Get().(*Appender); ok {
		return a
	}
	return &Appender{db: db, horizon: math.MinInt64, index: db.index.NewWriter(), batch: db.store.NewBatch()}
}

// Lookup appends to dst a Ref for each key, or NoRef where the series has not
// been written lately. It is fastest with many keys at once.
func (a *Appender) Lookup(dst []Ref, keys []Fingerprint) []Ref {
	if a.notice == nil {
		a.notice = a.db.notice.Load()
	}
	first := len(a.entries)
	a.entries = slices.Grow(a.entries, len(keys))[:first+len(keys)]
	if a.db.Clustered() {
		a.db.known.lookupRuns(a.entries[first:], keys)
	} else {
		a.db.known.lookup(a.entries[first:], keys)
	}
	for i, e := range a.entries[first:] {
		if e == nil {
			dst = append(dst, NoRef)
		} else {
			dst = append(dst, Ref(first+i))
		}
	}
	return dst
}

// Resolve returns a Ref for the series with these labels, in any order; those
// with an empty value are dropped. Once a sample of the series is committed,
// Lookup finds it under key. Resolve neither changes nor keeps labels, and its
// only error is a *Refusal.
func (a *Appender) Resolve(key Fingerprint, labels []Label) (Ref, error) {
	u := &a.unknown
	a.labels = append(a.labels[:0], labels...)
	text, err := appendLabelSet(u.text, a.labels)
	clear(a.labels)
	if err == nil {
		err = a.admit(key, text[len(u.text):])
	}
	if err != nil {
		return NoRef, err
	}
	ref := Ref(len(a.entries))
	a.entries = append(a.entries, nil)
	u.add(ref, key, index.Request{Labels: text[len(u.text):]})
	u.text = text
	return ref, nil
}

func (a *Appender) labelsOf(ref Ref) (labels.Labels, error) {
	if i, found := slices.BinarySearch(a.unknown.refs, ref); found {
		return a.unknown.requests[i].Labels.Labels(), nil
	}
	return a.db.labelsOf(a.entries[ref].key())
}

// Append adds a sample at t milliseconds since 1970. Its only error is a
// *Refusal, after which the other samples can still be committed.
func (a *Appender) Append(ref Ref, t int64, n column.Number) error {
	if t < a.oldest || t > a.horizon {
		if err := a.checkTime(ref, t); err != nil {
			return err
		}
	}
	a.samples = append(a.samples, pendingSample{t, n.Bits, ref, n.Kind})
	return nil
}

func (a *Appender) checkTime(ref Ref, t int64) error {
	now, ahead := a.db.opts.Now().UnixMilli(), a.db.opts.MaxFuture
	a.oldest, a.horizon = max(a.db.policy.Load().shortest.KeepFrom(now), MinTime), min(now+ahead.Milliseconds(), MaxTime)
	switch {
	case t < MinTime:
		return refuse(ReasonTimeOutOfRange, "the timestamp %d ms is before the earliest that can be stored, %d", t, int64(MinTime))
	case t > a.horizon:
		return refuse(ReasonTooFarAhead, "the timestamp %d ms (%s) is more than %s in the future; check its unit and the sender's clock",
			t, time.UnixMilli(t).UTC().Format(time.RFC3339), ahead)
	case t < a.oldest:
		return a.checkAge(ref, t, now)
	}
	return nil
}

// Size returns about how many bytes the samples that await Commit take, that Commit included.
func (a *Appender) Size() int {
	const perSample, perUnknownSeries, perMetadata = 64, 192, 256
	return perSample*len(a.samples) + perUnknownSeries*len(a.unknown.refs) + perMetadata*len(a.metadata) +
		2*(len(a.unknown.text)+len(a.attached.values))
}

// Commit stores the samples. They are durable and queries find them when it
// returns nil. Any error is a fault that may pass; some samples may have been
// stored, and all may be sent again. Either way the Appender is then empty and
// ready for more.
func (a *Appender) Commit(ctx context.Context) error {
	defer a.reset()
	if a.db.closed.Load() {
		return colstore.ErrClosed
	}
	if err := a.commitMetadata(ctx); err != nil || len(a.samples) == 0 {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	if a.db.node != nil {
		return a.forward(ctx)
	}
	a.db.gate.RLock()
	defer a.db.gate.RUnlock()
	a.catchUp()
	return a.store(ctx)
}

// store writes the samples to this node's store. The caller shares the gate.
func (a *Appender) store(ctx context.Context) error {
	if len(a.unknown.refs) > 0 {
		if err := a.findUnknown(ctx); err != nil {
			return err
		}
	}
	for first := 0; first < len(a.samples); {
		end, err := a.putAttachments(min(first+maxBatchSamples, len(a.samples)))
		if err != nil {
			return err
		}
		samples := a.samples[first:end]
		first = end
		a.fillBatch(samples)
		if err := a.commitPresence(ctx); err != nil {
			return err
		}
		if err := a.batch.Commit(ctx); err != nil {
			return err
		}
		a.db.appended.Add(int64(len(samples)))
	}
	return nil
}

// findUnknown gives an entry to each resolved series that has a sample.
func (a *Appender) findUnknown(ctx context.Context) error {
	u := &a.unknown
	next := 0 // samples mostly come in the order of their series
	for _, s := range a.samples {
		if a.entries[s.ref] != nil {
			continue
		}
		if next == len(u.refs) || u.refs[next] != s.ref {
			next, _ = slices.BinarySearch(u.refs, s.ref)
		}
		u.requests[next].Window = index.WindowOf(s.time)
		next++
	}
	n := 0
	for i, r := range u.requests {
		if r.Window != 0 {
			u.refs[n], u.fingerprints[n], u.requests[n] = u.refs[i], u.fingerprints[i], r
			n++
		}
	}
	clear(u.requests[n:])
	u.refs, u.fingerprints, u.requests = u.refs[:n], u.fingerprints[:n], u.requests[:n]
	if err := a.index.Resolve(ctx, u.requests); err != nil {
		return err
	}
	for i := 0; a.db.node != nil && i < n; i++ {
		u.fingerprints[i] = keyFingerprint(u.requests[i].Key)
	}
	return a.activate(u)
}

// activate gives entries to series whose requests are answered.
func (a *Appender) activate(u *unknownSeries) error {
	return a.db.active.addAll(u.fingerprints, u.requests, a.activeCapacity(), func(i int, e *activeEntry) { a.entries[u.refs[i]] = e })
}

// fillBatch moves the samples to the batch and notes which need the index.
func (a *Appender) fillBatch(samples []pendingSample) {
	var last markedEntry
	for i := range samples {
		s := &samples[i]
		e := a.entries[s.ref]
		if w := index.WindowOf(s.time); e.window.Load() != uint32(w) && last != (markedEntry{e, w}) {
			last = markedEntry{e, w}
			a.marked = append(a.marked, last)
		}
		if s.kind != notASample {
			a.batch.Append(&e.handle, s.time, column.Number{Kind: s.kind, Bits: s.bits})
		}
	}
}

// commitPresence makes the index ready for the samples. An entry learns of its
// window only afterwards, so that another Appender, which finds the entry in the
// meantime, waits for the index too.
func (a *Appender) commitPresence(ctx context.Context) error {
	if len(a.marked) == 0 {
		return nil
	}
	for _, m := range a.marked {
		a.index.Mark(m.entry.key(), m.window)
	}
	if err := a.index.Commit(ctx); err != nil {
		return err
	}
	for _, m := range a.marked {
		m.entry.window.Store(uint32(m.window))
	}
	clear(a.marked)
	a.marked = a.marked[:0]
	return nil
}

func (a *Appender) reset() {
	u := &a.unknown
	clear(a.entries)
	clear(a.marked)
	clear(u.requests)
	a.entries, a.samples, a.marked = a.entries[:0], a.samples[:0], a.marked[:0]
	*u = unknownSeries{u.refs[:0], u.fingerprints[:0], u.requests[:0], u.text[:0]}
	a.attached.reset()
	a.received = receivedSeries{a.received.keys[:0], a.received.fingerprints[:0]}
	a.quota, a.inDoubt = seriesQuota{}, false
	a.horizon, a.metadata, a.notice, a.aged.period = math.MinInt64, nil, nil, 0
	a.batch.Reset()
}

// Close drops what was not committed. The Appender must not be used afterwards.
func (a *Appender) Close() {
	a.reset()
	// One huge request must not leave its buffers in use for good.
	if cap(a.samples)+cap(a.entries) <= maxBatchSamples && cap(a.unknown.text)+cap(a.attached.values)+a.forwarder.bufferBytes() <= 4<<20 {
		a.db.appenders.Put(a)
	}
}
