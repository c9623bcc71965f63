// Package workload makes the samples and queries of the benchmark.
//
// Invariants:
//   - The same Options give the same bytes and the same queries.
//   - A series belongs to one shard, and its times ascend strictly.
//   - Every value is finite and every time is in the past, so that no server has a reason to drop a sample.
package workload

import (
	"math/rand/v2"
	"time"

	"github.com/prometheus/prometheus/model/labels"
)

// Shards is how many connections carry a load.
const Shards = 8

// A Dataset is a set of series that are scraped side by side. It is a recipe: samples are made as they are read.
type Dataset []source

// A source is a group of series scraped in rounds. Times are in milliseconds.
type source struct {
	start, interval int64
	rounds          int
	// unsent rounds at the start are played only to bring the series to their state.
	unsent int
	// open builds the series of one shard and returns the function that plays their rounds, in order.
	open func(shard) scraper
}

// A scraper emits the samples of the round that begins at time t.
type scraper func(round int, t int64, emit emitter)

type emitter func(s *series, t int64, v float64)

type series struct {
	labels labels.Labels

	// Filled in by Batches on the first sample.
	head, tail []byte // the encoding of the labels, before and after the time and value
	total      *Total
}

// A period is a range of time that data covers.
type period struct {
	end    time.Time
	length time.Duration
}

func (p period) scraped(interval time.Duration, open func(shard) scraper) source {
	return source{
		start:    p.end.Add(-p.length).UnixMilli(),
		interval: interval.Milliseconds(),
		rounds:   int(p.length / interval),
		open:     open,
	}
}

// continued returns the samples that follow those of s, for the given time.
func (s source) continued(length time.Duration) source {
	s.unsent = s.rounds
	s.rounds += int(length.Milliseconds() / s.interval)
	return s
}

// play emits one shard's samples, the oldest round first, for as long as more returns true.
func (d Dataset) play(sh shard, emit emitter, more func() bool) {
	scrapers, rounds := make([]scraper, len(d)), make([]int, len(d))
	for i, s := range d {
		scrapers[i] = s.open(sh)
	}
	due := func(i int) int64 { return d[i].start + int64(rounds[i])*d[i].interval }
	for more() {
		next := -1
		for i, s := range d {
			if rounds[i] < s.rounds && (next < 0 || due(i) < due(next)) {
				next = i
			}
		}
		if next < 0 {
			return
		}
		to := emit
		if rounds[next] < d[next].unsent {
			to = func(*series, int64, float64) {}
		}
		scrapers[next](rounds[next], due(next), to)
		rounds[next]++
	}
}

type shard int

// owns scatters a source's series over the shards, as Prometheus's hash of the labels does.
func (sh shard) owns(ordinal int) bool {
	return shard(rand.NewPCG(uint64(ordinal), 0).Uint64()%Shards) == sh
}

// A stream names one use of random numbers, so that no two uses draw the same ones.
type stream uint64

const (
	hostStream stream = iota
	gaugeStream
	instanceStream
	machineStream
	podStream
)

// random returns the generator of one host, series or the like. It does not depend on the shard or the scale.
func (s stream) random(seed uint64, ordinal int) *rand.Rand {
	return rand.New(rand.NewPCG(seed, uint64(s)<<56|uint64(ordinal)))
}

func pick[T any](rng *rand.Rand, from ...T) T { return from[rng.IntN(len(from))] }
