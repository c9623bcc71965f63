package colstore_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

func filesOf(s storage.Storage, suffix string) []string {
	return slices.DeleteFunc(must(s.List()), func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

func TestConcurrentIncrementsAllCount(t *testing.T) {
	_, table := open(t, colstore.Options{Memory: 32 << 10})
	var workers sync.WaitGroup
	for range 8 {
		workers.Go(func() {
			for range 200 {
				must(table.Increment(t.Context(), []byte("r"), "f", nil, 1))
			}
		})
	}
	workers.Wait()
	if got := must(table.Increment(t.Context(), []byte("r"), "f", nil, 0)); got != 1600 {
		t.Errorf("the counter is %d, want 1600", got)
	}
}

func TestReadersNeverSeeHalfAMutation(t *testing.T) {
	_, table := open(t, colstore.Options{Memory: 32 << 10})
	row, qualifier := samples.Packing.AppendRowKey(nil, trackKey(0, 0), 0), make([]byte, 4)
	var writers sync.WaitGroup
	var written atomic.Int64
	for range 2 {
		writers.Go(func() {
			for range 500 {
				value := colstore.AppendNumber(nil, column.IntNumber(written.Add(1)))
				check(table.Mutate(t.Context(), colstore.NewMutation(row).DeleteRow().Put("f", nil, value).Put("s", qualifier, value)))
			}
		})
	}
	defer writers.Wait()
	for written.Load() < 1000 {
		cells := must(table.Get(row, colstore.Selection{}))
		if len(cells) == 1 || len(cells) == 2 && string(cells[0].Value) != string(cells[1].Value) {
			t.Fatalf("a torn row: %v", cells)
		}
	}
}

func TestAScanKeepsItsFilesAndItsMoment(t *testing.T) {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	key := func(i int) []byte { return fmt.Appendf(nil, "%05d", i) }
	putRows(t, store, table, 5000, key)
	check(store.Flush(t.Context()))
	scanner := must(table.Scan(colstore.Selection{Columns: []colstore.Columns{{Family: "f"}}}))
	batch := store.NewBatch()
	for i := range 5000 {
		batch.Mutate(table, colstore.NewMutation(key(i)).DeleteRow())
	}
	check(batch.Commit(t.Context()))
	check(store.Compact(t.Context()))
	n := 0
	for ; scanner.Next(); n++ {
	}
	if check(scanner.Err()); n != 5000 {
		t.Errorf("the scan saw %d cells, want 5000", n)
	}
	scanner.Close()
	eventually(t, "the files go with the scan", func() bool { return len(filesOf(disk, ".cells")) == 0 })
}

func TestWritersWaitForASlowFlush(t *testing.T) {
	const memory = 300 << 10
	disk, release := storage.NewMemory(), make(chan struct{})
	store, table := open(t, colstore.Options{Storage: disk, Memory: memory})
	disk.SetFault(func(op, name string) error {
		if op == "commit" && strings.HasSuffix(name, ".cells") {
			<-release
		}
		return nil
	})
	var writer sync.WaitGroup
	var written atomic.Int64
	writer.Go(func() {
		for ; written.Load() < 1000; written.Add(1) {
			check(table.Mutate(t.Context(), colstore.NewMutation(fmt.Append(nil, written.Load())).Put("f", nil, make([]byte, 1000))))
		}
	})
	eventually(t, "both memtables fill", func() bool { return store.Stats().MemstoreBytes >= memory*2/3 })
	time.Sleep(50 * time.Millisecond)
	if used := store.Stats().MemstoreBytes; used > memory || written.Load() == 1000 {
		t.Errorf("%d writes and %d bytes got past a stuck flush", written.Load(), used)
	}
	close(release)
	writer.Wait()
	if cells := must(dump(table, colstore.Selection{})); len(cells) != 1000 {
		t.Errorf("%d cells, want 1000", len(cells))
	}
}

func TestCloseLeavesNoLog(t *testing.T) {
	dir := must(storage.OpenDir(t.TempDir()))
	defer dir.Close()
	store, table := open(t, colstore.Options{Storage: dir})
	putRows(t, store, table, 10, func(i int) []byte { return fmt.Append(nil, i) })
	check(store.Close())
	if _, err := table.Get([]byte("1"), colstore.Selection{}); !errors.Is(err, colstore.ErrClosed) {
		t.Errorf("Get after Close: %v", err)
	}
	if names := must(dir.List()); len(names) != 2 || len(filesOf(dir, ".log")) > 0 {
		t.Errorf("want one manifest and one file, got %v", names)
	}
	_, table = open(t, colstore.Options{Storage: dir})
	if cells := must(dump(table, colstore.Selection{})); len(cells) != 10 {
		t.Errorf("%d cells after a restart, want 10", len(cells))
	}
}

func TestFilesFollowTheDensityOfTheirTracks(t *testing.T) {
	const day = 24 * hour
	for interval, want := range map[int64]int{60_000: 40, 300_000: 2} {
		disk := storage.NewMemory()
		store, table := open(t, colstore.Options{Storage: disk})
		track, batch := &handles(table, 1, 1)[0], store.NewBatch()
		for at := int64(0); at < 40*day; at += interval {
			if batch.Append(track, at, column.FloatNumber(1)); (at+interval)%(day/2) == 0 {
				check(batch.Commit(t.Context()))
				check(store.Flush(t.Context()))
			}
		}
		check(store.Compact(t.Context()))
		check(store.Close())
		if files := filesOf(disk, ".tracks"); len(files) != want {
			t.Errorf("a cell every %d ms for 40 days is in %d files, want %d", interval, len(files), want)
		}
	}
}

func TestCompactionDropsWhatExpiredOrWasFiltered(t *testing.T) {
	var now atomic.Int64
	store, _ := open(t, colstore.Options{Now: func() time.Time { return time.UnixMilli(now.Load()) }})
	expiring := samples
	expiring.TTL = 48 * time.Hour
	table := must(store.CreateTable(colstore.TableSchema{Name: "expiring", Families: []colstore.FamilySchema{expiring}}))
	tracks, batch := handles(table, 2, 2), store.NewBatch()
	for i := range tracks {
		batch.Append(&tracks[i], 0, column.IntNumber(1))
		batch.Append(&tracks[i], 24*hour, column.IntNumber(2))
	}
	check(batch.Commit(t.Context()))
	check(store.Flush(t.Context()))
	now.Store(60 * hour)
	must(table.Family("s")).SetCompactionFilter(func(row []byte) int64 { return int64(row[0]) * math.MaxInt64 })
	check(store.Compact(t.Context()))
	now.Store(0)
	if cells := must(dump(table, colstore.Selection{})); len(cells) != 1 || store.Stats().Files != 1 {
		t.Errorf("%d files hold %v", store.Stats().Files, cells)
	}
}

func TestAWideRowStreams(t *testing.T) {
	store, table := open(t, colstore.Options{Memory: 3 << 20})
	const columns = 50_000
	row, batch := slices.Repeat([]byte("k"), 200), store.NewBatch()
	for i, n := range rand.New(rand.NewPCG(1, 1)).Perm(columns) {
		if batch.Put(must(table.Family("f")), row, fmt.Appendf(nil, "%06d", n), fmt.Append(nil, n)); i%1000 == 999 {
			check(batch.Commit(t.Context()))
		}
	}
	check(table.Mutate(t.Context(), colstore.NewMutation(row).Delete(colstore.Deletion{
		Columns: colstore.Columns{Family: "f", Start: []byte("010000"), End: []byte("020000")},
	})))
	if cells := must(dump(table, colstore.Selection{})); len(cells) != columns-10_000 {
		t.Errorf("%d cells", len(cells))
	}
	cells := must(table.Get(row, colstore.Selection{Columns: []colstore.Columns{
		colstore.Column("f", []byte("043210")), colstore.Column("f", []byte("015000")),
	}}))
	if len(cells) != 1 || string(cells[0].Value) != "43210" {
		t.Errorf("got %v", cells)
	}
}

func TestManyRangeDeletesInOneRow(t *testing.T) {
	store, table := open(t, colstore.Options{})
	const columns = 3000
	name := func(i int) []byte { return fmt.Appendf(nil, "%04d", i) }
	rng, live := rand.New(rand.NewPCG(1, 1)), map[string]bool{}
	for round := range 4 {
		m := colstore.NewMutation([]byte("r"))
		for range columns {
			first := rng.IntN(columns)
			if rng.IntN(4) > 0 {
				m.Put("f", name(first), nil)
				live[string(name(first))] = true
				continue
			}
			end := first + rng.IntN(6)
			m.Delete(colstore.Deletion{Columns: colstore.Columns{Family: "f", Start: name(first), End: name(end)}})
			for i := first; i < end; i++ {
				delete(live, string(name(i)))
			}
		}
		check(table.Mutate(t.Context(), m))
		var got []string
		for _, c := range must(table.Get(m.Row, colstore.Selection{})) {
			got = append(got, string(c.Qualifier))
		}
		if !slices.Equal(got, slices.Sorted(maps.Keys(live))) {
			t.Fatalf("round %d: got %d columns, want %d", round, len(got), len(live))
		}
		check(store.Flush(t.Context()))
	}
}

func TestBadRequestsAreRefusedWhole(t *testing.T) {
	store, table := open(t, colstore.Options{})
	ctx, row := t.Context(), []byte("r")
	check(table.Mutate(ctx, colstore.NewMutation(row).Put("f", []byte("text"), []byte("abc"))))
	must(table.Increment(ctx, row, "f", []byte("full"), math.MaxInt64))
	before := must(dump(table, colstore.Selection{}))
	refused := func(want string, err error) {
		t.Helper()
		if !errors.Is(err, colstore.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an ErrInvalid about %q", err, want)
		}
	}
	second := func(_ any, err error) error { return err }
	appendAt := func(h *colstore.Handle, at int64) error {
		batch := store.NewBatch()
		batch.Append(h, at, column.IntNumber(1))
		return batch.Commit(ctx)
	}
	create := func(name string, f colstore.FamilySchema) error {
		return second(store.CreateTable(colstore.TableSchema{Name: name, Families: []colstore.FamilySchema{f}}))
	}
	refused(`"g"`, table.Mutate(ctx, colstore.NewMutation(row).Put("f", nil, nil).Put("g", nil, nil)))
	refused("row key of 0 bytes", table.Mutate(ctx, colstore.NewMutation(nil).Put("f", nil, nil)))
	refused("a cell of", table.Mutate(ctx, colstore.NewMutation(row).Put("f", nil, make([]byte, colstore.MaxCellSize+1))))
	refused("a counter has 8", second(table.Increment(ctx, row, "f", []byte("text"), 1)))
	refused("overflows", second(table.Increment(ctx, row, "f", []byte("full"), 1)))
	refused("must ascend", second(table.Scan(colstore.Selection{}, colstore.Prefix([]byte("b")), colstore.Prefix([]byte("a")))))
	refused("not packed", second(must(table.Family("f")).Handle(row)))
	refused("needs 5", second(must(table.Family("s")).Handle(row)))
	refused("did not make", appendAt(&colstore.Handle{}, 0))
	refused("beyond", appendAt(&handles(table, 1, 1)[0], math.MaxInt64))
	refused("table name", create("a b", colstore.FamilySchema{Name: "f"}))
	refused("family name", create("u", colstore.FamilySchema{Name: "a:b"}))
	refused("minimum of 2", create("u", colstore.FamilySchema{Name: "f", MinVersions: 2}))
	refused("not UTF-8", create("u", colstore.FamilySchema{Name: "f", Metadata: map[string]string{"k": "\xff"}}))
	refused("negative", second(colstore.Open(colstore.Options{Storage: storage.NewMemory(), CheckInterval: -1})))
	if err := create("t", colstore.FamilySchema{Name: "f"}); !errors.Is(err, colstore.ErrTableExists) {
		t.Errorf("a second table t: %v", err)
	}
	if after := must(dump(table, colstore.Selection{})); !slices.Equal(before, after) {
		t.Errorf("refused writes changed the table: %v", after)
	}
}

func TestSpaceIsFreedByTime(t *testing.T) {
	const day = 24 * hour
	store, table := open(t, colstore.Options{})
	family, track, batch := must(table.Family("s")), &handles(table, 1, 1)[0], store.NewBatch()
	for at := int64(0); at < 4*day; at += 10_000 {
		batch.Append(track, at, column.FloatNumber(float64(at%7)))
	}
	check(errors.Join(batch.Commit(t.Context()), store.Flush(t.Context())))
	if all := family.BytesIn(column.AllTime()); all != store.Stats().FileBytes || family.BytesIn(column.Span{To: day - 1}) > all/3 {
		t.Errorf("BytesIn gives %d of %d", all, store.Stats().FileBytes)
	}
	check(family.DropBefore(day + hour))
	family.SetCompactionFilter(func([]byte) int64 { return math.MaxInt64 })
	check(family.CompactTimes(t.Context(), column.Span{From: 3 * day, To: 3 * day}))
	if cells := must(dump(table, colstore.Selection{})); len(cells) != 2*8640 || store.Stats().Files != 2 {
		t.Errorf("%d cells in %d files, want the two middle days", len(cells), store.Stats().Files)
	}
}

func TestAReversedScanOfMoreRowsThanItHolds(t *testing.T) {
	const series, hours = 50, 2000
	store, table := open(t, colstore.Options{}, []byte{1})
	all, batch := handles(table, 1, series), store.NewBatch()
	for i := range all {
		for h := range int64(hours + 1000*(i%2)) {
			batch.Append(&all[i], h*hour, column.IntNumber(h))
		}
	}
	for i := range int64(20_000) {
		batch.Put(must(table.Family("f")), fmt.Append([]byte{0, 0x80, 0}, i), nil, nil)
	}
	check(batch.Commit(t.Context()))
	want, got := must(dump(table, colstore.Selection{})), must(dump(table, colstore.Selection{Reversed: true}))
	if slices.Reverse(got); len(want) < 2<<16 || !slices.Equal(got, want) {
		t.Errorf("got %d cells, want the same %d as a scan forwards", len(got), len(want))
	}
}
