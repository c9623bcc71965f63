package memstore

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halitedb/halite/colstore/column"
)

func TestLongTracksReadBackExactly(t *testing.T) {
	for seed := range uint64(200) {
		rng, tracks := rand.New(rand.NewPCG(seed, 0)), NewTracks(1, nil, 0)
		slot, want := tracks.Slot([]byte{1}), map[int64]column.Number{}
		var at, walk int64
		for range rng.IntN(3000) {
			at, walk = at+1000, walk+rng.Int64N(5)-2
			n := column.FloatNumber(float64(walk))
			if rng.IntN(20) == 0 {
				at += rng.Int64N(1 << rng.IntN(40))
				n = []column.Number{{Bits: rng.Uint64()}, column.IntNumber(int64(rng.Uint64())), {Kind: column.Empty}}[rng.IntN(3)]
			}
			if seed%2 == 1 && rng.IntN(300) == 0 {
				at -= 1000 * rng.Int64N(50)
			}
			form, word := Fold(n)
			tracks.Append(slot, at, form, word)
			want[at] = n
		}
		span := column.Span{From: rng.Int64N(max(at, 1)) / 2, To: rng.Int64N(max(at, 1)) * 2}
		maps.DeleteFunc(want, func(t int64, _ column.Number) bool { return !span.Contains(t) })
		var run column.Run
		snapshot := tracks.Snapshot([]byte{1})
		_ = snapshot.AppendRun(&run, span)
		if !slices.Equal(run.Times, slices.Sorted(maps.Keys(want))) {
			t.Fatalf("seed %d: got %d times, want %d", seed, run.Len(), len(want))
		}
		for i, at := range run.Times {
			if run.At(i) != want[at] {
				t.Fatalf("seed %d, time %d: got %v, want %v", seed, at, run.At(i), want[at])
			}
		}
	}
}
