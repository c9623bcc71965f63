package colstore

import (
	"cmp"
	"context"
	"slices"
	"time"
)

const (
	// A load must be high, and divide at one key, for this many checks in a row.
	hotChecksToSplit = 3
	// Neighbours merge when together they are under 1/mergeShare of the split
	// size, and for coldChecksToMerge checks each took under 1/coldRateShare of
	// the split rate.
	mergeShare        = 4
	coldChecksToMerge = 8
	coldRateShare     = 10_000
)

// checkRegions splits and merges until no region is due. Neither copies data or
// holds up a write: both only move a boundary in the manifest.
func (s *Store) checkRegions(ctx context.Context) error {
	for _, table := range s.Tables() {
		for changed := true; changed && ctx.Err() == nil; {
			var err error
			if changed, err = s.checkTable(table); err != nil {
				return err
			}
		}
	}
	return nil
}

func (s *Store) checkTable(table *Table) (changed bool, err error) {
	s.regionsMu.Lock()
	defer s.regionsMu.Unlock()
	l := s.holdLayout()
	defer l.release()
	t := l.tables[table]
	if t == nil || t.disabled {
		return false, nil
	}
	splitSize := cmp.Or(t.schema.SplitSize, s.options.RegionSplitSize)
	sizes, splits := make([]int64, len(t.regions)), make([][]byte, len(t.regions))
	for i, r := range t.regions {
		if !s.owns(r) {
			continue
		}
		if sizes[i] = s.regionBytes(t, i); sizes[i] > splitSize && !t.schema.NoSplits {
			splits[i] = s.sizeSamples(t, i).splitKey(t.splitLengths(true))
		}
		if hot := s.checkLoad(t, r.load); splits[i] == nil && !t.schema.NoSplits {
			splits[i] = hot
		}
	}
	var starts [][]byte
	for i, r := range t.regions {
		// A region that has just taken in its neighbour waits for the next pass.
		joins := i > 0 && splits[i-1] == nil && splits[i] == nil && slices.Equal(starts[len(starts)-1], t.regions[i-1].start) &&
			sizes[i-1]+sizes[i] < splitSize/mergeShare && t.mayMerge(t.regions[i-1], r)
		if !joins {
			starts = append(starts, r.start)
		}
		if len(starts)+len(t.regions)-i > maxRegions {
			splits[i] = nil
		}
		if splits[i] != nil {
			starts = append(starts, splits[i])
		}
		changed = changed || joins || splits[i] != nil
	}
	if !changed {
		return false, nil
	}
	return true, unlessStale(s.setBoundaries(table, t, starts, false))
}

func (t *tableLayout) mayMerge(left, right region) bool {
	return !t.schema.NoMerges && left.Owner == right.Owner && !right.pinned && len(right.start) > t.schema.SplitPrefix &&
		min(left.load.coldChecks, right.load.coldChecks) >= coldChecksToMerge
}

// checkLoad returns a key at which to split a region that stays hot, or nil. The
// key is chosen in one interval and must divide the writes of the next ones too,
// so neither a single hot row nor a moving one, as with rising keys, splits.
func (s *Store) checkLoad(t *tableLayout, load *regionLoad) []byte {
	elapsed := time.Since(load.checked)
	if elapsed < s.options.CheckInterval*9/10 {
		return nil
	}
	s.mu.Lock()
	rate, written := float64(load.writes-load.checkedWrites)/elapsed.Seconds(), load.samples(1)
	load.checked, load.checkedWrites = time.Now(), load.writes
	if rate > 0 {
		load.earlier = load.unflushed().thinned(maxKeySamples)
		load.keys, load.stride, load.countdown = nil, 1, 0
	}
	s.mu.Unlock()

	if load.coldChecks++; rate > float64(s.options.RegionSplitRate)/coldRateShare {
		load.coldChecks = 0
	}
	switch {
	case rate < float64(s.options.RegionSplitRate):
		load.hotChecks, load.candidate = 0, nil
	case load.candidate == nil || !isFair(written.shareBefore(load.candidate)):
		load.hotChecks, load.candidate = 1, written.splitKey(t.splitLengths(false))
	default:
		load.hotChecks++
	}
	if load.hotChecks < hotChecksToSplit {
		return nil
	}
	return load.candidate
}
