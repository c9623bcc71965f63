package trackfile

import (
	"bytes"
	"errors"
	"io"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/storage"
)

func TestTracksComeBackExactly(t *testing.T) {
	for seed := range uint64(60) {
		rng := rand.New(rand.NewPCG(seed, 0))
		tracks := randomTracks(rng, pick(rng, 0, 1, 40, 40, 40, 40, 40, 400))
		c := open(t, encode(t, tracks))
		checkFile(t, c, tracks)
		for range 2 * len(tracks) {
			checkSeek(t, rng, c, tracks)
		}
	}
}

// checkSeek seeks a key at or near a track's, and reads random spans from there on.
func checkSeek(t *testing.T, rng *rand.Rand, c *Cursor, tracks []track) {
	key := slices.Clone(pick(rng, tracks...).key)
	key[len(key)-1] += pick[byte](rng, 0, 0, 1, 255)
	key = pick(rng, key, key, key[:rng.IntN(len(key))], append(key, 0))
	i, _ := slices.BinarySearchFunc(tracks, key, func(tr track, key []byte) int { return bytes.Compare(tr.key, key) })
	for found := c.Seek(key); ; i++ {
		if found != (i < len(tracks)) || c.Err() != nil {
			t.Fatalf("after seeking %x: found is %v at track %d of %d: %v", key, found, i, len(tracks), c.Err())
		}
		if !found {
			return
		}
		edge := func() int64 {
			if times := tracks[i].run.Times; len(times) > 0 && rng.IntN(8) > 0 {
				return pick(rng, times...) + rng.Int64N(3) - 1
			}
			return pick[int64](rng, math.MinInt64, 0, math.MaxInt64)
		}
		from, to := edge(), edge()
		checkTrack(t, c, &tracks[i], pick(rng,
			column.Span{From: min(from, to), To: max(from, to)}, column.Span{From: from, To: to}, column.Span{From: to, To: to}))
		switch next := rng.IntN(3); {
		case next == 0:
			return
		case next == 1 && i+1 < len(tracks):
			found = c.Seek(tracks[i+1].key)
		default:
			found = c.Next()
		}
	}
}

func TestAscendingSeeksReadEachBlockOnce(t *testing.T) {
	tracks := make([]track, 3*blockTracks)
	for i := range tracks {
		tracks[i].key = seriesKey(0, 0, 10*i+5)
	}
	files, reads := storage.NewMemory(), 0
	c := openIn(t, files, encode(t, tracks))
	files.SetFault(func(_, _ string) error {
		reads++
		return nil
	})
	c.Reset(c.reader, false)
	for id := range 11 * len(tracks) {
		if next := (id + 4) / 10; c.Seek(seriesKey(0, 0, id)) != (next < len(tracks)) {
			t.Fatalf("wrong result of seeking ID %d", id)
		} else if next < len(tracks) {
			checkTrack(t, c, &tracks[next], column.AllTime())
		}
	}
	if reads != 3 {
		t.Errorf("got %d reads, want 3", reads)
	}
}

func TestFailedReadsAreReported(t *testing.T) {
	tracks := fleet(2, 100, false)
	files, broken := storage.NewMemory(), errors.New("broken disk")
	c := openIn(t, files, encode(t, tracks))
	if !c.Seek(tracks[50].key) {
		t.Fatal(c.Err())
	}
	files.SetFault(func(_, _ string) error { return broken })
	var run column.Run
	if err := c.AppendRun(&run, column.AllTime()); !errors.Is(err, broken) || run.Len() > 0 {
		t.Errorf("without the dictionary: got %d cells and error %v", run.Len(), err)
	}
	if c.Seek(tracks[len(tracks)-1].key) || c.Next() || !errors.Is(c.Err(), broken) {
		t.Errorf("without the data block: got error %v", c.Err())
	}
}

func TestFullDictionaryLosesNothing(t *testing.T) {
	tracks := make([]track, 2*(dictionaryEntries+100))
	for i := range tracks {
		tracks[i].key = seriesKey(0, 0, i)
		tracks[i].run.Append(int64(i/2), column.Number{})
	}
	c := open(t, encode(t, tracks))
	checkFile(t, c, tracks)
	if ids := c.reader.dictionaries[timesPart].lastIDs; ids[len(ids)-1] != dictionaryEntries {
		t.Errorf("got %d entries, want %d", ids[len(ids)-1], dictionaryEntries)
	}
}

func TestCursorsShareAReader(t *testing.T) {
	tracks := randomTracks(rand.New(rand.NewPCG(2, 2)), 300)
	r := open(t, encode(t, tracks)).reader
	for _, name := range []string{"a", "b", "c"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var c Cursor
			c.Reset(r, true)
			checkFile(t, &c, tracks)
		})
	}
}

func TestAddRefusesBadTracks(t *testing.T) {
	w := NewWriter(blockfile.NewWriter(io.Discard))
	f := func(key string, times []int64, want string) {
		t.Helper()
		err := w.Add([]byte(key), nil, &column.Run{Times: times, Values: make([]float64, len(times))})
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("Add(%q, %v): got error %v, want %q", key, times, err, want)
		}
	}
	f("", nil, "length is not from 1 to 20")
	f(strings.Repeat("k", 21), nil, "length is not from 1 to 20")
	f("bb", nil, "")
	f("bb", nil, "does not follow")
	f("ba", nil, "does not follow")
	f("ccc", nil, "length differs")
	f("cc", []int64{1, 2, 2}, "times do not ascend")
	f("cc", []int64{1, 2, 3}, "")
}

func TestNoAllocationPerTrack(t *testing.T) {
	tracks := randomTracks(rand.New(rand.NewPCG(1, 1)), 100)
	w, id := NewWriter(blockfile.NewWriter(io.Discard)), 0
	key := seriesKey(0, 0, 0)
	write := func() {
		for i := range tracks {
			id++
			key[11], key[12] = byte(id>>8), byte(id)
			if err := w.Add(key, tracks[i].deleted, &tracks[i].run); err != nil {
				t.Fatal(err)
			}
		}
	}
	c := open(t, encode(t, tracks))
	var run column.Run
	read := func() {
		for i := range tracks {
			if run.Reset(); !c.Seek(tracks[i].key) || c.AppendRun(&run, column.AllTime()) != nil {
				t.Fatalf("cannot read track %d", i)
			}
		}
	}
	for range 10 {
		write()
	}
	// The index and the dictionaries still grow now and then.
	if writes, reads := testing.AllocsPerRun(10, write), testing.AllocsPerRun(5, read); writes > 5 || reads > 0 {
		t.Errorf("%d tracks take %v allocations to write and %v to read", len(tracks), writes, reads)
	}
}
