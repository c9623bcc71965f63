package activity

import (
	"maps"
	"slices"
	"time"
)

const maxMinutes = 24 * 60

// A Minute has the number of series that were created in the minute before Time.
type Minute struct {
	Time  int64 `json:"time"`
	Count int64 `json:"count"`
}

// RecordSeries takes the number of series that have been created since the database opened.
func (h *History) RecordSeries(now time.Time, created int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	end := now.Truncate(time.Minute).Add(time.Minute).UnixMilli()
	if n := len(h.created); n == 0 || h.created[n-1].Time < end {
		h.created = append(h.created[max(0, n+1-maxMinutes):], Minute{Time: end})
	}
	h.created[len(h.created)-1].Count += created - h.seriesCreated
	h.seriesCreated = created
}

// Minutes returns those of the last day, oldest first.
func (h *History) Minutes() []Minute {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.created)
}

// MergeMinutes adds up the minutes of several nodes.
func MergeMinutes(minutes []Minute) []Minute {
	counts, merged := map[int64]int64{}, []Minute{}
	for _, m := range minutes {
		counts[m.Time] += m.Count
	}
	for _, t := range slices.Sorted(maps.Keys(counts)) {
		merged = append(merged, Minute{t, counts[t]})
	}
	return merged
}
