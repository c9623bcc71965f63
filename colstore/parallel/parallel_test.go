package parallel_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/parallel"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
)

// letters returns a table "t" with the rows a to z, split at h, m and t.
func letters(t *testing.T) service.Service {
	store := servicetest.Store(t, colstore.Options{})
	table, err := store.CreateTable(colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{{Name: "f"}}},
		[]byte("h"), []byte("m"), []byte("t"))
	require.NoError(t, err)
	for row := byte('a'); row <= 'z'; row++ {
		require.NoError(t, table.Mutate(t.Context(), colstore.NewMutation([]byte{row}).Put("f", nil, nil)))
	}
	return service.Embed(store)
}

func between(bounds ...string) (scan service.Scan) {
	for pair := range slices.Chunk(bounds, 2) {
		scan.Ranges = append(scan.Ranges, colstore.KeyRange{Start: []byte(pair[0]), End: []byte(pair[1])})
	}
	return scan
}

func rowsOf(s service.Scanner) (rows []byte) {
	for s.Next() {
		rows = append(rows, s.Cell().Row...)
	}
	return rows
}

func TestSplitsFollowRegions(t *testing.T) {
	svc := letters(t)
	f := func(scan service.Scan, want string) {
		t.Helper()
		splits, err := parallel.Splits(t.Context(), svc, "default:t", scan)
		require.NoError(t, err)
		var got string
		for _, s := range splits {
			require.Equal(t, "t", s.Table)
			require.Positive(t, s.Bytes)
			got += fmt.Sprintf("[%s,%s)", s.Keys.Start, s.Keys.End)
		}
		require.Equal(t, want, got)
	}
	f(between(), "[,h)[h,m)[m,t)[t,)")
	f(between("h", "m"), "[h,m)")
	f(between("b", "c", "e", "i", "x", ""), "[b,h)[h,i)[x,)")
	f(between("k", "c"), "")
}

func TestSplitsAddUpToTheScanWhileRegionsMove(t *testing.T) {
	ctx, svc, rng := t.Context(), letters(t), rand.New(rand.NewPCG(1, 0))
	for range 200 {
		bounds := make([]string, 2*rng.IntN(4))
		for i := range bounds {
			bounds[i] = string(rune('a' + rng.IntN(26)))
		}
		if slices.Sort(bounds); len(bounds) > 0 && rng.IntN(2) == 0 {
			bounds[0], bounds[len(bounds)-1] = "", ""
		}
		scan := between(bounds...)
		scan.Reversed = rng.IntN(2) == 0
		scan.Filter = []string{"", "InclusiveStopFilter('k')", "RowFilter(!=, 'binary:h')"}[rng.IntN(3)]
		whole, err := svc.Scan(ctx, "t", scan)
		require.NoError(t, err)
		want := rowsOf(whole)
		whole.Close()

		splits, err := parallel.Splits(ctx, svc, "t", scan)
		require.NoError(t, err)
		if key := []byte{byte('a' + rng.IntN(26))}; svc.Merge(ctx, "t", key) != nil {
			require.NoError(t, svc.Split(ctx, "t", key))
		}
		var got []byte
		for _, split := range splits {
			part, err := split.Open(ctx, svc, scan)
			require.NoError(t, err)
			got = append(got, rowsOf(part)...)
			part.Close()
		}
		require.Equal(t, string(want), string(got), "%q", bounds)

		var mu sync.Mutex
		got = nil
		require.NoError(t, parallel.Scan(ctx, svc, "t", scan, rng.IntN(4), func(_ context.Context, _ parallel.Split, s service.Scanner) error {
			mu.Lock()
			defer mu.Unlock()
			got = append(got, rowsOf(s)...)
			return nil
		}))
		require.ElementsMatch(t, want, got)
	}
}

func TestTheFirstErrorEndsTheOtherVisits(t *testing.T) {
	failure := errors.New("no good")
	var visits atomic.Int32
	err := parallel.Scan(t.Context(), letters(t), "t", service.Scan{}, 2, func(ctx context.Context, _ parallel.Split, _ service.Scanner) error {
		if visits.Add(1) == 1 {
			<-ctx.Done()
			return ctx.Err()
		}
		return failure
	})
	require.ErrorIs(t, err, failure)
	require.EqualValues(t, 2, visits.Load())
}

func TestACancelledScanIsNoSuccess(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := parallel.Scan(ctx, letters(t), "t", service.Scan{}, 1, func(context.Context, parallel.Split, service.Scanner) error { return nil })
	require.ErrorIs(t, err, context.Canceled)
}

func TestWhatCannotBeDividedIsRefused(t *testing.T) {
	svc := letters(t)
	for want, scan := range map[string]service.Scan{
		"with a limit":       {Limit: 1},
		"PageFilter depends": {Read: service.Read{Filter: "PageFilter(2)"}},
		"must ascend":        between("x", "z", "a", "b"),
	} {
		_, err := parallel.Splits(t.Context(), svc, "t", scan)
		require.ErrorIs(t, err, colstore.ErrInvalid)
		require.ErrorContains(t, err, want)
	}
	_, err := parallel.Split{Table: "t", Keys: colstore.Row([]byte("x"))}.Open(t.Context(), svc, between("a", "b"))
	require.ErrorContains(t, err, "no part of this scan")
}
