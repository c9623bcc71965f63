package trackfile

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/storage"
)

type track struct {
	key     []byte
	deleted []column.Span
	run     column.Run
}

func seriesKey(bucket, metric, id int) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32([]byte{byte(bucket)}, uint32(metric)), uint64(id))
}

func sortTracks(tracks []track) []track {
	slices.SortFunc(tracks, func(a, b track) int { return bytes.Compare(a.key, b.key) })
	return slices.CompactFunc(tracks, func(a, b track) bool { return bytes.Equal(a.key, b.key) })
}

func encode(t testing.TB, tracks []track) []byte {
	t.Helper()
	var out bytes.Buffer
	w := NewWriter(blockfile.NewWriter(&out))
	for i := range tracks {
		if err := w.Add(tracks[i].key, tracks[i].deleted, &tracks[i].run); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(); err != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func openFile(t testing.TB, files storage.Storage, data []byte) (*Reader, error) {
	t.Helper()
	if err := storage.WriteFile(files, "tracks", data); err != nil {
		t.Fatal(err)
	}
	file, err := blockfile.Open(files, "tracks", blockfile.NewCache(1<<30))
	if err != nil {
		t.Fatal(err)
	}
	return NewReader(file)
}

func open(t testing.TB, data []byte) *Cursor { return openIn(t, storage.NewMemory(), data) }

func openIn(t testing.TB, files storage.Storage, data []byte) *Cursor {
	t.Helper()
	r, err := openFile(t, files, data)
	if err != nil {
		t.Fatal(err)
	}
	var c Cursor
	c.Reset(r, true)
	return &c
}

// checkTrack reads the cursor's track within the span, behind a cell that must survive.
func checkTrack(t testing.TB, c *Cursor, want *track, within column.Span) {
	t.Helper()
	if !bytes.Equal(c.Key(), want.key) || !slices.Equal(c.Deleted(), want.deleted) {
		t.Fatalf("got track %x deleting %v, want %x deleting %v", c.Key(), c.Deleted(), want.key, want.deleted)
	}
	var got column.Run
	before := column.Number{Kind: column.Kind(want.key[len(want.key)-1] % 2), Bits: 7}
	got.Append(-1, before)
	if err := c.AppendRun(&got, within); err != nil {
		t.Fatalf("track %x: %v", want.key, err)
	}
	first, end := want.run.Search(within)
	if got.Len() != 1+end-first || len(got.Values) != got.Len() || got.Times[0] != -1 || got.At(0) != before {
		t.Fatalf("track %x within %v: got %d cells after %v, want %d", want.key, within, got.Len()-1, got.At(0), end-first)
	}
	for i := first; i < end; i++ {
		if j := 1 + i - first; got.Times[j] != want.run.Times[i] || got.At(j) != want.run.At(i) {
			t.Fatalf("track %x within %v, cell %d: got %v at %d, want %v at %d",
				want.key, within, i, got.At(j), got.Times[j], want.run.At(i), want.run.Times[i])
		}
	}
}

// checkFile walks over a whole file.
func checkFile(t testing.TB, c *Cursor, want []track) {
	t.Helper()
	for i := range want {
		if !c.Next() {
			t.Fatalf("file ends after %d of %d tracks: %v", i, len(want), c.Err())
		}
		checkTrack(t, c, &want[i], column.AllTime())
	}
	if c.Next() || c.Err() != nil {
		t.Fatalf("no clean end after %d tracks: %v", len(want), c.Err())
	}
}

func pick[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

const staleMarker = 0x7ff0000000000002

func randomTimes(rng *rand.Rand) []int64 {
	n := pick(rng, 1, 2, 3, rng.IntN(40), rng.IntN(300), 512, 720, 721, rng.IntN(3000))
	if rng.IntN(40) == 0 {
		n = 1<<14 + rng.IntN(3) - 1 + pick(rng, 0, 1<<14)
	}
	times := make([]int64, n)
	if rng.IntN(8) == 0 {
		for i := range times {
			times[i] = pick(rng, int64(rng.Uint64()), int64(rng.Uint64())>>rng.IntN(64), math.MinInt64, math.MaxInt64)
		}
	} else {
		at, step := pick(rng, 0, -5000, 1_700_000_000_000+rng.Int64N(1e6)), pick[int64](rng, 1, 1000, 15000, 300000)
		jittered, missed, drift := pick(rng, 0, 0, 0.001, 0.2, 1), pick(rng, 0, 0, 0.002, 0.3), pick[int64](rng, 1, 1, 1, 5)
		for i := range times {
			for at += step + rng.Int64N(drift); rng.Float64() < missed; {
				at += step
			}
			if times[i] = at; rng.Float64() < jittered {
				times[i] += rng.Int64N(9)
			}
		}
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// randomSubset drops cells from either end of times and from the middle.
func randomSubset(rng *rand.Rand, times []int64) []int64 {
	times = slices.Clone(times)
	for range 1 + rng.IntN(4) {
		n := len(times)
		i := pick(rng, 0, rng.IntN(n+1))
		times = slices.Delete(times, i, pick(rng, min(i+1, n), i+rng.IntN(n-i+1)/2, max(i, n-n/2)))
	}
	return times
}

// randomSource returns a source of numbers that behaves like some kind of series.
func randomSource(rng *rand.Rand) func() column.Number {
	odd := func() column.Number {
		return pick(rng, column.Number{Kind: column.Empty}, column.Number{Bits: staleMarker}, column.Number{Bits: 1 << 63},
			column.FloatNumber(math.Inf(-1)), column.FloatNumber(1<<63), column.FloatNumber(-1<<63), column.Number{Bits: 1},
			column.Number{Bits: rng.Uint64()}, column.IntNumber(int64(rng.Uint64())>>rng.IntN(64)),
			column.IntNumber(math.MinInt64), column.IntNumber(math.MaxInt64), column.IntNumber(1<<53+1), column.Number{})
	}
	level, sum, last := rng.Int64N(1<<rng.IntN(50)), 0.0, pick(rng, odd(), column.Number{})
	spread, power := float64(int64(1)<<pick(rng, 0, 1, rng.IntN(40))), math.Pow10(rng.IntN(10))
	walk := func() int64 {
		level += int64(rng.NormFloat64() * spread)
		return level
	}
	next := pick(rng,
		odd,
		func() column.Number { return last },
		func() column.Number { return column.IntNumber(walk() * 4096) },
		func() column.Number { return column.FloatNumber(float64(walk())) },
		func() column.Number { return column.FloatNumber(float64(walk()) / power) },
		func() column.Number { return column.FloatNumber(rng.NormFloat64() * power) },
		func() column.Number { return column.FloatNumber(float64(rng.Float32())) },
		func() column.Number {
			sum += math.Round(rng.ExpFloat64()*spread) / power
			return column.FloatNumber(sum)
		},
		func() column.Number {
			if halves := walk(); halves%2 != 0 {
				return column.FloatNumber(float64(halves) / 2)
			}
			return column.IntNumber(level / 2)
		},
	)
	changes, oddities := pick(rng, 1, 1, 0.5, 0.1, 0.001), pick(rng, 0, 0, 0.002, 0.1)
	return func() column.Number {
		if rng.Float64() < oddities {
			return odd()
		}
		if rng.Float64() < changes {
			last = next()
		}
		return last
	}
}

// randomTracks returns tracks that share times and values in all the ways there are.
func randomTracks(rng *rand.Rand, n int) []track {
	keyLen, varied := 1+rng.IntN(maxKeyLen), pick(rng, 2, 256)
	targets := [][]int64{randomTimes(rng), randomTimes(rng), randomTimes(rng)}
	targets = append(targets, randomSubset(rng, targets[0]))
	tracks := make([]track, n)
	for i := range tracks {
		tr := &tracks[i]
		for range keyLen {
			tr.key = append(tr.key, byte(rng.IntN(varied)))
		}
		if rng.IntN(8) == 0 {
			for times := randomTimes(rng); len(times) >= 2 && len(tr.deleted) < 3; times = times[2:] {
				tr.deleted = append(tr.deleted, column.Span{From: times[0], To: times[1]})
			}
		}
		times, source := pick(rng, targets...), randomSource(rng)
		switch rng.IntN(8) {
		case 0:
			times = randomTimes(rng)
		case 1, 2:
			times = randomSubset(rng, times)
		case 3, 4:
			tr.run, times = tracks[rng.IntN(min(i+1, 4))].run, nil
		}
		for _, t := range times {
			tr.run.Append(t, source())
		}
	}
	return sortTracks(tracks)
}
