package tsdb

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/halitedb/halite/tsdb/internal/index"
)

// removeFromIndex applies a removal, and adds the metrics that lost a series to a
// set. The caller has shut the gate.
func (db *DB) removeFromIndex(ctx context.Context, r *index.Removal, metrics map[string]bool) error {
	var approve func(context.Context, index.Dropped) error
	if db.node != nil {
		approve = db.announce
	}
	dropped, changed, err := db.index.Remove(ctx, r, approve)
	if !changed {
		return err
	}
	dropped.Metrics(metrics)
	if db.node == nil {
		db.giveNotice(r.Concerns, dropped)
	} else {
		db.active.forgetRemoved(r.Concerns, dropped)
	}
	return nil
}

// removalNotice tells an Appender of a removal from the index that came between
// its Lookup and its Commit. The DB holds only the blank notice at the end of the
// chain, so the others last just as long as some Appender may need them.
type removalNotice struct {
	dropped index.Dropped
	next    atomic.Pointer[removalNotice] // nil while this one is blank
}

// labelsIfDropped looks for a key in the notices from n up to end.
func (n *removalNotice) labelsIfDropped(key index.Key, end *removalNotice) index.LabelSet {
	for ; n != end; n = n.next.Load() {
		if set := n.dropped[key]; set != nil {
			return set
		}
	}
	return nil
}

// giveNotice makes Lookup and the Appenders that have used it aware of a removal
// from the concerned series.
func (db *DB) giveNotice(concerned func(index.Key) bool, dropped index.Dropped) {
	db.noticing.Lock()
	defer db.noticing.Unlock()
	db.known.forgetRemoved(concerned, dropped)
	notice, blank := db.notice.Load(), &removalNotice{}
	notice.dropped = dropped
	notice.next.Store(blank)
	db.notice.Store(blank)
}

// catchUp makes the entries that were looked up before a removal good again. A
// series that was dropped meanwhile is resolved as a new one.
func (a *Appender) catchUp() {
	if a.notice == nil || a.notice.next.Load() == nil {
		return
	}
	end := a.notice
	for end.next.Load() != nil {
		end = end.next.Load()
	}
	old := a.unknown
	u := unknownSeries{text: old.text}
	for ref, e := range a.entries {
		if i, found := slices.BinarySearch(old.refs, Ref(ref)); found {
			u.add(Ref(ref), old.fingerprints[i], old.requests[i])
		}
		if e == nil {
			continue
		}
		e.window.Store(0) // it may have left the table, where the removal did this
		if set := a.notice.labelsIfDropped(e.key(), end); set != nil {
			u.add(Ref(ref), e.fingerprint, index.Request{Labels: set})
			a.entries[ref] = nil
		}
	}
	a.unknown, a.notice = u, end
}

// droppedSeries is a series that is about to leave the index.
type droppedSeries struct {
	Key    index.Key
	Labels index.LabelSet
}

// announceDrops is given series of one bucket.
var announceDrops = announcement[[]droppedSeries]{"tsdb.drop", func(db *DB, _ context.Context, list []droppedSeries) error {
	dropped := make(index.Dropped, len(list))
	for _, s := range list {
		dropped[s.Key] = s.Labels
	}
	db.giveNotice(func(key index.Key) bool { return len(list) > 0 && key.Salt == list[0].Key.Salt }, dropped)
	return nil
}}

// announce gives every node notice of series before they leave the index. A node
// that knows a series only by its key has no other way to get its labels back.
func (db *DB) announce(ctx context.Context, dropped index.Dropped) error {
	list := make([]droppedSeries, 0, len(dropped))
	for key, set := range dropped {
		list = append(list, droppedSeries{key, set})
	}
	for part := range chunks(list, func(s droppedSeries) int { return len(s.Labels) }) {
		if err := announceDrops.call(ctx, db, part); err != nil {
			return err
		}
	}
	return nil
}
