package cluster

import (
	"context"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore"
)

// meterSamples makes rates the mean of three balance intervals: by default, of a usual scrape interval.
const meterSamples = 7

// meter turns the counts of a node's regions into rates.
type meter struct {
	mu      sync.Mutex
	samples map[regionID][]sample // oldest first
}

type regionID struct{ table, start, end string }

func identify(table string, start, end []byte) regionID {
	return regionID{table, string(start), string(end)}
}

type sample struct {
	at            time.Time
	writes, reads int64
}

// history returns a region's samples, unless its counts have started again. It needs mu.
func (m *meter) history(r colstore.RegionInfo) []sample {
	samples := m.samples[identify(r.Table, r.Start, r.End)]
	if last := len(samples) - 1; last < 0 || r.Writes < samples[last].writes || r.Reads < samples[last].reads {
		return nil
	}
	return samples
}

// record samples regions, and forgets all others.
func (m *meter) record(now time.Time, regions []colstore.RegionInfo) {
	m.mu.Lock()
	defer m.mu.Unlock()
	next := make(map[regionID][]sample, len(regions))
	for _, r := range regions {
		samples := append(m.history(r), sample{now, r.Writes, r.Reads})
		next[identify(r.Table, r.Start, r.End)] = samples[max(0, len(samples)-meterSamples):]
	}
	m.samples = next
}

// load reports false, and no rates, for a region that has not been here for a whole interval between samples.
func (m *meter) load(now time.Time, r colstore.RegionInfo) (_ Load, measured bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	samples := m.history(r)
	if len(samples) < 2 {
		return Load{Bytes: r.Bytes}, false
	}
	first := samples[0]
	seconds := max(now.Sub(first.at), time.Millisecond).Seconds()
	return Load{r.Bytes, float64(r.Writes-first.writes) / seconds, float64(r.Reads-first.reads) / seconds}, true
}

func (n *Node) measure(context.Context) error {
	n.meter.record(time.Now(), n.ownRegions())
	return nil
}

func (n *Node) ownRegions() (regions []colstore.RegionInfo) {
	for _, r := range n.store.Regions() {
		if r.Owner == n.name {
			regions = append(regions, r)
		}
	}
	return regions
}
