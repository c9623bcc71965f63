package colstore_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func alter(t *testing.T, table *colstore.Table, change func(*colstore.TableSchema)) {
	check(table.Alter(t.Context(), func(s *colstore.TableSchema) error { change(s); return nil }))
}

func TestATablesLifeCycle(t *testing.T) {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	check(put(t, table, "a", "1"))
	wantError(t, table.Drop(), colstore.ErrNotDisabled)
	alter(t, table, func(s *colstore.TableSchema) { s.ReadOnly = true })
	wantError(t, put(t, table, "b", "2"), colstore.ErrReadOnly)
	check(table.Snapshot(t.Context(), "before"))
	wantError(t, table.Snapshot(t.Context(), "before"), colstore.ErrSnapshotExists)
	check(table.Disable())
	wantError(t, table.Disable(), colstore.ErrDisabled)
	_, err := dump(table, colstore.Selection{})
	wantError(t, err, colstore.ErrDisabled)
	check(table.Drop())
	wantError(t, put(t, table, "b", "2"), colstore.ErrNoTable)

	_, err = store.Clone("before", "ns:copy")
	wantError(t, err, colstore.ErrNoNamespace)
	check(store.CreateNamespace("ns"))
	must(store.Clone("before", "ns:copy"))
	wantError(t, store.DropNamespace("ns"), colstore.ErrInvalid)
	check(errors.Join(store.DeleteSnapshot("before"), store.Close()))

	store = must(colstore.Open(colstore.Options{Storage: disk}))
	defer store.Close()
	clone := must(store.Table("ns:copy"))
	if cells := must(dump(clone, colstore.Selection{})); len(cells) != 1 || len(filesOf(disk, ".cells")) != 1 {
		t.Errorf("the clone has %v in %v", cells, must(disk.List()))
	}
	check(errors.Join(clone.Disable(), clone.Drop(), store.DropNamespace("ns")))
	eventually(t, "the files go with their last user", func() bool { return len(filesOf(disk, ".cells")) == 0 })
}

func TestARemovedFamilyStaysGoneAfterAReplay(t *testing.T) {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	track, batch := &handles(table, 1, 1)[0], store.NewBatch()
	batch.Append(track, 1, column.IntNumber(1))
	check(errors.Join(batch.Commit(t.Context()), put(t, table, "kept", "")))
	alter(t, table, func(s *colstore.TableSchema) { s.Families = s.Families[:1] })
	alter(t, table, func(s *colstore.TableSchema) { s.Families = append(s.Families, samples) })
	batch.Append(track, 2, column.IntNumber(2))
	wantError(t, batch.Commit(t.Context()), colstore.ErrInvalid)
	_, table = open(t, colstore.Options{Storage: disk.Crash(rand.New(rand.NewPCG(1, 1)))})
	if cells := must(dump(table, colstore.Selection{})); len(cells) != 1 {
		t.Errorf("got %v", cells)
	}
}

func TestSplitAndMergeOnRequest(t *testing.T) {
	store, table := open(t, colstore.Options{})
	putRows(t, store, table, 100, func(i int) []byte { return fmt.Appendf(nil, "%02d", i) })
	starts := func() (all []string) {
		for _, r := range store.Regions() {
			all = append(all, string(r.Start))
		}
		return all
	}
	check(errors.Join(table.Split(nil), table.Split([]byte("2")), table.Split([]byte("7")), table.Merge([]byte("2"))))
	wantError(t, table.Merge([]byte("2")), colstore.ErrInvalid)
	if got := starts(); !slices.Equal(got, []string{"", "5", "7"}) {
		t.Errorf("regions start at %q", got)
	}
}

// Each option of a family must show in the reads that reach storage.
func TestFamilyOptionsHaveTheirEffect(t *testing.T) {
	readsOf := func(family colstore.FamilySchema, run func(get func(row int, qualifier string))) int64 {
		disk := storage.NewMemory()
		store, other := open(t, colstore.Options{Storage: disk, Memory: 600 << 10})
		family.Name, family.BlockSize = "f", 1024
		table := must(store.CreateTable(colstore.TableSchema{Name: "u", Families: []colstore.FamilySchema{family}}))
		key := func(i int) []byte { return fmt.Appendf(nil, "%06d", 2*i) }
		putRows(t, store, table, 1000, key)
		putRows(t, store, other, 50_000, key)
		check(store.Compact(t.Context()))
		var reads atomic.Int64
		run(func(row int, qualifier string) {
			if row < 0 {
				disk.SetFault(nil)
				must(dump(other, colstore.Selection{}))
				return
			}
			disk.SetFault(func(string, string) error { reads.Add(1); return nil })
			must(table.Get(fmt.Appendf(nil, "%06d", row), colstore.Selection{Columns: []colstore.Columns{colstore.Column("f", []byte(qualifier))}}))
		})
		return reads.Load()
	}
	f := func(name string, with, without colstore.FamilySchema, run func(get func(int, string))) {
		if with, without := readsOf(with, run), readsOf(without, run); with >= without {
			t.Errorf("%s: %d reads with it, %d without", name, with, without)
		}
	}
	f("row filter", colstore.FamilySchema{}, colstore.FamilySchema{Bloom: colstore.NoBloom}, func(get func(int, string)) { get(501, "") })
	f("column filter", colstore.FamilySchema{Bloom: colstore.ColumnBloom}, colstore.FamilySchema{}, func(get func(int, string)) { get(500, "x") })
	f("cache", colstore.FamilySchema{}, colstore.FamilySchema{Caching: colstore.Uncached}, func(get func(int, string)) { get(500, ""); get(500, "") })
	f("in memory", colstore.FamilySchema{Caching: colstore.InMemory}, colstore.FamilySchema{}, func(get func(int, string)) {
		get(500, "")
		get(-1, "") // floods the cache
		get(500, "")
	})
}

func TestAnOpenScanIgnoresALaterAlter(t *testing.T) {
	_, table := open(t, colstore.Options{}, []byte("m"))
	for at := range int64(3) {
		for _, row := range []string{"a", "z"} {
			check(table.Mutate(t.Context(), colstore.NewMutation([]byte(row)).PutAt("f", nil, at, nil)))
		}
	}
	scanner := must(table.Scan(colstore.Selection{Columns: []colstore.Columns{{Family: "f"}}, Versions: 3}))
	defer scanner.Close()
	alter(t, table, func(s *colstore.TableSchema) { s.Families[0].Versions = 3 })
	cells := 0
	for ; scanner.Next(); cells++ {
	}
	if cells != 2 {
		t.Errorf("%d cells, want the 2 that were live", cells)
	}
}

func TestNoAlterBringsBackAVersionFromAnotherWindowOrShelf(t *testing.T) {
	moreVersions := func(f *colstore.FamilySchema) { f.Versions++ }
	noTTL := func(f *colstore.FamilySchema) { f.TTL = 0 }
	for name, c := range map[string]struct {
		family colstore.FamilySchema
		change func(*colstore.FamilySchema)
		want   error
	}{
		"pushed out":    {colstore.FamilySchema{TimeWindows: true}, moreVersions, colstore.ErrInvalid},
		"packed":        {samples, moreVersions, colstore.ErrInvalid},
		"past minimum":  {colstore.FamilySchema{TimeWindows: true, Versions: 2, MinVersions: 1, TTL: time.Hour}, noTTL, colstore.ErrInvalid},
		"expired":       {colstore.FamilySchema{TimeWindows: true, Versions: 2, TTL: time.Hour}, noTTL, nil},
		"in one window": {colstore.FamilySchema{}, moreVersions, nil},
	} {
		t.Run(name, func(t *testing.T) {
			store, _ := open(t, colstore.Options{})
			c.family.Name = "f"
			table := must(store.CreateTable(colstore.TableSchema{Name: "u", Families: []colstore.FamilySchema{c.family}}))
			row, qualifier := samples.Packing.AppendRowKey(nil, trackKey(0, 0), 0), samples.Packing.AppendQualifier(nil, 0)
			for _, at := range []int64{0, 100 * 24 * hour} {
				check(table.Mutate(t.Context(), colstore.NewMutation(row).PutAt("f", qualifier, at, nil)))
				check(store.Flush(t.Context()))
			}
			before := must(dump(table, colstore.Selection{Versions: 2}))
			wantError(t, table.Alter(t.Context(), func(s *colstore.TableSchema) error { c.change(&s.Families[0]); return nil }), c.want)
			if after := must(dump(table, colstore.Selection{Versions: 2})); !slices.Equal(after, before) {
				t.Errorf("got %v, want %v", after, before)
			}
		})
	}
}

func TestADeleteThatMatchesNothingWritesOneTombstone(t *testing.T) {
	store, table := open(t, colstore.Options{})
	m := colstore.NewMutation([]byte("r"))
	for i := range 1000 {
		m.PutAt("f", fmt.Append(nil, i), 100, nil)
	}
	check(table.Mutate(t.Context(), m))
	check(table.Mutate(t.Context(), colstore.NewMutation(m.Row).Delete(colstore.Deletion{
		Columns: colstore.Columns{Family: "f"}, Times: &column.Span{From: 7, To: 7},
	})))
	if writes := store.Regions()[0].Writes; writes != 1001 {
		t.Errorf("%d cells were written", writes)
	}
}

func TestThePeriodMustLieWithinTheRowKey(t *testing.T) {
	store, _ := open(t, colstore.Options{})
	for _, offset := range []int{-1, 3, math.MaxInt} {
		family := colstore.FamilySchema{Name: "p", Packing: &colstore.Packing{RowKeyLen: 6, PeriodOffset: offset, Period: 1}}
		if _, err := store.CreateTable(colstore.TableSchema{Name: "n", Families: []colstore.FamilySchema{family}}); !errors.Is(err, colstore.ErrInvalid) {
			t.Errorf("offset %d gave %v", offset, err)
		}
	}
}

func TestFamiliesAndSnapshotsAreLimited(t *testing.T) {
	var splits [][]byte
	for i := range 9_999 {
		splits = append(splits, fmt.Append(nil, i))
	}
	store, table := open(t, colstore.Options{}, splits...)
	for i := range 5 {
		check(table.Snapshot(t.Context(), fmt.Sprint("s", i)))
	}
	if err := table.Snapshot(t.Context(), "more"); !errors.Is(err, colstore.ErrInvalid) || len(store.Snapshots()) != 5 {
		t.Errorf("a sixth snapshot of 10,000 regions gave %v", err)
	}
	err := table.Alter(t.Context(), func(schema *colstore.TableSchema) error {
		for i := len(schema.Families); i <= colstore.MaxFamilies; i++ {
			schema.Families = append(schema.Families, colstore.FamilySchema{Name: fmt.Sprint(i)})
		}
		return nil
	})
	if !errors.Is(err, colstore.ErrInvalid) {
		t.Errorf("one family too many gave %v", err)
	}
}
