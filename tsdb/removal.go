package tsdb

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// removalNotice tells an Appender of a removal from the index that came between
// its Lookup and its Commit. The DB holds only the blank notice at the end of the
// chain, so the others last just as long as some Appender may need them.
type removalNotice struct {
	dropped index.Dropped
	next    atomic.Pointer[removalNotice] // nil while this one is blank
}

// removeFromIndex applies a removal, and adds the metrics that lost a series to a
// set. The caller has shut the gate.
func (db *DB) removeFromIndex(ctx context.Context, r *index.Removal, metrics map[string]bool) error {
	dropped, changed, err := db.index.Remove(ctx, r)
	if !changed {
		return err
	}
	dropped.Metrics(metrics)
	db.active.forget(func(key index.Key) (stale, gone bool) {
		stale = r.Concerns(key)
		return stale, stale && dropped[key] != nil
	})
	notice, blank := db.notice.Load(), &removalNotice{}
	notice.dropped = dropped
	notice.next.Store(blank)
	db.notice.Store(blank)
	return nil
}

// catchUp makes the entries that were looked up before a removal good again. A
// series that was dropped meanwhile is resolved as a new one.
func (a *Appender) catchUp() {
	if a.notice == nil || a.notice.next.Load() == nil {
		return
	}
	old := a.unknown
	u := unknownSeries{text: old.text}
	for ref, e := range a.entries {
		if i, found := slices.BinarySearch(old.refs, Ref(ref)); found {
			u.add(Ref(ref), old.fingerprints[i], old.requests[i].Labels)
		}
		if e == nil {
			continue
		}
		e.window.Store(0) // it may have left the table, where the removal did this
		for n := a.notice; n.next.Load() != nil; n = n.next.Load() {
			if set, ok := n.dropped[e.key()]; ok {
				u.add(Ref(ref), e.fingerprint, set)
				a.entries[ref] = nil
			}
		}
	}
	a.unknown = u
}

// familySuffixes lead from the name of a metric family to those of its series.
var familySuffixes = []string{"", "_total", "_created", "_count", "_sum", "_bucket", "_gcount", "_gsum", "_info"}

// dropMetadata deletes that of the metrics' families which have no series left.
func (db *DB) dropMetadata(ctx context.Context, metrics map[string]bool) error {
	if len(metrics) == 0 {
		return nil
	}
	c := &db.metadata
	c.changing.Lock()
	defer c.changing.Unlock()
	all, err := db.Metadata(ctx, "")
	if err != nil || len(all) == 0 {
		return err
	}
	inUse, err := db.LabelValues(ctx, column.AllTime(), metricLabel)
	if err != nil {
		return err
	}
	batch := db.store.NewBatch()
	for _, m := range all {
		lost, left := false, false
		for _, suffix := range familySuffixes {
			_, found := slices.BinarySearch(inUse, m.Metric+suffix)
			lost, left = lost || metrics[m.Metric+suffix], left || found
		}
		if lost && !left {
			deletion := colstore.Deletion{Columns: colstore.Columns{Family: metadataFamily}, Times: new(column.AllTime())}
			batch.Mutate(db.meta, colstore.NewMutation([]byte(m.Metric)).Delete(deletion))
		}
	}
	c.mu.Lock()
	c.stored = nil
	c.total.Store(0)
	c.mu.Unlock()
	return batch.Commit(ctx)
}

// sampleProbe lets the index ask a Reader for samples, expired or not.
type sampleProbe struct{ *Reader }

func (db *DB) openProbe() (index.Probe, error) {
	r, err := db.newReader(column.AllTime(), nil)
	if err != nil {
		return nil, err
	}
	return sampleProbe{r}, nil
}

// HasSample counts exemplars too, as presence does.
func (p sampleProbe) HasSample(key index.Key, span column.Span) (bool, error) {
	series := &Series{Key: key}
	p.SetSpan(span)
	err := p.readBeside(&p.columns, p.db.samples, series)
	if err == nil && p.beside.Len() == 0 {
		err = p.readBeside(&p.exemplarTimes, p.db.exemplarTimes, series)
	}
	return p.beside.Len() > 0, err
}
