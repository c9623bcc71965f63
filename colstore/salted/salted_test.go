package salted_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/parallel"
	"github.com/halitedb/halite/colstore/salted"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
)

func embedded(t *testing.T) service.Service {
	store := servicetest.Store(t, colstore.Options{})
	return service.Embed(store)
}

func schema(name string) colstore.TableSchema {
	return colstore.TableSchema{Name: name, Families: []colstore.FamilySchema{{Name: "f", Versions: 2}, {Name: "n"}}}
}

// create returns the salted table "salted", with the rows 0 to rows-1.
func create(t *testing.T, svc service.Service, buckets, rows int) *salted.Table {
	table, err := salted.Create(t.Context(), svc, schema("salted"), buckets)
	require.NoError(t, err)
	for i := range rows {
		require.NoError(t, table.Mutate(t.Context(), colstore.NewMutation(fmt.Append(nil, i)).Put("f", nil, nil)))
	}
	return table
}

// text leaves out the timestamps of counters, which come from the clock.
func text(cells ...colstore.Cell) (lines []string) {
	for _, c := range cells {
		if c.Family == "n" {
			c.Timestamp = 0
		}
		lines = append(lines, fmt.Sprintf("%q %s:%s @%d %q", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value))
	}
	return lines
}

func drain(s service.Scanner, err error) (lines []string, _ error) {
	if err != nil {
		return nil, err
	}
	defer s.Close()
	for s.Next() {
		lines = append(lines, text(*s.Cell())...)
	}
	if s.Next() {
		return nil, errors.New("the scanner went on after its end")
	}
	return lines, s.Err()
}

func randomKey(rng *rand.Rand) []byte {
	key := make([]byte, 1+rng.IntN(3))
	for i := range key {
		key[i] = "\x00ab\xff"[rng.IntN(4)]
	}
	return key
}

func randomMutation(rng *rand.Rand) *colstore.Mutation {
	m := colstore.NewMutation(randomKey(rng))
	if rng.IntN(8) == 0 {
		return m.DeleteFamily("f")
	}
	return m.PutAt("f", fmt.Append(nil, rng.IntN(3)), rng.Int64N(3), fmt.Append(nil, rng.IntN(4)))
}

func randomScan(rng *rand.Rand) service.Scan {
	filters := []string{"", "", "FirstKeyOnlyFilter()", "SKIP ValueFilter(<, 'binary:3')", "SingleColumnValueFilter('f', '1', >, 'binary:1', true, true)"}
	scan := service.Scan{Read: service.Read{Filter: filters[rng.IntN(len(filters))]}, Limit: rng.IntN(2) * rng.IntN(12)}
	scan.Reversed, scan.Versions = rng.IntN(2) == 0, rng.IntN(3)
	bounds := make([]string, 2*rng.IntN(3))
	for i := range bounds {
		bounds[i] = string(randomKey(rng))
	}
	if slices.Sort(bounds); len(bounds) > 0 && rng.IntN(2) == 0 {
		bounds[rng.IntN(2)*(len(bounds)-1)] = ""
	}
	for pair := range slices.Chunk(bounds, 2) {
		scan.Ranges = append(scan.Ranges, colstore.KeyRange{Start: []byte(pair[0]), End: []byte(pair[1])})
	}
	return scan
}

func TestSaltedTableMatchesAPlainOne(t *testing.T) {
	for _, buckets := range []int{1, 2, 7, salted.MaxBuckets} {
		t.Run(fmt.Sprint(buckets), func(t *testing.T) { matchPlain(t, embedded(t), buckets, 150) })
	}
}

func matchPlain(t *testing.T, svc service.Service, buckets, steps int) {
	ctx, rng := t.Context(), rand.New(rand.NewPCG(uint64(buckets), 0))
	require.NoError(t, svc.CreateTable(ctx, schema("plain")))
	create(t, svc, buckets, 0)
	table := must(salted.Open(ctx, svc, "salted"))
	for _, loader := range []service.Loader{must(table.Load(ctx)), must(svc.Load(ctx, "plain"))} {
		for i := range 40 {
			require.NoError(t, loader.Add(ctx, colstore.NewMutation(fmt.Appendf(nil, "a%d", i)).PutAt("f", nil, 1, []byte("0"))))
		}
		require.NoError(t, loader.Commit(ctx))
		loader.Close()
	}
	for step := range steps {
		mutations := []*colstore.Mutation{randomMutation(rng), randomMutation(rng)}
		require.NoError(t, table.Mutate(ctx, mutations...))
		require.NoError(t, svc.Mutate(ctx, "plain", mutations...))

		count, check := colstore.NewMutation(randomKey(rng)).Increment("n", nil, 1), &colstore.Check{Family: "f", Qualifier: []byte("0"), Is: colstore.Present}
		require.Equal(t, text(must(svc.Apply(ctx, "plain", check, count)).Cells...), text(must(table.Apply(ctx, check, count)).Cells...))
		if step%50 == 20 {
			require.NoError(t, svc.Do(ctx, "salted", service.Flush))
			require.NoError(t, svc.Split(ctx, "salted", nil))
		}

		scan, rows := randomScan(rng), [][]byte{randomKey(rng), randomKey(rng)}
		for i, want := range must(svc.Get(ctx, "plain", scan.Read, rows...)) {
			require.Equal(t, text(want...), text(must(table.Get(ctx, scan.Read, rows...))[i]...))
		}
		want := must(drain(svc.Scan(ctx, "plain", scan)))
		require.Equal(t, want, must(drain(table.Scan(ctx, scan))), "step %d: %+v", step, scan)
		if scan.Limit == 0 {
			var mu sync.Mutex
			var got []string
			require.NoError(t, table.ParallelScan(ctx, scan, 3, func(_ context.Context, _ parallel.Split, s service.Scanner) error {
				mu.Lock()
				defer mu.Unlock()
				for s.Next() {
					got = append(got, text(*s.Cell())...)
				}
				return nil
			}))
			require.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
		}
	}
}

func TestLayoutIsPinned(t *testing.T) {
	ctx, svc := t.Context(), embedded(t)
	require.NoError(t, create(t, svc, 16, 0).Mutate(ctx, colstore.NewMutation([]byte("abc")).PutAt("f", nil, 1, nil)))
	require.Equal(t, []string{`"\tabc" f: @1 ""`}, must(drain(svc.Scan(ctx, "salted", service.Scan{}))))
	description := must(svc.Describe(ctx, "salted"))
	require.Equal(t, map[string]string{"salt.buckets": "16", "salt.hash": "xxh64"}, description.Schema.Metadata)
	require.Equal(t, 1, description.Schema.SplitPrefix)
	require.Len(t, description.Regions, 16)

	require.NoError(t, service.ChangeSchema(ctx, svc, "salted", func(schema *colstore.TableSchema) error {
		schema.Metadata["salt.hash"] = "md5"
		return nil
	}))
	_, err := salted.Open(ctx, svc, "salted")
	require.ErrorContains(t, err, `unknown hash "md5"`)
}

func TestRefusalsNameTheirCause(t *testing.T) {
	ctx, svc := t.Context(), embedded(t)
	table := create(t, svc, 4, 10)
	require.NoError(t, svc.CreateTable(ctx, schema("plain")))
	refused := func(_ any, err error) string {
		t.Helper()
		require.ErrorIs(t, err, colstore.ErrInvalid)
		return err.Error()
	}
	require.Contains(t, refused(salted.Open(ctx, svc, "plain")), "is not salted")
	require.Contains(t, refused(salted.Create(ctx, svc, schema("other"), 257)), "1 to 256")
	require.Contains(t, refused(nil, table.Mutate(ctx, colstore.NewMutation(nil).DeleteRow())), "row key of 0 bytes")
	require.Contains(t, refused(table.Apply(ctx, nil, colstore.NewMutation(make([]byte, 1<<16)).DeleteRow())), "1 to 65535")
	require.Contains(t, refused(table.Get(ctx, service.Read{Filter: "PrefixFilter('1')"}, []byte("1"))), "would see the salt")
	for _, filter := range []string{
		"PrefixFilter('1')", "RowFilter(=, 'binary:1')", "InclusiveStopFilter('1')", "FuzzyRowFilter('1', '0')",
		"MultiRowRangeFilter('1', true, '2', true)", "PageFilter(1)", "ColumnCountGetFilter(1)", "WHILE KeyOnlyFilter()",
	} {
		scan := service.Scan{Read: service.Read{Filter: "KeyOnlyFilter() AND " + filter}}
		require.Contains(t, refused(table.Scan(ctx, scan)), filter[:strings.IndexAny(filter, "( ")])
		refused(nil, table.ParallelScan(ctx, scan, 1, nil))
	}
}

func TestARowWithoutItsSaltIsReported(t *testing.T) {
	ctx, svc := t.Context(), embedded(t)
	table := create(t, svc, 16, 10)
	require.NoError(t, svc.Mutate(ctx, "salted", colstore.NewMutation([]byte("\x00abc")).Put("f", nil, nil)))
	_, err := drain(table.Scan(ctx, service.Scan{}))
	require.ErrorContains(t, err, `row "\x00abc" of table salted was written without its salt`)
}

var errBroken = errors.New("broken")

// flaky fails once a number of opens and steps of its scanners are used up.
type flaky struct {
	service.Service
	left, open atomic.Int64
}

type flakyScanner struct {
	service.Scanner
	of  *flaky
	err error
}

func (f *flaky) Scan(ctx context.Context, table string, scan service.Scan) (service.Scanner, error) {
	if f.left.Add(-1) == 0 {
		return nil, errBroken
	}
	f.open.Add(1)
	return &flakyScanner{Scanner: must(f.Service.Scan(ctx, table, scan)), of: f}, nil
}

func (s *flakyScanner) Next() bool {
	if s.of.left.Add(-1) == 0 {
		s.err = errBroken
	}
	return s.err == nil && s.Scanner.Next()
}

func (s *flakyScanner) Err() error { return s.err }

func (s *flakyScanner) Close() {
	s.of.open.Add(-1)
	s.Scanner.Close()
}

func TestAFailedBucketLeavesNoGapAndNoScanner(t *testing.T) {
	const buckets, rows = 4, 20
	svc := &flaky{Service: embedded(t)}
	table := create(t, svc, buckets, rows)
	all := must(drain(table.Scan(t.Context(), service.Scan{})))
	for failAt := 1; failAt <= 2*buckets+rows; failAt++ {
		svc.left.Store(int64(failAt))
		got, err := drain(table.Scan(t.Context(), service.Scan{}))
		require.ErrorIs(t, err, errBroken)
		// It streams: each bucket is only one cell ahead.
		require.Equal(t, all[:max(0, failAt-2*buckets)], append([]string{}, got...))
		require.Zero(t, svc.open.Load())
	}
}
