package colstore_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
)

func putRows(t *testing.T, store *colstore.Store, table *colstore.Table, n int, key func(int) []byte) {
	batch, family := store.NewBatch(), must(table.Family("f"))
	for i := range n {
		batch.Put(family, key(i), nil, []byte("value"))
	}
	check(batch.Commit(t.Context()))
}

func TestSaltSpreadsWhatSequentialKeysPileUp(t *testing.T) {
	var splits [][]byte
	for bucket := 1; bucket < 16; bucket++ {
		splits = append(splits, []byte{byte(bucket * 16)})
	}
	busiestOverMean := func(key func(int) []byte) float64 {
		store, table := open(t, colstore.Options{}, splits...)
		putRows(t, store, table, 16000, key)
		busiest := slices.MaxFunc(store.Regions(), func(a, b colstore.RegionInfo) int { return int(a.Writes - b.Writes) })
		return float64(busiest.Writes) / 1000
	}
	sequential := func(i int) []byte { return fmt.Append(nil, 1_700_000_000+i) }
	salted := func(i int) []byte { return append([]byte{byte(uint32(i) * 2654435761 >> 24)}, sequential(i)...) }
	if got := busiestOverMean(sequential); got != 16 {
		t.Errorf("sequential keys: the busiest region took %v times the mean, want all 16", got)
	}
	if got := busiestOverMean(salted); got > 1.25 {
		t.Errorf("salted keys: the busiest region took %v times the mean", got)
	}
}

func TestRegionsSplitWhileWritesAndReadsGoOn(t *testing.T) {
	for name, groups := range map[string]int{"between groups": 8, "within one group": 1} {
		t.Run(name, func(t *testing.T) {
			store, table := open(t, colstore.Options{Memory: 600 << 10, RegionSplitSize: 24 << 10})
			const series, scrapes, interval = 200, 400, 600_000
			tracks := handles(table, groups, series)
			var acknowledged atomic.Int64
			var writer sync.WaitGroup
			writer.Go(func() {
				batch, rng := store.NewBatch(), rand.New(rand.NewPCG(1, 2))
				for scrape := range int64(scrapes) {
					for i := range tracks {
						batch.Append(&tracks[i], scrape*interval, column.FloatNumber(rng.Float64()))
					}
					check(batch.Commit(t.Context()))
					acknowledged.Store(scrape + 1)
				}
			})
			defer writer.Wait()
			var run column.Run
			for done := false; !done; {
				want := int(acknowledged.Load())
				done = want == scrapes
				reader := must(must(table.Family("s")).NewColumnReader(column.AllTime()))
				for i := range tracks {
					check(reader.Read(tracks[i].Key(), &run))
					if n := run.Len(); n < want || n > 0 && run.Times[n-1] != int64(n-1)*interval {
						t.Fatalf("track %d has times %v after %d acknowledged scrapes", i, run.Times, want)
					}
				}
				reader.Close()
			}
			eventually(t, "regions split", func() bool { return len(store.Regions()) >= 8 })
			if cells := must(dump(table, colstore.Selection{})); len(cells) != series*scrapes {
				t.Errorf("a scan shows %d cells, want %d", len(cells), series*scrapes)
			}
		})
	}
}

func TestOnlyALoadThatDividesSplitsARegion(t *testing.T) {
	options := colstore.Options{RegionSplitRate: 100, CheckInterval: 5 * time.Millisecond}
	next := 0
	for name, key := range map[string]func(int) []byte{
		"one hot row": func(int) []byte { return []byte("hot") },
		"rising keys": func(int) []byte { next++; return fmt.Appendf(nil, "%09d", next) },
	} {
		store, table := open(t, options)
		for start := time.Now(); time.Since(start) < 300*time.Millisecond; {
			putRows(t, store, table, 100, key)
		}
		if n := len(store.Regions()); n != 1 {
			t.Errorf("%s: %d regions", name, n)
		}
	}

	store, table := open(t, options, []byte("5"))
	eventually(t, "an even load splits", func() bool {
		putRows(t, store, table, 100, func(i int) []byte { return fmt.Appendf(nil, "%02d", i) })
		return len(store.Regions()) > 3
	})
	eventually(t, "cold regions merge, but for the pre-split", func() bool {
		regions := store.Regions()
		return len(regions) == 2 && string(regions[1].Start) == "5"
	})
	if cells := must(dump(table, colstore.Selection{})); len(cells) != 100 {
		t.Errorf("%d cells after splits and merges, want 100", len(cells))
	}
}

func TestSplitsRespectThePrefix(t *testing.T) {
	store, _ := open(t, colstore.Options{RegionSplitSize: 60 << 10})
	table := must(store.CreateTable(colstore.TableSchema{Name: "salted", SplitPrefix: 1, Families: []colstore.FamilySchema{{Name: "f"}}}))
	putRows(t, store, table, 1000, func(i int) []byte { return fmt.Appendf(nil, "%c%d", "aaab"[i%4], i) })
	eventually(t, "the table splits between its prefixes", func() bool {
		return slices.ContainsFunc(store.Regions(), func(r colstore.RegionInfo) bool { return string(r.Start) == "b" })
	})
}

// Each check of the load starts a new sample of rows, and rising keys then leave the older ones behind.
func TestASplitSharesOutAllUnflushedBytes(t *testing.T) {
	const interval, rounds, rows = 5 * time.Millisecond, 8, 1000
	key := func(i int) []byte { return fmt.Appendf(nil, "%05d", i) }
	for name, at := range map[string][]byte{"at a key": key(rounds * rows / 2), "in the middle": nil} {
		t.Run(name, func(t *testing.T) {
			store, table := open(t, colstore.Options{CheckInterval: interval})
			for round := range rounds {
				putRows(t, store, table, rows, func(i int) []byte { return key(round*rows + i) })
				time.Sleep(3 * interval)
			}
			whole := table.Regions()[0].Bytes
			check(table.Split(at))
			halves := table.Regions()
			if len(halves) != 2 {
				t.Fatalf("the regions are %v", halves)
			}
			for _, r := range halves {
				if r.Bytes < whole/3 {
					t.Errorf("the region from %q has %d of %d bytes", r.Start, r.Bytes, whole)
				}
			}
		})
	}
}
