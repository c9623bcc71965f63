package filter_test

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
)

// fill writes rows r0, r1, ... whose values repeat their qualifiers.
func fill(t testing.TB, rows, columns int) service.Service {
	svc := open(t, colstore.Options{})
	var mutations []*colstore.Mutation
	for i := range rows * columns {
		if i%min(columns, 10_000) == 0 {
			mutations = append(mutations, colstore.NewMutation(fmt.Appendf(nil, "r%d", i/columns)))
		}
		name := fmt.Appendf(nil, "column-%08d", i%columns)
		if mutations[len(mutations)-1].Put("f", name, name); (i+1)%10_000 == 0 || i+1 == rows*columns {
			require.NoError(t, svc.Mutate(t.Context(), "t", mutations...))
			mutations = nil
		}
	}
	require.NoError(t, svc.Do(t.Context(), "t", service.Compact))
	return svc
}

func liveHeap() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestRowOfAMillionColumnsStreams(t *testing.T) {
	const columns = 1_000_000 // 30 MB
	svc := fill(t, 1, columns)
	temporary := t.TempDir()
	t.Setenv("TMPDIR", temporary)
	for text, allowed := range map[string]int64{
		"ValueFilter(!=, 'binary:')":                                                                         2 << 20,
		"SingleColumnValueFilter('f', 'column-00000001', !=, 'binary:')":                                     2 << 20,
		"SingleColumnValueFilter('f', 'column-00500000', !=, 'binary:') AND SKIP ValueFilter(!=, 'binary:')": 16 << 20,
	} {
		scan := filtered(text)
		scan.Uncached = true
		before, seen, want := liveHeap(), 0, []byte(nil)
		require.NoError(t, visit(t, svc, "t", scan, func(c *colstore.Cell) {
			if want = fmt.Appendf(want[:0], "column-%08d", seen); string(c.Qualifier) != string(want) || string(c.Value) != string(want) {
				t.Fatalf("%s: cell %d is %s", text, seen, show(c))
			}
			if seen++; seen == columns*3/4 {
				require.Less(t, liveHeap()-before, allowed, text)
			}
		}))
		require.Equal(t, columns, seen, text)
	}
	left, err := os.ReadDir(temporary)
	require.NoError(t, err)
	require.Empty(t, left)

	t.Setenv("TMPDIR", temporary+"/missing")
	err = visit(t, svc, "t", filtered("SKIP KeyOnlyFilter()"), func(*colstore.Cell) { t.Fatal("got a cell of a row that was not judged") })
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestScanThatKeepsNothingEndsWithItsContext(t *testing.T) {
	svc := fill(t, 1000, 1)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	scanner, err := svc.Scan(ctx, "t", filtered("RowFilter(=, 'regexstring:r0')"))
	require.NoError(t, err)
	defer scanner.Close()
	require.True(t, scanner.Next())
	cancel()
	require.False(t, scanner.Next())
	require.ErrorIs(t, scanner.Err(), context.Canceled)
}

// BenchmarkScan reads 200 rows of 1,000 columns.
func BenchmarkScan(b *testing.B) {
	svc := fill(b, 200, 1000)
	for _, c := range [][2]string{
		{"none", ""},
		{"value", "ValueFilter(!=, 'binary:')"},
		{"skip", "SKIP ValueFilter(!=, 'binary:')"},
		{"prefix", "PrefixFilter('r199')"},
		{"column-prefix", "ColumnPrefixFilter('column-00000999')"},
		{"first-key", "FirstKeyOnlyFilter()"},
	} {
		b.Run(c[0], func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				require.NoError(b, visit(b, svc, "t", filtered(c[1]), func(*colstore.Cell) {}))
			}
		})
	}
}
