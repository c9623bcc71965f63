package codec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halitedb/halite/colstore/column"
)

func runOf(n int, value func(i int) column.Number) *column.Run {
	var run column.Run
	for i := range n {
		run.Append(int64(i), value(i))
	}
	return &run
}

func checkValues(t *testing.T, run *column.Run) (size int) {
	t.Helper()
	src := new(Encoder).AppendValues(nil, run)
	got := column.Run{Times: run.Times}
	if err := new(Decoder).ReadValues(&got, src, 0); err != nil {
		t.Fatal(err)
	}
	for i := range run.Len() {
		if got.At(i) != run.At(i) {
			t.Fatalf("cell %d: got %v, want %v", i, got.At(i), run.At(i))
		}
	}
	return len(src)
}

func TestValueSizes(t *testing.T) {
	const n = 7200
	const overhead = 15 * n / noisyChunkLen
	rng, sum := rand.New(rand.NewPCG(1, 1)), 0.0
	f := func(name string, maxSize int, value func(i int) column.Number) {
		if size := checkValues(t, runOf(n, value)); size > maxSize {
			t.Errorf("%s: %d bytes, want at most %d", name, size, maxSize)
		}
	}
	floats := func(name string, maxSize int, value func(i int) float64) {
		f(name, maxSize, func(i int) column.Number { return column.FloatNumber(value(i)) })
	}
	byteValue := func() float64 { return float64(rng.IntN(256)) }
	floats("zero", 0, func(int) float64 { return 0 })
	floats("constant", 3, func(int) float64 { return 1 })
	f("marker at the end", 7, func(i int) column.Number { return column.Number{Bits: (infinityBits + 2) * uint64(i/(n-1))} })
	floats("steady counter", 100, func(i int) float64 { return float64(i) * 15 })
	floats("pages", n+overhead, func(int) float64 { return 1e9 + 4096*byteValue() })
	floats("decimals", n+overhead, func(int) float64 { return byteValue() / 1000 })
	floats("tiny decimals", n+overhead, func(int) float64 { return byteValue() / 1e20 })
	floats("sum of decimals", n*14/10, func(int) float64 {
		sum += byteValue() / 1000
		return sum
	})
	floats("float32", 3*n, func(int) float64 { return float64(1 + rng.Float32()) })
	floats("random", 7*n, func(int) float64 { return rng.Float64() })
	floats("decimals and NaNs", n*3/2, func(i int) float64 { return []float64{byteValue() / 10, math.NaN()}[i/100%2] })
	f("whole numbers as Ints", n*12/10, func(int) column.Number {
		halves := rng.Int64N(256)
		return []column.Number{column.IntNumber(halves / 2), column.FloatNumber(float64(halves) / 2)}[halves%2]
	})
}

func checkTimes(t *testing.T, times []int64, goal Goal, within column.Span) {
	t.Helper()
	src := new(Encoder).AppendTimes(nil, times, 77, goal)
	got, first, err := new(Decoder).ReadTimes(nil, src, 77, within, AllPositions())
	from, end := (&column.Run{Times: times}).Search(within)
	if err != nil || !slices.Equal(got, times[from:end]) || from < end && first != from {
		t.Fatalf("within %v: got %d from %d and error %v, want %d from %d", within, got, first, err, times[from:end], from)
	}
}

func TestTimesComeBackForEitherGoal(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for range 1000 {
		step, jitter, missEvery := 1+rng.Int64N(1<<rng.IntN(20)), 1+rng.Int64N(1<<rng.IntN(10)), 2<<rng.IntN(12)
		var times []int64
		for i := range 1 + rng.Int64N(1500) {
			if i == 0 || rng.IntN(missEvery) > 0 {
				times = append(times, i*step+rng.Int64N(jitter))
			}
		}
		slices.Sort(times)
		times = slices.Compact(times)
		edge := func() int64 { return times[rng.IntN(len(times))] + rng.Int64N(3) - 1 }
		for _, goal := range []Goal{Small, Fast} {
			checkTimes(t, times, goal, column.AllTime())
			checkTimes(t, times, goal, column.Span{From: edge(), To: edge()})
		}
	}
}

// The fuzz targets also code whatever they decode, which gives the encoders odd input.

func FuzzReadTimes(f *testing.F) {
	for _, goal := range []Goal{Small, Fast} {
		f.Add(new(Encoder).AppendTimes(nil, []int64{10, 20, 31, 40, 50}, 0, goal), int64(15), int64(45), uint8(1))
	}
	f.Add(new(Encoder).AppendTimes(nil, []int64{10, 20, 30, 60, 70}, 0, Small), int64(math.MinInt64), int64(math.MaxInt64), uint8(0))
	f.Fuzz(func(t *testing.T, src []byte, from, to int64, first uint8) {
		within := column.Span{From: from, To: to}
		times, _, err := new(Decoder).ReadTimes(nil, src, 0, within, Positions{int(first), 2000})
		if slices.Sort(times); err == nil {
			checkTimes(t, slices.Compact(times), first%2 == 0, within)
		}
	})
}

func FuzzReadValues(f *testing.F) {
	for kinds := range 3 {
		run := runOf(800, func(i int) column.Number {
			return []column.Number{column.FloatNumber(0.1 * float64(i%9)), column.IntNumber(int64(i)), {Kind: column.Empty}}[i%(kinds+1)]
		})
		f.Add(new(Encoder).AppendValues(nil, run), uint16(700), uint8(100))
	}
	f.Fuzz(func(t *testing.T, src []byte, first uint16, n uint8) {
		if run := (column.Run{Times: make([]int64, n)}); new(Decoder).ReadValues(&run, src, int(first)) == nil {
			checkValues(t, &run)
		}
	})
}
