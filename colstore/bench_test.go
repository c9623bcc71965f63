package colstore_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

func openOnDisk(b *testing.B) (*colstore.Store, *colstore.Table) {
	dir := must(storage.OpenDir(b.TempDir()))
	b.Cleanup(func() { _ = dir.Close() })
	return open(b, colstore.Options{Storage: dir, Memory: 2 << 30})
}

// appendWalks writes n cells, a scrape at a time, in synced batches.
func appendWalks(b *testing.B, store *colstore.Store, tracks []colstore.Handle, n int) {
	batch, rng, values := store.NewBatch(), rand.New(rand.NewPCG(1, 1)), make([]float64, len(tracks))
	for i := range n {
		track := i % len(tracks)
		values[track] += float64(rng.IntN(3) - 1)
		batch.Append(&tracks[track], int64(i/len(tracks))*10_000, column.FloatNumber(values[track]))
		if batch.Len() == 8000 || i == n-1 {
			check(batch.Commit(b.Context()))
		}
	}
}

func BenchmarkAppend(b *testing.B) {
	for _, series := range []int{10_000, 1_000_000} {
		b.Run(fmt.Sprint(series), func(b *testing.B) {
			store, table := openOnDisk(b)
			tracks := handles(table, 16, series)
			b.ResetTimer()
			appendWalks(b, store, tracks, b.N)
			check(store.Flush(b.Context()))
		})
	}
}

func BenchmarkColumnRead(b *testing.B) {
	const series, cells = 1000, 4000
	store, table := openOnDisk(b)
	tracks := handles(table, 1, series)
	appendWalks(b, store, tracks, series*cells)
	for _, from := range []string{"memory", "files"} {
		b.Run(from, func(b *testing.B) {
			var run column.Run
			for b.Loop() {
				reader := must(must(table.Family("s")).NewColumnReader(column.AllTime()))
				for i := range tracks {
					check(reader.Read(tracks[i].Key(), &run))
				}
				reader.Close()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*series*cells), "ns/cell")
		})
		check(store.Flush(b.Context()))
	}
}

func randomRow(i int) []byte { return fmt.Appendf(nil, "user%016x", uint64(i)*0x9e3779b97f4a7c15) }

func putRandomRows(b *testing.B, store *colstore.Store, table *colstore.Table, n int) {
	batch, family, value := store.NewBatch(), must(table.Family("f")), make([]byte, 100)
	for i := range n {
		if batch.Put(family, randomRow(i), nil, value); batch.Len() == 1000 || i == n-1 {
			check(batch.Commit(b.Context()))
		}
	}
}

func BenchmarkPut(b *testing.B) {
	store, table := openOnDisk(b)
	b.ResetTimer()
	putRandomRows(b, store, table, b.N)
}

func BenchmarkGet(b *testing.B) {
	const rows = 500_000
	store, table := openOnDisk(b)
	putRandomRows(b, store, table, rows)
	selection := colstore.Selection{Columns: []colstore.Columns{{Family: "f"}}}
	for i := 0; b.Loop(); i++ {
		must(table.Get(randomRow(i%rows), selection))
	}
}
