package colstore

import (
	"bytes"
	"math"
	"slices"
)

// minShare is the least part of a region that a split may cut off.
const minShare = 0.2

// keySamples are row keys that each stand for some bytes or some writes.
type keySamples []keySample

type keySample struct {
	key    []byte
	weight float64
}

// samples shares a total weight among the sampled rows. It needs mu.
func (l *regionLoad) samples(total int64) (samples keySamples) {
	for _, key := range l.keys {
		samples = append(samples, keySample{key, float64(total) / float64(len(l.keys))})
	}
	return samples
}

// unflushed returns rows that stand for the bytes in the memtables. It needs mu.
func (l *regionLoad) unflushed() keySamples {
	recent := l.activeBytes + l.frozenBytes - int64(l.earlier.total())
	return slices.Concat(l.earlier, l.samples(max(recent, 0)))
}

// thinned joins neighbours until about n samples are left, with the same weight in all.
func (samples keySamples) thinned(n int) (fewer keySamples) {
	samples.sort()
	step := samples.total() / float64(n)
	for _, s := range samples {
		if last := len(fewer) - 1; last >= 0 && fewer[last].weight < step {
			fewer[last].weight += s.weight
		} else {
			fewer = append(fewer, s)
		}
	}
	return fewer
}

func (samples keySamples) sort() {
	slices.SortFunc(samples, func(a, b keySample) int { return bytes.Compare(a.key, b.key) })
}

func (s *Store) sizeSamples(t *tableLayout, region int) keySamples {
	s.mu.RLock()
	samples := t.regions[region].load.unflushed()
	s.mu.RUnlock()
	for _, pieces := range t.byRegion[region] {
		for _, p := range pieces {
			for key, size := range p.samples(t.keys(region)) {
				samples = append(samples, keySample{slices.Clone(key), float64(size)})
			}
		}
	}
	return samples
}

// splitLength is a key length to try for a split, and the least part of the
// region that it must cut off.
type splitLength struct {
	length   int
	minShare float64
}

// splitLengths lists the places to split, best first: between prefixes, between
// groups of tracks, between periods, and between any rows. A cut inside a group
// shares out size but not load, which moves on to the next period.
func (t *tableLayout) splitLengths(forSize bool) []splitLength {
	lengths := []splitLength{{t.schema.SplitPrefix, math.SmallestNonzeroFloat64}}
	for _, f := range t.families {
		if p := f.packing; p != nil {
			lengths = append(lengths, splitLength{p.PeriodOffset, minShare})
			if !forSize {
				return lengths
			}
			lengths = append(lengths, splitLength{p.PeriodOffset + periodSize, minShare})
		}
	}
	return append(lengths, splitLength{MaxRowKeySize, minShare})
}

// splitKey returns the key that divides the weight most evenly, at the first of
// the lengths that does well enough, or nil.
func (samples keySamples) splitKey(lengths []splitLength) []byte {
	samples.sort()
	total := samples.total()
	for _, l := range lengths {
		var best []byte
		before, bestShare := 0.0, 0.0
		for i := 1; i < len(samples); i++ {
			before += samples[i-1].weight
			key, share := samples[i].key[:min(l.length, len(samples[i].key))], min(before, total-before)/total
			if share > bestShare && bytes.Compare(samples[i-1].key, key) < 0 {
				best, bestShare = key, share
			}
		}
		if bestShare >= l.minShare {
			return slices.Clone(best)
		}
	}
	return nil
}

func (samples keySamples) total() (total float64) {
	for _, s := range samples {
		total += s.weight
	}
	return total
}

func (samples keySamples) shareBefore(key []byte) float64 {
	before := slices.DeleteFunc(slices.Clone(samples), func(s keySample) bool { return bytes.Compare(s.key, key) >= 0 })
	return before.total() / samples.total()
}

func isFair(share float64) bool { return share >= minShare && share <= 1-minShare }
