package remote_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
)

// TestConformance holds the embedded service and the client to the same behaviour.
func TestConformance(t *testing.T) {
	for name, test := range map[string]func(*testing.T, service.Service){
		"zeros": testZeros, "apply": testApply, "scan": testScan, "large": testLarge,
		"load": testLoad, "admin": testAdmin, "errors": testErrors,
		"ended load": testEndedLoad, "racing alters": testRacingAlters, "names": testNames,
		"max size": testMaxSize, "repeated": testRepeated,
	} {
		t.Run(name+"/embedded", func(t *testing.T) { test(t, embed(t)) })
		t.Run(name+"/client", func(t *testing.T) { test(t, serve(t, embed(t))) })
	}
}

func testZeros(t *testing.T, svc service.Service) {
	ctx, row := t.Context(), []byte("r")
	require.NoError(t, svc.Mutate(ctx, "t"))
	require.NoError(t, svc.Mutate(ctx, "t", colstore.NewMutation(row).
		PutAt("f", nil, 0, nil).PutAt("f", nil, -5, []byte("early")).PutAt("f", nil, 7, []byte("late"))))

	atZero := service.Read{Selection: colstore.Selection{Times: &column.Span{}, Versions: 3}}
	rows, err := svc.Get(ctx, "t", atZero, []byte("absent"), row)
	require.NoError(t, err)
	require.Len(t, rows, 2)
	require.Empty(t, rows[0])
	require.Len(t, rows[1], 1)
	require.Equal(t, "r f: @0 ", show(&rows[1][0]))

	require.NoError(t, svc.Mutate(ctx, "t", colstore.NewMutation(row).Delete(colstore.Deletion{Times: &column.Span{}})))
	all := service.Scan{Read: service.Read{Selection: colstore.Selection{Versions: 3}}}
	require.Equal(t, []string{"r f: @7 late", "r f: @-5 early"}, scanAll(t, svc, "t", all))

	rows, err = svc.Get(ctx, "t", service.Read{})
	require.NoError(t, err)
	require.Empty(t, rows)
}

func testApply(t *testing.T, svc service.Service) {
	absent := &colstore.Check{Family: "g", Qualifier: []byte("n"), Is: colstore.Absent}
	m := colstore.NewMutation([]byte("r")).Increment("g", []byte("n"), -2).Append("g", []byte("s"), []byte("x"))
	result, err := svc.Apply(t.Context(), "t", absent, m)
	require.NoError(t, err)
	require.True(t, result.Applied)
	require.Len(t, result.Cells, 2)
	require.Equal(t, "\xff\xff\xff\xff\xff\xff\xff\xfe", string(result.Cells[0].Value))

	result, err = svc.Apply(t.Context(), "t", absent, m)
	require.NoError(t, err)
	require.Zero(t, result)

	result, err = svc.Apply(t.Context(), "t", nil, m)
	require.NoError(t, err)
	require.Equal(t, "xx", string(result.Cells[1].Value))
}

func testScan(t *testing.T, svc service.Service) {
	require.Empty(t, scanAll(t, svc, "t", service.Scan{}))
	require.NoError(t, svc.Mutate(t.Context(), "t", put("a", "1"), put("b", "2"), put("c", "3"), put("d", "4")))
	require.Equal(t, []string{"d f:q @1 4", "b f:q @1 2"}, scanAll(t, svc, "t", service.Scan{
		Read:   service.Read{Selection: colstore.Selection{Reversed: true, Columns: []colstore.Columns{{Family: "f"}}}},
		Ranges: []colstore.KeyRange{{End: []byte("c")}, {Start: []byte("d")}},
		Limit:  2,
	}))
	require.Equal(t, []string{"c f:q @1 3"}, scanAll(t, svc, "t", service.Scan{Read: service.Read{Filter: "ValueFilter(=, 'binary:3')"}}))

	ctx, cancel := context.WithCancel(t.Context())
	scanner, err := svc.Scan(ctx, "t", service.Scan{})
	require.NoError(t, err)
	defer scanner.Close()
	require.NoError(t, svc.Mutate(ctx, "t", put("a", "too late")))
	require.True(t, scanner.Next())
	require.Equal(t, "a f:q @1 1", show(scanner.Cell()))
	cancel()
	require.False(t, scanner.Next())
	require.ErrorIs(t, scanner.Err(), context.Canceled)
}

// manyRows takes several requests to write, and many frames to scan.
func manyRows() (mutations []*colstore.Mutation, cells []string) {
	for i := range 5000 {
		row, value := fmt.Sprintf("%05d", i), strings.Repeat("v", i%2000)
		mutations, cells = append(mutations, put(row, value)), append(cells, row+" f:q @1 "+value)
	}
	return mutations, cells
}

func testLarge(t *testing.T, svc service.Service) {
	mutations, want := manyRows()
	row, value := strings.Repeat("k", colstore.MaxRowKeySize), strings.Repeat("v", colstore.MaxCellSize-1)
	require.NoError(t, svc.Mutate(t.Context(), "t", append(mutations, put(row, value))...))
	require.Equal(t, append(want, row+" f:q @1 "+value), scanAll(t, svc, "t", service.Scan{}))
}

func testMaxSize(t *testing.T, svc service.Service) {
	ctx, row := t.Context(), []byte("r")
	require.NoError(t, svc.Mutate(ctx, "t", put("r", "12345").PutAt("g", nil, 1, nil)))
	const size = 208
	for _, read := range []service.Read{{}, {Filter: "PrefixFilter('r')"}} {
		for rows := 1; rows <= 2; rows++ {
			read.MaxSize = rows * size
			found, err := svc.Get(ctx, "t", read, slices.Repeat([][]byte{row}, rows)...)
			require.NoError(t, err)
			require.Equal(t, read.MaxSize, service.SizeOf(found...))
			read.MaxSize--
			require.ErrorIs(t, errorOf(svc.Get(ctx, "t", read, slices.Repeat([][]byte{row}, rows)...)), colstore.ErrTooLarge)
		}
	}
}

// testRepeated sends small requests that would each write gigabytes.
func testRepeated(t *testing.T, svc service.Service) {
	ctx, longRow := t.Context(), make([]byte, colstore.MaxRowKeySize)
	require.NoError(t, svc.Mutate(ctx, "t", put("r", strings.Repeat("v", 1<<20))))
	puts, deletes, appends := colstore.NewMutation(longRow), colstore.NewMutation(longRow), colstore.NewMutation([]byte("r"))
	for range 100_000 {
		puts.Put("f", nil, nil)
		appends.Append("f", []byte("q"), nil)
	}
	for range colstore.MaxRepeated / len(longRow) {
		deletes.Delete(colstore.Deletion{}) // in each of two families
	}
	wide := colstore.NewMutation(longRow)
	for i := range 500 {
		wide.PutAt("g", fmt.Append(nil, i), 5, nil)
	}
	require.NoError(t, svc.Mutate(ctx, "t", wide))
	buries := colstore.NewMutation(longRow) // which deletes what lies under each column too
	for range 20 {
		buries.PutAt("f", nil, 1, nil)
	}
	buries.Delete(colstore.Deletion{Times: &column.Span{From: 1, To: 9}})
	const refusal = "at most 32 MiB beyond"
	for _, m := range []*colstore.Mutation{puts, deletes, appends, buries} {
		require.ErrorContains(t, svc.Mutate(ctx, "t", put("a", ""), m), refusal)
		require.ErrorContains(t, errorOf(svc.Apply(ctx, "t", &colstore.Check{Family: "g", Is: colstore.Absent}, m)), refusal)
	}
	loader, err := svc.Load(ctx, "t")
	require.NoError(t, err)
	defer loader.Close()
	require.ErrorContains(t, errors.Join(loader.Add(ctx, puts), loader.Commit(ctx)), refusal)

	versions := colstore.NewMutation([]byte("r"))
	for at := range int64(colstore.MaxVersionDeletes + 1) {
		versions.DeleteVersion("f", nil, at)
	}
	require.ErrorContains(t, svc.Mutate(ctx, "t", versions), "at most 1000 deletes")

	appends.Changes, appends.MaxRepeated = appends.Changes[:1], 1<<20
	require.ErrorIs(t, errorOf(svc.Apply(ctx, "t", nil, appends)), colstore.ErrTooLarge)
	appends.MaxRepeated++ // for the row key
	require.NoError(t, errorOf(svc.Apply(ctx, "t", nil, appends)))

	puts.Changes = puts.Changes[:64]
	require.Len(t, slices.Collect(service.Commits([]*colstore.Mutation{puts, puts, puts}, 2)), 3)
}

func testLoad(t *testing.T, svc service.Service) {
	mutations, want := manyRows()
	for _, commit := range []bool{false, true} {
		loader, err := svc.Load(t.Context(), "t")
		require.NoError(t, err)
		for _, m := range mutations {
			require.NoError(t, loader.Add(t.Context(), m))
		}
		require.Empty(t, scanAll(t, svc, "t", service.Scan{}))
		if commit {
			require.NoError(t, loader.Commit(t.Context()))
		}
		loader.Close()
	}
	require.Equal(t, want, scanAll(t, svc, "t", service.Scan{}))
}

func testEndedLoad(t *testing.T, svc service.Service) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	loader, err := svc.Load(ctx, "t")
	require.NoError(t, err)
	defer loader.Close()
	require.NoError(t, loader.Add(t.Context(), put("r", "dropped")))
	cancel()
	require.ErrorIs(t, loader.Commit(t.Context()), context.Canceled)
	require.Empty(t, scanAll(t, svc, "t", service.Scan{}))
}

func testRacingAlters(t *testing.T, svc service.Service) {
	ctx := t.Context()
	add := func(family string, meanwhile func()) {
		require.NoError(t, service.ChangeSchema(ctx, svc, "t", func(s *colstore.TableSchema) error {
			meanwhile()
			s.Families, s.Metadata = append(s.Families, colstore.FamilySchema{Name: family}), map[string]string{}
			return nil
		}))
	}
	stale, err := svc.Describe(ctx, "t")
	require.NoError(t, err)
	add("mine", sync.OnceFunc(func() { add("theirs", func() {}) }))
	require.ErrorIs(t, svc.Alter(ctx, stale.Schema, stale.Schema), service.ErrSchemaChanged)
	about, err := svc.Describe(ctx, "t")
	require.NoError(t, err)
	require.Len(t, about.Schema.Families, len(stale.Schema.Families)+2)
}

func testNames(t *testing.T, svc service.Service) {
	ctx := t.Context()
	require.NoError(t, svc.Snapshot(ctx, "t", "s"))
	for name, want := range map[string]error{
		"own": service.ErrProtected, "default:own": service.ErrProtected, "default:t": colstore.ErrTableExists,
		"default:default:t": colstore.ErrInvalid, "default:hbase:x": colstore.ErrInvalid,
	} {
		require.ErrorIs(t, svc.CreateTable(ctx, schema(name)), want, name)
		require.ErrorIs(t, svc.Clone(ctx, "s", name), want, name)
	}
	require.NoError(t, svc.CreateTable(ctx, schema("hbase:own")))
	require.ErrorIs(t, errorOf(svc.Describe(ctx, "default:hbase:own")), colstore.ErrNoTable)
}

func testAdmin(t *testing.T, svc service.Service) {
	ctx := t.Context()
	want := colstore.TableSchema{Name: "app:a", NoMerges: true, Metadata: map[string]string{"é": ""}, Families: []colstore.FamilySchema{
		{Name: "f", Versions: 2, TTL: 200 * 365 * 24 * time.Hour, BlockSize: 4096, Compression: colstore.Snappy},
	}}
	require.NoError(t, svc.CreateNamespace(ctx, "app"))
	require.NoError(t, svc.CreateTable(ctx, want, []byte{0}, []byte{0xff}))
	want.Families[0].Versions = 5
	require.NoError(t, service.ChangeSchema(ctx, svc, "app:a", func(s *colstore.TableSchema) error {
		s.Families[0].Versions = 5
		return nil
	}))
	require.NoError(t, svc.Split(ctx, "app:a", []byte("m")))
	require.NoError(t, svc.Merge(ctx, "app:a", []byte{0}))
	require.NoError(t, svc.Mutate(ctx, "app:a", put("r", "kept")))
	require.NoError(t, svc.Do(ctx, "app:a", service.Flush))
	about, err := svc.Describe(ctx, "app:a")
	require.NoError(t, err)
	require.Equal(t, want, about.Schema)
	require.True(t, about.Enabled)
	require.Equal(t, 1, about.Sizes[0].Files)
	require.Len(t, about.Regions, 3)
	require.Equal(t, "m\xff", string(about.Regions[1].Start)+string(about.Regions[1].End))

	require.NoError(t, svc.Snapshot(ctx, "app:a", "s"))
	snapshots, err := svc.Snapshots(ctx)
	require.NoError(t, err)
	require.Equal(t, "app:a", snapshots[0].Table)
	require.WithinDuration(t, time.Now(), snapshots[0].Taken, time.Minute)
	require.NoError(t, svc.Do(ctx, "app:a", service.Disable))
	require.NoError(t, svc.Do(ctx, "app:a", service.Drop))
	require.NoError(t, svc.Restore(ctx, "s"))
	require.NoError(t, svc.Clone(ctx, "s", "copy"))
	require.NoError(t, svc.DeleteSnapshot(ctx, "s"))
	require.Equal(t, []string{"r f:q @1 kept"}, scanAll(t, svc, "copy", service.Scan{}))
	tables, err := svc.Tables(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"app:a", "copy", "own", "t"}, tables)

	require.NoError(t, svc.CreateNamespace(ctx, "brief"))
	require.NoError(t, svc.DropNamespace(ctx, "brief"))
	namespaces, err := svc.Namespaces(ctx)
	require.NoError(t, err)
	require.Equal(t, []string{"app", "default", "hbase"}, namespaces)
}

func testErrors(t *testing.T, svc service.Service) {
	ctx, frozen := t.Context(), schema("frozen")
	frozen.ReadOnly = true
	require.NoError(t, svc.CreateTable(ctx, frozen))
	require.NoError(t, svc.Snapshot(ctx, "t", "s"))
	ended, cancel := context.WithDeadline(ctx, time.Time{})
	defer cancel()

	require.EqualError(t, svc.Mutate(ctx, "absent"), "no such table: absent")
	require.ErrorIs(t, errorOf(svc.Scan(ctx, "absent", service.Scan{})), colstore.ErrNoTable)
	require.ErrorIs(t, errorOf(svc.Load(ctx, "own")), service.ErrProtected)
	require.ErrorIs(t, errorOf(svc.Get(ended, "t", service.Read{}, []byte("r"))), context.DeadlineExceeded)
	require.ErrorIs(t, errorOf(svc.Apply(ctx, "t", &colstore.Check{Family: "h"}, put("r", ""))), colstore.ErrNoFamily)
	require.ErrorIs(t, svc.Mutate(ctx, "t", put("", "")), colstore.ErrInvalid)
	require.ErrorIs(t, svc.Mutate(ctx, "frozen", put("r", "")), colstore.ErrReadOnly)
	require.ErrorIs(t, svc.CreateTable(ctx, frozen), colstore.ErrTableExists)
	require.ErrorIs(t, svc.CreateTable(ctx, schema("absent:t")), colstore.ErrNoNamespace)
	require.ErrorIs(t, svc.CreateNamespace(ctx, "default"), colstore.ErrNamespaceExists)
	require.ErrorIs(t, svc.Snapshot(ctx, "t", "s"), colstore.ErrSnapshotExists)
	require.ErrorIs(t, svc.Restore(ctx, "absent"), colstore.ErrNoSnapshot)
	require.ErrorIs(t, svc.Do(ctx, "t", service.Drop), colstore.ErrNotDisabled)
	require.NoError(t, svc.Do(ctx, "t", service.Disable))
	err := errorOf(svc.Scan(ctx, "t", service.Scan{}))
	require.ErrorIs(t, err, colstore.ErrDisabled)
	require.NotErrorIs(t, err, colstore.ErrInvalid)
}
