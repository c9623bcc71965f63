package colstore

import (
	"bytes"
	"encoding/hex"
	"errors"
	"slices"
)

// maxRegions bounds how far a table is split.
const maxRegions = 10_000

func isTooLong(key []byte) bool { return len(key) > MaxRowKeySize }

// Split divides the region that holds key there. With no key it divides each
// region that it can at the middle of its data. No merge undoes it by itself.
// A shared store splits and merges only its own regions.
func (t *Table) Split(key []byte) error {
	return t.moveBoundaries(func(tl *tableLayout, starts [][]byte) ([][]byte, error) {
		if len(key) > 0 {
			if slices.ContainsFunc(starts, func(start []byte) bool { return bytes.Equal(start, key) }) {
				return nil, invalid("a region already starts at %q", key)
			}
			return append(starts, slices.Clone(key)), nil
		}
		for i, r := range tl.regions {
			if !t.store.owns(r) {
				continue
			}
			if middle := t.store.sizeSamples(tl, i).splitKey(tl.splitLengths(true)); middle != nil {
				starts = append(starts, middle)
			}
		}
		return starts, nil
	})
}

// Merge joins the region that starts at key to the one before it.
func (t *Table) Merge(key []byte) error {
	return t.moveBoundaries(func(_ *tableLayout, starts [][]byte) ([][]byte, error) {
		i := slices.IndexFunc(starts, func(start []byte) bool { return bytes.Equal(start, key) })
		if i <= 0 {
			return nil, invalid("no two regions meet at %q", key)
		}
		return slices.Delete(starts, i, i+1), nil
	})
}

func (t *Table) moveBoundaries(move func(*tableLayout, [][]byte) ([][]byte, error)) error {
	for {
		if err := t.tryMoveBoundaries(move); !errors.Is(err, errStale) {
			return t.store.announce(err)
		}
	}
}

func (t *Table) tryMoveBoundaries(move func(*tableLayout, [][]byte) ([][]byte, error)) error {
	s := t.store
	s.regionsMu.Lock()
	defer s.regionsMu.Unlock()
	l := s.holdLayout()
	defer l.release()
	tl, err := l.serving(t)
	if err != nil {
		return err
	}
	var starts [][]byte
	for _, r := range tl.regions {
		starts = append(starts, r.start)
	}
	if starts, err = move(tl, starts); err != nil {
		return err
	}
	if slices.ContainsFunc(starts, isTooLong) {
		return invalid("a split key may have up to %d bytes", MaxRowKeySize)
	}
	if len(starts) > max(maxRegions, len(tl.regions)) {
		return invalid("a table cannot be split into more than %d regions", maxRegions)
	}
	slices.SortFunc(starts, bytes.Compare)
	return s.setBoundaries(t, tl, starts, true)
}

// setBoundaries makes the table's regions start at the given keys, the new ones
// pinned or not, unless they are no longer those seen. The caller holds regionsMu.
func (s *Store) setBoundaries(table *Table, seen *tableLayout, starts [][]byte, pinNew bool) error {
	var before, after *tableLayout
	err := s.edit(func(next *layout) error {
		if before = next.tables[table]; before == nil {
			return about(table.name, ErrNoTable)
		}
		if !before.hasRegionsOf(seen) {
			return errStale
		}
		regions := make([]region, len(starts))
		for i, start := range starts {
			keys := KeyRange{Start: start}
			if i+1 < len(starts) {
				keys.End = starts[i+1]
			}
			first, end := before.regionsIn(keys)
			old := before.regions[first]
			if regions[i] = old; before.keys(first).equals(keys) {
				continue
			}
			sameStart := slices.Equal(old.start, start)
			regions[i] = newRegion(start, sameStart && old.pinned || !sameStart && pinNew, old.tenure)
			for _, r := range before.regions[first:end] {
				if !s.owns(r) {
					return about(table.name, ErrNotOwner)
				}
				regions[i].Epoch = max(regions[i].Epoch, r.Epoch)
			}
		}
		after = newTableLayout(before.tableState, regions, before.pieces)
		next.tables[table] = after
		return nil
	}, nil)
	if err != nil {
		return err
	}
	s.reportBoundaries(table, after, before, "region split", s.counters.splits.Add)
	s.reportBoundaries(table, before, after, "regions merged", s.counters.merges.Add)
	return nil
}

// reportBoundaries logs and counts the boundaries that a has and b lacks.
func (s *Store) reportBoundaries(table *Table, a, b *tableLayout, event string, count func(int64) int64) {
	for _, r := range a.regions {
		if !slices.Equal(b.regions[b.locate(r.start)].start, r.start) {
			count(1)
			s.options.Logger.Info(event, "table", table.Name(), "key", hex.EncodeToString(r.start))
		}
	}
}

// inheritLoads shares out the unflushed bytes of closed regions as their sampled
// rows fall.
func inheritLoads(before, after *tableLayout) {
	for _, old := range before.regions {
		heir := after.regions[after.locate(old.start)]
		from, to := old.load, heir.load
		if from == to || old.Owner != heir.Owner {
			continue
		}
		samples := from.unflushed()
		total := samples.total()
		if total == 0 {
			to.activeBytes, to.frozenBytes = to.activeBytes+from.activeBytes, to.frozenBytes+from.frozenBytes
			continue
		}
		for _, s := range samples {
			to = after.regions[after.locate(s.key)].load
			to.earlier = append(to.earlier, s)
			to.activeBytes += int64(float64(from.activeBytes) * s.weight / total)
			to.frozenBytes += int64(float64(from.frozenBytes) * s.weight / total)
		}
	}
}
