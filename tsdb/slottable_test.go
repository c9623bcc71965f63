package tsdb

import (
	"math/rand/v2"
	"slices"
	"testing"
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
