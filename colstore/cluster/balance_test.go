package cluster

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
)

func totals(loads []Load, homes []int, nodes int, of func(Load) float64) []float64 {
	sums := make([]float64, nodes)
	for u, load := range loads {
		sums[homes[u]] += of(load)
	}
	slices.Sort(sums)
	return sums
}

func writes(l Load) float64    { return l.WriteRate }
func gigabytes(l Load) float64 { return float64(l.Bytes >> 30) }
func count(Load) float64       { return 1 }

func TestBalanceFromOneNode(t *testing.T) {
	check := func(loads []Load, of func(Load) float64, want ...float64) {
		t.Helper()
		assert.Equal(t, want, totals(loads, balance(loads, make([]int, len(loads)), len(want)), len(want), of))
	}
	units := func(n int, l Load) []Load { return slices.Repeat([]Load{l}, n) }
	buckets, idle := units(16, Load{WriteRate: 1000}), units(6, Load{})
	check(slices.Concat(idle, buckets), writes, 5000, 5000, 6000)
	check(slices.Concat(idle, buckets), count, 7, 7, 8)
	check(slices.Concat(idle, units(6, Load{Bytes: 1 << 30})), gigabytes, 2, 2, 2)
	check(idle, count, 2, 2, 2)
	check(idle[:1], count, 0, 1)
	check(nil, count, 0, 0)
	// A unit that outweighs all others gets a node to itself.
	check(slices.Concat(buckets, units(1, Load{WriteRate: 50_000})), writes, 8000, 8000, 50_000)
	// Cold data is spread too.
	cold := slices.Concat(units(9, Load{Bytes: 1 << 30}), buckets)
	check(cold, gigabytes, 3, 3, 3)
	check(cold, writes, 5000, 5000, 6000)
}

func TestJoiningNodeCostsFewMoves(t *testing.T) {
	loads := slices.Repeat([]Load{{WriteRate: 1000, Bytes: 1 << 30}}, 16)
	before := balance(loads, make([]int, 16), 3)
	for u, home := range balance(loads, before, 4) {
		assert.Contains(t, []int{before[u], 3}, home)
	}
}

func TestNoiseMovesNothing(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	for nodes := 2; nodes <= 20; nodes++ {
		noisy := func() (loads []Load) {
			for range 16 {
				loads = append(loads, Load{WriteRate: 950 + 100*rng.Float64(), Bytes: 1<<30 + rng.Int64N(1<<26)})
			}
			return append(loads, make([]Load, 5)...)
		}
		homes := balance(noisy(), make([]int, 21), nodes)
		moves := 0
		for range 200 {
			next := balance(noisy(), homes, nodes)
			for u := range 16 {
				if next[u] != homes[u] {
					moves++
				}
			}
			homes = next
		}
		assert.LessOrEqual(t, moves, 1, "on %d nodes", nodes)
	}
}

func TestBalanceSettles(t *testing.T) {
	for seed := range uint64(500) {
		rng := rand.New(rand.NewPCG(seed, 0))
		nodes := 1 + rng.IntN(8)
		var loads []Load
		var homes []int
		var sum, largest float64
		for range 1 + rng.IntN(60) {
			l := Load{WriteRate: float64(rng.IntN(2)) * (500 + rng.ExpFloat64()*1000), Bytes: rng.Int64N(1 << rng.IntN(34))}
			loads, homes = append(loads, l), append(homes, rng.IntN(1+rng.IntN(nodes)))
			sum, largest = sum+l.WriteRate, max(largest, l.WriteRate)
		}
		after := balance(loads, homes, nodes)
		require.Equal(t, after, balance(loads, after, nodes), "seed %d", seed)
		mean := sum / float64(nodes)
		require.LessOrEqual(t, slices.Max(totals(loads, after, nodes, writes)), max(outerHigh*mean, mean+1.5*largest), "seed %d", seed)
	}
}

func TestMeter(t *testing.T) {
	var m meter
	at := func(second int) time.Time { return time.Unix(int64(second), 0) }
	region := func(writes int64) colstore.RegionInfo {
		return colstore.RegionInfo{Table: "t", Bytes: 7, Writes: writes, Reads: 2 * writes}
	}
	check := func(second int, writes int64, want Load, wantMeasured bool) {
		t.Helper()
		m.record(at(second), []colstore.RegionInfo{region(writes)})
		load, measured := m.load(at(second), region(writes))
		assert.Equal(t, []any{want, wantMeasured}, []any{load, measured})
	}
	check(0, 500, Load{Bytes: 7}, false)
	check(1, 600, Load{7, 100, 200}, true)
	for second := 2; second < meterSamples; second++ {
		check(second, 600, Load{7, 100 / float64(second), 200 / float64(second)}, true)
	}
	check(meterSamples, 600, Load{Bytes: 7}, true)
	check(meterSamples+1, 10, Load{Bytes: 7}, false) // the counts have started again
}
