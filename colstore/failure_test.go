package colstore_test

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/storage"
)

var errDisk = errors.New("disk error")

func failOn(disk *storage.Memory, operation, suffix string) {
	disk.SetFault(func(op, name string) error {
		if op == operation && strings.HasSuffix(name, suffix) {
			return errDisk
		}
		return nil
	})
}

func put(t *testing.T, table *colstore.Table, row, value string) error {
	return table.Mutate(t.Context(), colstore.NewMutation([]byte(row)).PutAt("f", nil, 1, []byte(value)))
}

func TestAFailedLogStopsWritesUntilAFlushSucceeds(t *testing.T) {
	for _, failing := range []string{"write", "sync"} {
		disk := storage.NewMemory()
		store, table := open(t, colstore.Options{Storage: disk})
		check(put(t, table, "kept", ""))
		disk.SetFault(func(op, _ string) error { return map[string]error{failing: errDisk, "commit": errDisk}[op] })
		wantError(t, put(t, table, "failed", ""), errDisk)
		failOn(disk, "commit", "") // the log would now take it
		wantError(t, put(t, table, "refused", ""), errDisk)
		if cells := must(dump(table, colstore.Selection{})); len(cells) != 1 {
			t.Errorf("visible: %v", cells)
		}
		disk.SetFault(nil)
		eventually(t, "writes resume", func() bool { return store.Err() == nil })
		check(put(t, table, "later", ""))
		_, table = open(t, colstore.Options{Storage: disk.Crash(rand.New(rand.NewPCG(1, 1)))})
		if cells := must(dump(table, colstore.Selection{})); len(cells) != 2 {
			t.Errorf("after a crash: %v", cells)
		}
	}
}

func TestAFailureToStartALogPasses(t *testing.T) {
	for _, op := range []string{"create", "sync"} {
		disk := storage.NewMemory()
		_, table := open(t, colstore.Options{Storage: disk})
		failOn(disk, op, ".log")
		first := put(t, table, "a", "")
		disk.SetFault(nil)
		if second := put(t, table, "b", ""); !errors.Is(first, errDisk) || second != nil {
			t.Errorf("%s: got %v, then %v", op, first, second)
		}
	}
}

func TestALogThatLostItsEndIsCaughtByTheNext(t *testing.T) {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	check(put(t, table, "a", ""))
	short := must(storage.ReadFile(disk, "00000001.log"))
	check(put(t, table, "b", ""))
	failOn(disk, "create", ".cells")
	_ = store.Flush(t.Context())
	check(put(t, table, "c", ""))
	after := disk.Crash(rand.New(rand.NewPCG(1, 1)))
	check(errors.Join(after.Delete("00000001.log"), storage.WriteFile(after, "00000001.log", short)))
	if _, err := colstore.Open(colstore.Options{Storage: after}); err == nil || !strings.Contains(err.Error(), "the log before it ends") {
		t.Errorf("got %v", err)
	}
}

func TestSwappedFilesAreRefused(t *testing.T) {
	files := goldenFiles()
	names := slices.DeleteFunc(slices.Collect(maps.Keys(files)), func(name string) bool { return !strings.HasSuffix(name, ".cells") })
	files[names[0]] = files[names[1]]
	if _, err := readStore(files); err == nil || !strings.Contains(err.Error(), names[0]) {
		t.Errorf("got %v", err)
	}
}

func TestAnUnreadableFileStopsOnlyItsOwnCompaction(t *testing.T) {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	track, batch := &handles(table, 1, 1)[0], store.NewBatch()
	for i := range int64(2) {
		batch.Append(track, i, column.IntNumber(i))
		check(errors.Join(batch.Commit(t.Context()), put(t, table, fmt.Sprint(i), ""), store.Flush(t.Context())))
	}
	failOn(disk, "read", ".cells")
	if err := store.Compact(t.Context()); !errors.Is(err, errDisk) || store.Stats().Files != 3 {
		t.Errorf("%d files after %v", store.Stats().Files, err)
	}
}

func TestAFilterNeverUncoversAnOverwrittenCell(t *testing.T) {
	store, table := open(t, colstore.Options{})
	large := make([]byte, 1<<20) // keeps the oldest file out of the merge
	_, _ = rand.NewChaCha8([32]byte{}).Read(large)
	check(errors.Join(put(t, table, "row", "old"), put(t, table, "large", string(large)), store.Flush(t.Context())))
	must(table.Family("f")).SetCompactionFilter(func([]byte) int64 { return math.MaxInt64 })
	for range 4 {
		check(errors.Join(put(t, table, "row", "new"), store.Flush(t.Context())))
	}
	eventually(t, "the newer files merge", func() bool { return store.Stats().Files <= 2 })
	if cells := must(table.Get([]byte("row"), colstore.Selection{})); len(cells) > 0 && string(cells[0].Value) != "new" {
		t.Errorf("got %q", cells[0].Value)
	}
}

// landingStorage reports a failure for commits that have in fact landed.
type landingStorage struct {
	*storage.Memory
	failures atomic.Int64
}

type landingWriter struct {
	storage.Writer
	storage *landingStorage
}

func (s *landingStorage) Create(name string) (storage.Writer, error) {
	w, err := s.Memory.Create(name)
	return landingWriter{w, s}, err
}

func (w landingWriter) Commit() error {
	err := w.Writer.Commit()
	if w.storage.failures.Add(-1) >= 0 {
		return errDisk
	}
	return err
}

func TestAFailedAlterLosesNoLaterWrite(t *testing.T) {
	for _, failures := range []int64{1, 1000} {
		disk := &landingStorage{Memory: storage.NewMemory()}
		_, table := open(t, colstore.Options{Storage: disk})
		disk.failures.Store(failures)
		wantError(t, table.Alter(t.Context(), func(s *colstore.TableSchema) error {
			s.Families = s.Families[1:]
			return nil
		}), errDisk)
		acknowledged := put(t, table, "later", "") == nil
		_, table = open(t, colstore.Options{Storage: disk.Crash(rand.New(rand.NewPCG(1, 1)))})
		if cells := must(dump(table, colstore.Selection{})); acknowledged != (failures == 1) || acknowledged && len(cells) != 1 {
			t.Errorf("%d failures: acknowledged %v, and found %v", failures, acknowledged, cells)
		}
	}
}

// crashedBeforeAFlush returns a store with rows "a" and "b" in one log each.
func crashedBeforeAFlush(t *testing.T, value string) *storage.Memory {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	failOn(disk, "create", ".cells")
	check(put(t, table, "a", value))
	wantError(t, store.Flush(t.Context()), errDisk)
	check(put(t, table, "b", value))
	return disk.Crash(rand.New(rand.NewPCG(1, 1)))
}

func TestAStoreOpensOnAFullDiskAndResumes(t *testing.T) {
	t.Parallel()
	disk := crashedBeforeAFlush(t, "")
	failOn(disk, "write", "")
	store, table := open(t, colstore.Options{Storage: disk})
	wantError(t, put(t, table, "refused", ""), errDisk)
	wantRows := func(table *colstore.Table, n int) {
		t.Helper()
		_, crashed := open(t, colstore.Options{Storage: disk.Crash(rand.New(rand.NewPCG(1, 1)))})
		if now, then := must(dump(table, colstore.Selection{})), must(dump(crashed, colstore.Selection{})); len(now) != n || len(then) != n {
			t.Fatalf("want %d rows, got %v, and after a crash %v", n, now, then)
		}
	}
	wantRows(table, 2)
	disk.SetFault(nil)
	eventually(t, "writes resume", func() bool { return store.Err() == nil })
	check(put(t, table, "later", ""))
	wantRows(table, 3)
}

func TestLogsThatFitNeitherDiskNorMemoryStopOpen(t *testing.T) {
	disk := crashedBeforeAFlush(t, strings.Repeat("x", 1<<20))
	failOn(disk, "write", "")
	_, err := colstore.Open(colstore.Options{Storage: disk, Memory: 1 << 20})
	wantError(t, err, errDisk)
}
