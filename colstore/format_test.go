package colstore_test

import (
	"encoding/binary"
	"errors"
	"flag"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/internal/wire"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/visibility"
)

var update = flag.Bool("update", false, "rewrite the golden store; only for a new format version")

const (
	goldenStore = "testdata/v1"
	goldenCells = "testdata/v1.txt"
)

var goldenSelection = colstore.Selection{Versions: math.MaxInt, Authorizations: visibility.Authorizations{All: true}}

// writeGolden stores each kind of thing twice: in files, and then in a log.
func writeGolden(t *testing.T) {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk, Now: func() time.Time { return time.UnixMilli(5 * hour) }}, []byte{1})
	tracks, batch := handles(table, 2, 2), store.NewBatch()
	for round, row := range []string{"a", "b", "c"} {
		check(store.Flush(t.Context()))
		at := int64(round) * hour
		for i, n := range []column.Number{
			column.FloatNumber(7), column.FloatNumber(0.25), column.FloatNumber(math.Pi), column.IntNumber(math.MinInt64), {Kind: column.Empty},
		} {
			batch.Append(&tracks[i%2], at+int64(i)*1000, n)
		}
		batch.DeleteSpan(&tracks[0], column.Span{From: at - hour, To: at - hour})
		batch.Mutate(table, colstore.NewMutation([]byte(row)).Put("f", []byte("x"), []byte(row)).PutAt("f", []byte("y"), 1, nil))
		batch.Mutate(table, colstore.NewMutation([]byte{row[0] - 1}).DeleteColumn("f", []byte("x")).Delete(colstore.Deletion{
			Columns: colstore.Columns{Family: "f", Start: []byte("y")}, Times: &column.Span{From: math.MinInt64, To: int64(round - 1)},
		}))
		for _, expression := range []string{"a&!b", `"c d"`} {
			put := &colstore.Mutation{Row: []byte(row), Visibility: expression}
			batch.Mutate(table, put.Put("f", []byte("x"), []byte("labelled")).PutAt("f", []byte("y"), 1, nil))
		}
		batch.Mutate(table, (&colstore.Mutation{Row: []byte{row[0] - 1}, Visibility: "a&!b"}).DeleteFamily("f"))
		batch.Mutate(table, (&colstore.Mutation{Row: []byte{row[0] - 1}, Visibility: `"c d"`}).DeleteColumn("f", []byte("x")))
		check(batch.Commit(t.Context()))
		must(table.Increment(t.Context(), []byte("counter"), "f", nil, 1))
	}
	check(os.RemoveAll(goldenStore))
	check(os.MkdirAll(goldenStore, 0o755))
	for _, name := range must(disk.List()) {
		check(os.WriteFile(filepath.Join(goldenStore, name), must(storage.ReadFile(disk, name)), 0o644))
	}
	check(os.WriteFile(goldenCells, []byte(strings.Join(must(dump(table, goldenSelection)), "\n")+"\n"), 0o644))
}

func goldenFiles() map[string][]byte {
	files := map[string][]byte{}
	for _, entry := range must(os.ReadDir(goldenStore)) {
		files[entry.Name()] = must(os.ReadFile(filepath.Join(goldenStore, entry.Name())))
	}
	return files
}

func diskOf(files map[string][]byte) *storage.Memory {
	disk := storage.NewMemory()
	for name, data := range files {
		check(storage.WriteFile(disk, name, data))
	}
	return disk
}

func readStore(files map[string][]byte) (string, error) {
	store, err := colstore.Open(colstore.Options{Storage: diskOf(files)})
	if err != nil {
		return "", err
	}
	defer store.Close()
	cells, err := dump(must(store.Table("t")), goldenSelection)
	return strings.Join(cells, "\n") + "\n", err
}

func TestGoldenStoreOpens(t *testing.T) {
	if *update {
		writeGolden(t)
	}
	if got, want := must(readStore(goldenFiles())), string(must(os.ReadFile(goldenCells))); got != want {
		t.Errorf("got:\n%swant:\n%s", got, want)
	}
}

func TestAFlippedBitNamesItsFile(t *testing.T) {
	files, rng := goldenFiles(), rand.New(rand.NewPCG(1, 1))
	want := must(readStore(files))
	for name, sound := range files {
		for at := rng.IntN(3); at < len(sound); at += 3 {
			files[name] = slices.Clone(sound)
			files[name][at] ^= 1 << rng.IntN(8)
			got, err := readStore(files)
			if err == nil && got == want && strings.HasSuffix(name, ".log") {
				continue // in a seal, which holds no data
			}
			if damage, ok := errors.AsType[*storage.CorruptionError](err); !ok || damage.File != name {
				t.Fatalf("byte %d of %s: got %v", at, name, err)
			}
		}
		files[name] = sound
	}
}

func TestAMissingFileIsNeverTakenForAnEmptyOne(t *testing.T) {
	for name := range goldenFiles() {
		files := goldenFiles()
		if strings.HasSuffix(name, ".log") {
			files["00000009.log"] = files[name]
		}
		delete(files, name)
		if _, err := readStore(files); err == nil {
			t.Errorf("the store opened without %s", name)
		}
	}
}

func TestANewerFormatOfEachFileIsRefusedByName(t *testing.T) {
	le := binary.LittleEndian
	for name := range goldenFiles() {
		files := goldenFiles()
		switch data := files[name]; filepath.Ext(name) {
		case ".manifest":
			data[8]++
			le.PutUint32(data[len(data)-4:], wire.Checksum(0, data[:len(data)-4]))
		case ".log":
			data[28]++
			le.PutUint32(data[12:], wire.Checksum(0, data[20:32]))
			le.PutUint32(data[16:], wire.Checksum(uint32(must(strconv.Atoi(name[:8]))), data[:16]))
		default:
			footer := data[len(data)-24:]
			footer[8]++
			le.PutUint32(footer[12:], wire.Checksum(0, footer[:12]))
		}
		_, openErr := readStore(files)
		_, repairErr := colstore.Repair(t.Context(), colstore.RepairOptions{Storage: diskOf(files), Aside: storage.NewMemory()})
		for _, err := range []error{openErr, repairErr} {
			if err == nil || !strings.Contains(err.Error(), "file "+name+" has format version 2") {
				t.Errorf("%s: got %v", name, err)
			}
		}
	}
}
