package ycsb

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestRanksAreZipfian(t *testing.T) {
	const draws = 200_000
	rng, below := rand.New(rand.NewPCG(1, 0)), map[uint64]float64{1: 0, 2: 0, 1000: 0, 1_000_000: 0}
	for range draws {
		rank := zipfianRank(rng)
		for bound := range below {
			if rank < bound {
				below[bound]++
			}
		}
	}
	for bound, count := range below {
		var weight float64
		for k := range bound {
			weight += math.Pow(float64(k+1), -theta)
		}
		require.InEpsilon(t, weight/zeta, count/draws, 0.04, "ranks below %d", bound)
	}
}

// A faulty store loses some writes, or changes what it reads.
type faulty struct {
	Store
	loses   func(cells []Cell) bool
	distort func(Visitor) Visitor
}

type faultyClient struct {
	Client
	faulty
}

func (f faulty) Connect(ctx context.Context) (Client, error) {
	client, err := f.Store.Connect(ctx)
	if f.distort == nil {
		f.distort = func(visit Visitor) Visitor { return visit }
	}
	return faultyClient{client, f}, err
}

func (c faultyClient) Put(ctx context.Context, cells []Cell) error {
	if c.loses != nil && c.loses(cells) {
		return nil
	}
	return c.Client.Put(ctx, cells)
}

func (c faultyClient) Scan(ctx context.Context, start []byte, limit int, visit Visitor) error {
	return c.Client.Scan(ctx, start, limit, c.distort(visit))
}

func without(drop func(row, column []byte) bool) func(Visitor) Visitor {
	return func(visit Visitor) Visitor {
		return func(row, column, value []byte) {
			if !drop(row, column) {
				visit(row, column, value)
			}
		}
	}
}

func TestWrongAnswersAreCaught(t *testing.T) {
	for name, c := range map[string]struct {
		faulty
		cause string
	}{
		"no fault":    {},
		"lost update": {faulty{loses: func(cells []Cell) bool { return len(cells) == 1 }}, "wrong or stale value"},
		"lost insert": {faulty{loses: func(cells []Cell) bool {
			id, _ := parseKey(cells[0].Row)
			return id.inserted()
		}}, "read 0 rows in place of 1"},
		"skipped rows": {
			faulty{distort: without(func(row, _ []byte) bool { return bytes.HasSuffix(row, []byte("a")) })},
			"is missing|rows in place of",
		},
		"skipped cell": {
			faulty{distort: without(func(_, column []byte) bool { return string(column) == "field9" })},
			"(in place of \\w+|lacks) field9",
		},
	} {
		t.Run(name, func(t *testing.T) {
			suite := Core(0.004)
			engine, err := OpenColstore(t.TempDir(), suite)
			require.NoError(t, err)
			defer engine.Close()
			c.Store = engine
			run, err := Start(t.Context(), suite, 1, c.faulty)
			require.NoError(t, err)
			defer run.Close()
			for i := 0; i < len(suite.Phases) && err == nil; i++ {
				_, err = run.Do(t.Context(), suite.Phases[i])
			}
			if err == nil {
				err = run.Verify(t.Context())
			}
			if c.cause == "" {
				require.NoError(t, err)
			} else {
				require.Regexp(t, c.cause, err)
			}
		})
	}
}
