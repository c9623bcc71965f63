package tsdb

import (
	"context"
	"math"
	"slices"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb/internal/index"
)

// History tells how far the stored data of an Appender's series reaches. It
// reads a series once, or twice if asked about times out of order, and does not
// see what is committed afterwards. It is valid for as long as the Refs are.
type History struct {
	appender *Appender
	local    historyReader
	known    map[historyKey]reach
	// fetched is how many of the Appender's entries have been asked about, in a cluster.
	fetched int
}

// historyKey is the same for all of a series' Refs.
type historyKey struct {
	entry     *activeEntry
	labelSet  string // if entry is nil
	exemplars bool
}

// reach is the newest time stored at or after from, or math.MinInt64.
type reach struct{ from, newest int64 }

// History returns a History of a's series. Close it when done.
func (a *Appender) History() *History {
	return &History{appender: a, local: historyReader{db: a.db}, known: map[historyKey]reach{}}
}

// Reaches reports whether the series has a sample or histogram at or after t.
// If exemplars is set, it looks for an exemplar instead.
func (h *History) Reaches(ctx context.Context, ref Ref, t int64, exemplars bool) (_ bool, err error) {
	t = min(max(t, MinTime), MaxTime)
	key := historyKey{entry: h.appender.entries[ref], exemplars: exemplars}
	if key.entry == nil {
		u := &h.appender.unknown
		i, _ := slices.BinarySearch(u.refs, ref)
		key.labelSet = string(u.requests[i].Labels)
	}
	if _, asked := h.known[key]; !asked && key.entry != nil && !exemplars && h.appender.db.Clustered() {
		if err := h.fetchAhead(ctx, t); err != nil {
			return false, err
		}
	}
	r, asked := h.known[key]
	if !asked || t < r.from && r.newest < r.from {
		if r.from = t; asked {
			r.from = MinTime
		}
		if r.newest, err = h.newest(ctx, key, r.from); err != nil {
			return false, err
		}
		h.known[key] = r
	}
	return r.newest >= t, nil
}

func (h *History) newest(ctx context.Context, key historyKey, from int64) (int64, error) {
	db, name := h.appender.db, seriesName{Labels: index.LabelSet(key.labelSet)}
	if key.entry != nil {
		name.Key = key.entry.key()
	}
	if !db.Clustered() {
		return h.local.newest(name, from, key.exemplars)
	}
	newest, err := newestAtOwners.callOne(ctx, db, name.bucket(db), newestQuery{[]seriesName{name}, from, key.exemplars})
	return newest[0], err
}

// historySlack is how much earlier than one sample of a request the others may well be, in ms.
const historySlack = 5 * 60 * 1000

// fetchAhead asks at once about all the series that Lookup has found, since a call
// for each would take far longer than reading it.
func (h *History) fetchAhead(ctx context.Context, t int64) error {
	q := newestQuery{From: max(t-historySlack, MinTime)}
	var entries []*activeEntry
	var buckets BucketSet
	for _, e := range h.appender.entries[h.fetched:] {
		if e != nil {
			entries, q.Series = append(entries, e), append(q.Series, seriesName{Key: e.key()})
			buckets.Add(int(e.bucket()))
		}
	}
	h.fetched = len(h.appender.entries)
	answers, err := newestAtOwners.call(ctx, h.appender.db, buckets, q)
	for _, answer := range answers {
		for i, e := range entries {
			if newest, ok := answer[i]; ok {
				h.known[historyKey{entry: e}] = reach{q.From, newest}
			}
		}
	}
	return err
}

// Close releases the files that the History holds open.
func (h *History) Close() { h.local.close() }

// seriesName names a series by its labels or, if those are empty, by its key.
type seriesName struct {
	Key    index.Key
	Labels index.LabelSet `json:",omitempty"`
}

func (n seriesName) bucket(db *DB) int {
	if len(n.Labels) > 0 {
		return n.Labels.Bucket(db.opts.SaltBuckets)
	}
	return n.Key.Bucket()
}

type newestQuery struct {
	Series    []seriesName
	From      int64
	Exemplars bool
}

// newestAtOwners answers for the series in an owner's buckets, by their places in the query.
var newestAtOwners = ownerMethod[newestQuery, map[int]int64]{"tsdb.newest", func(db *DB, _ context.Context, buckets BucketSet, q newestQuery) (_ map[int]int64, err error) {
	h, newest := historyReader{db: db}, map[int]int64{}
	defer h.close()
	for i := 0; i < len(q.Series) && err == nil; i++ {
		if buckets.Has(q.Series[i].bucket(db)) {
			newest[i], err = h.newest(q.Series[i], q.From, q.Exemplars)
		}
	}
	return newest, err
}}

// historyReader reads the series of this node's buckets for a History.
type historyReader struct {
	db     *DB
	reader *Reader // opened when first needed
	run    column.Run
}

// newest returns the newest time stored at or after from, or math.MinInt64.
func (h *historyReader) newest(name seriesName, from int64, exemplars bool) (_ int64, err error) {
	s := Series{Key: name.Key, Labels: name.Labels.Labels()}
	if len(name.Labels) > 0 {
		s.Key, err = h.db.index.Find(name.Labels)
	} else {
		s.Labels, err = h.db.index.LabelsOf(s.Key)
	}
	if err != nil || s.ID == 0 {
		return math.MinInt64, err
	}
	span, part := column.Span{From: from, To: MaxTime}, ReadSamples
	if h.reader == nil {
		if h.reader, err = h.db.newReader(span, h.db.expiry()); err != nil {
			return 0, err
		}
	}
	if h.reader.SetSpan(span); exemplars {
		part = ReadExemplars
	}
	if err := h.reader.readTrack(part, &s, &h.run); err != nil || h.run.Len() == 0 {
		return math.MinInt64, err
	}
	return h.run.Times[h.run.Len()-1], nil
}

func (h *historyReader) close() {
	if h.reader != nil {
		h.reader.Close()
	}
}
