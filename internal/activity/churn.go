package activity

import (
	"maps"
	"slices"
	"sync"
	"time"
)

const maxMinutes = 24 * 60

// A Minute has the number of series that were created in the minute before Time.
type Minute struct {
	Time  int64 `json:"time"`
	Count int64 `json:"count"`
}

// Churn is the pace at which series are created. The zero value is ready, and safe for concurrent use.
type Churn struct {
	mu      sync.Mutex
	total   int64 // as last recorded
	minutes []Minute
}

// Record takes the number of series that have been created since the database opened.
func (c *Churn) Record(now time.Time, created int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	end := now.Truncate(time.Minute).Add(time.Minute).UnixMilli()
	if n := len(c.minutes); n == 0 || c.minutes[n-1].Time < end {
		c.minutes = append(c.minutes[max(0, n+1-maxMinutes):], Minute{Time: end})
	}
	c.minutes[len(c.minutes)-1].Count += created - c.total
	c.total = created
}

// Minutes returns those of the last day, oldest first.
func (c *Churn) Minutes() []Minute {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.minutes)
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
