package tsdb

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halitedb/halite/tsdb/internal/index"
)

func TestSlotTableMatchesList(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	var table slotTable
	table.resize(minTableSlots)
	var want []slot
	for step := range uint32(4000) {
		if growing := step%1000 < 500; len(want) == 0 || growing == (rng.IntN(4) > 0) {
			// Few hashes, about zero, make long chains that wrap round.
			want = append(want, newSlot(rng.Uint32N(64)-32, step))
			table.add(want[len(want)-1])
		} else {
			i := rng.IntN(len(want))
			table.remove(want[i])
			want = slices.Delete(want, i, i+1)
		}
		found := 0
		for hash := range uint32(64) {
			for position := range table.candidates(hash - 32) {
				if found++; step%100 == 0 && !slices.Contains(want, newSlot(hash-32, position)) {
					t.Fatalf("step %d: found position %d, which was removed", step, position)
				}
			}
		}
		if found != len(want) {
			t.Fatalf("step %d: found %d of %d slots", step, found, len(want))
		}
	}
}

func TestLookupRunsFindsWhatLookupFinds(t *testing.T) {
	s := newSender(t, Options{}, devops, 3*chunkEntries)
	s.scrape(100, len(s.keys), midnight)
	s.active.forget(func(key index.Key) (stale, gone bool) { return false, key.ID%50 == 0 })
	shuffled := slices.Clone(s.keys)
	rand.New(rand.NewPCG(1, 1)).Shuffle(len(shuffled), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for _, keys := range [][]Fingerprint{s.keys, s.keys[97:], shuffled} {
		got, want := make([]*activeEntry, len(keys)), make([]*activeEntry, len(keys))
		s.active.lookupRuns(got, keys)
		if s.active.lookup(want, keys); !slices.Equal(got, want) {
			t.Errorf("the entries of %d keys differ", len(keys))
		}
	}
}
