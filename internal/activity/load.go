// Package activity remembers, in memory, the load on a node's regions and the pace at
// which it creates series.
//
// Invariants:
//   - Frames end at multiples of their span, so those of different nodes line up.
//   - The frames of an answer do not overlap.
//   - Memory is bounded, whatever the number of regions: the oldest frames go first.
package activity

import (
	"cmp"
	"encoding/hex"
	"slices"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore"
)

// Interval is how often a [History] wants to be told the counts.
const Interval = 2 * time.Second

// maxLoads bounds a tier to about 5 MB.
const maxLoads = 200_000

// A History of the load on regions is safe for concurrent use.
type History struct {
	mu     sync.Mutex
	at     int64 // of the latest counts; all times are in ms
	counts map[regionKey]counts
	tiers  []*tier // finest first
}

type regionKey struct{ table, start, end string }

type counts struct {
	key           *regionKey // shared by all of the region's loads
	writes, reads int64
}

type load struct {
	key           *regionKey
	writes, reads float32 // per second
	bytes         int64
}

type frame struct {
	end   int64
	loads []load // in order of table and key
}

// A tier keeps frames of one span.
type tier struct {
	span, reach int64
	frames      []frame
	loads       int                // in all frames
	sums        map[*regionKey]sum // towards the next frame
}

type sum struct{ writes, reads, n float32 }

// NewHistory returns an empty History.
func NewHistory() *History {
	newTier := func(span, reach time.Duration) *tier {
		return &tier{span: span.Milliseconds(), reach: reach.Milliseconds(), sums: map[*regionKey]sum{}}
	}
	return &History{tiers: []*tier{
		newTier(Interval, 10*time.Minute), newTier(30*time.Second, 2*time.Hour), newTier(10*time.Minute, 24*time.Hour),
	}}
}

// Record takes the counts of all regions, and keeps the load of those that have the owner.
func (h *History) Record(now time.Time, regions []colstore.RegionInfo, owner string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	at := now.UnixMilli()
	seconds := float32(max(at-h.at, 1)) / 1000
	latest, loads := make(map[regionKey]counts, len(regions)), []load(nil)
	for _, r := range regions {
		key := regionKey{r.Table, string(r.Start), string(r.End)}
		before := h.counts[key]
		if r.Writes < before.writes || r.Reads < before.reads { // it has been opened again
			before.writes, before.reads = 0, 0
		}
		shared := cmp.Or(before.key, &key)
		latest[key] = counts{shared, r.Writes, r.Reads}
		if r.Owner == owner {
			loads = append(loads, load{shared, float32(r.Writes-before.writes) / seconds, float32(r.Reads-before.reads) / seconds, r.Bytes})
		}
	}
	if h.counts != nil {
		for _, t := range h.tiers {
			t.add(h.at, at, loads)
		}
	}
	h.at, h.counts = at, latest
}

// add takes the loads between two times. A frame has the regions that there were at its
// end, each with its mean over the part of the span in which it existed.
func (t *tier) add(from, to int64, loads []load) {
	for _, l := range loads {
		s := t.sums[l.key]
		t.sums[l.key] = sum{s.writes + l.writes, s.reads + l.reads, s.n + 1}
	}
	end := to - to%t.span
	if end <= from || len(t.frames) > 0 && end <= t.frames[len(t.frames)-1].end { // the clock may go back
		return
	}
	means := make([]load, len(loads))
	for i, l := range loads {
		s := t.sums[l.key]
		means[i] = load{l.key, s.writes / s.n, s.reads / s.n, l.bytes}
	}
	clear(t.sums)
	t.frames, t.loads = append(t.frames, frame{end, means}), t.loads+len(means)
	for len(t.frames) > 1 && (t.loads > maxLoads || t.frames[0].end <= end-t.reach) {
		t.loads -= len(t.frames[0].loads)
		t.frames[0], t.frames = frame{}, t.frames[1:]
	}
}

// A Frame is the load on a table's regions in the Span before Time.
type Frame struct {
	Time    int64    `json:"time"`
	Span    int64    `json:"span"`
	Regions []Region `json:"regions"`
}

// Region is one region's part of a [Frame].
type Region struct {
	Start  string  `json:"start"` // hex; empty at the table's ends
	End    string  `json:"end"`
	Node   string  `json:"node"`
	Writes float32 `json:"writes"` // cells per second
	Reads  float32 `json:"reads"`
	Bytes  int64   `json:"bytes"`
}

// Frames returns, oldest first, the frames of a table that end after since and no later
// than until. The older they are the coarser, at boundaries that depend on until alone.
func (h *History) Frames(table string, since, until int64, node string) (frames []Frame) {
	h.mu.Lock()
	defer h.mu.Unlock()
	newest := until
	for i, t := range h.tiers {
		oldest := until - t.reach
		if i+1 < len(h.tiers) {
			coarser := h.tiers[i+1].span
			oldest += coarser - oldest%coarser
		}
		for _, f := range slices.Backward(t.frames) {
			if max(oldest, since) < f.end && f.end <= newest {
				if regions := f.regions(table, node); len(regions) > 0 {
					frames = append(frames, Frame{f.end, t.span, regions})
				}
			}
		}
		newest = oldest
	}
	slices.Reverse(frames)
	return frames
}

func (f frame) regions(table, node string) (regions []Region) {
	for _, l := range f.loads {
		if l.key.table == table {
			regions = append(regions, Region{hex.EncodeToString([]byte(l.key.start)), hex.EncodeToString([]byte(l.key.end)), node, l.writes, l.reads, l.bytes})
		}
	}
	return regions
}

// MergeFrames joins the frames of several nodes.
func MergeFrames(frames []Frame) []Frame {
	slices.SortStableFunc(frames, func(a, b Frame) int { return cmp.Compare(a.Time, b.Time) })
	merged := []Frame{}
	for _, f := range frames {
		if last := len(merged) - 1; last >= 0 && merged[last].Time == f.Time {
			merged[last].Regions = append(merged[last].Regions, f.Regions...)
		} else {
			merged = append(merged, f)
		}
	}
	for _, f := range merged {
		slices.SortFunc(f.Regions, func(a, b Region) int { return cmp.Compare(a.Start, b.Start) })
	}
	return merged
}
