package intseq

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func randomSequence(rng *rand.Rand) []int64 {
	values := make([]int64, rng.IntN(1<<rng.IntN(11)+1))
	scale := math.Exp2(rng.Float64() * []float64{2, 2, 20, 62}[rng.IntN(4)])
	draw := []func() int64{
		func() int64 { return int64(rng.NormFloat64() * scale) },
		func() int64 { return int64(rng.ExpFloat64() * scale) },
		func() int64 { return int64(rng.Uint64()) >> rng.IntN(64) },
		func() int64 { return []int64{math.MinInt64, 0, math.MaxInt64}[rng.IntN(3)] },
	}
	usual, share := draw[rng.IntN(len(draw))], []float64{0, 0.02, 0.5, 1, 1}[rng.IntN(5)]
	center, factor := draw[2]()*rng.Int64N(2), []int64{1, 1, 3, 4096, math.MinInt64}[rng.IntN(5)]
	for i := range values {
		if values[i] = center; rng.IntN(500) == 0 {
			values[i] += factor * draw[2]()
		} else if rng.Float64() < share {
			values[i] += factor * usual()
		}
	}
	for range rng.IntN(maxOrder + 1) {
		for i := 1; i < len(values); i++ {
			values[i] += values[i-1]
		}
	}
	return values
}

func checkRange(t *testing.T, d *Decoder, src []byte, values []int64, from, end int) {
	t.Helper()
	got := make([]int64, end-from)
	if err := Decode(d, got, src, from); err != nil || !slices.Equal(got, values[from:end]) {
		t.Fatalf("values %d to %d of % x: got %d and error %v, want %d", from, end, src, got, err, values[from:end])
	}
}

func TestAnyRangeComesBack(t *testing.T) {
	var e Encoder
	var d Decoder
	rng, seen := rand.New(rand.NewPCG(1, 1)), map[byte]bool{}
	for range 10_000 {
		values := randomSequence(rng)
		src := e.Append(nil, values)
		checkRange(t, &d, src, values, 0, len(values))
		end := rng.IntN(len(values) + 1)
		checkRange(t, &d, src, values, rng.IntN(end+1), end)
		if len(src) > 0 {
			seen[src[0]&(hasCenter-1)] = true
		}
	}
	if want := int(sparse+1) * (maxOrder + 1); len(seen) != want {
		t.Errorf("%d of %d pairs of coding and order were tried", len(seen), want)
	}
}

func TestSizeIsNearTheEntropy(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	f := func(name string, entropyBits float64, draw func() float64) {
		var e Encoder
		values, size := make([]int64, 1000), 0
		for range 20 {
			for i := 1; i < len(values); i++ {
				values[i] = values[i-1] + int64(math.Floor(draw()))
			}
			size += len(e.Append(nil, values))
		}
		if got := float64(size) * 8 / 20 / 1000; got > entropyBits+0.3 {
			t.Errorf("%s: %.2f bits a value, for an entropy of %.2f", name, got, entropyBits)
		}
	}
	for _, scale := range []float64{2, 5, 100, 1e6} {
		f(fmt.Sprint("normal ", scale), math.Log2(scale*math.Sqrt(2*math.Pi*math.E)), func() float64 { return (rng.NormFloat64() + 9) * scale })
		f(fmt.Sprint("exponential ", scale), math.Log2(scale*math.E), func() float64 { return rng.ExpFloat64() * scale })
		f(fmt.Sprint("Cauchy ", scale), math.Log2(scale*4*math.Pi), func() float64 { return rng.NormFloat64() / rng.NormFloat64() * scale })
	}
	f("rare events", 0.14, func() float64 { return rng.Float64() + 0.02 })
}

// The tables are computed, not stored, so a change in them would misread every
// file. This also shows that each platform computes the same ones.
func TestModelsNeverChange(t *testing.T) {
	hash := sha256.New()
	for id := range uint64(len(models)) {
		m := shapeOf(id).model()
		for _, c := range []*coder{m.singles(), m.pairs()} {
			var table []byte
			for _, t := range c.decoding[:1<<c.stateBits] {
				table = binary.LittleEndian.AppendUint64(table, uint64(t))
			}
			hash.Write(table)
		}
	}
	if got, want := fmt.Sprintf("%.16x", hash.Sum(nil)), "ad1f436ca3223afbd10b45abac8bfea3"; got != want {
		t.Errorf("got tables with hash %s, want %s", got, want)
	}
}

// FuzzDecode also codes whatever it decodes, which gives the encoder odd input.
func FuzzDecode(f *testing.F) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 50 {
		values := randomSequence(rng)
		f.Add(new(Encoder).Append(nil, values[:min(len(values), 100)]), uint8(0), uint8(100))
	}
	f.Fuzz(func(t *testing.T, src []byte, skip, n uint8) {
		var d Decoder
		if values := make([]int64, n); Decode(&d, values, src, int(skip)) == nil {
			checkRange(t, &d, new(Encoder).Append(nil, values), values, 0, len(values))
		}
	})
}
