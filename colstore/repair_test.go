package colstore_test

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
)

const (
	goldenLog      = "00000003.log"
	goldenManifest = "00000003.manifest"
)

func filesOn(disk storage.Storage) map[string][]byte {
	files := map[string][]byte{}
	for _, name := range must(disk.List()) {
		files[name] = must(storage.ReadFile(disk, name))
	}
	return files
}

func flipped(files map[string][]byte, name string, at int) map[string][]byte {
	files = maps.Clone(files)
	files[name] = slices.Clone(files[name])
	files[name][at] ^= 1 << (at % 8)
	return files
}

// A log record lies between a header and a seal, each of this size.
const frameSize = 20

// recordOffsets returns where each record of a log starts.
func recordOffsets(log []byte) (offsets []int) {
	for at := 0; at < len(log); at += 2*frameSize + int(binary.LittleEndian.Uint32(log[at+8:])) {
		offsets = append(offsets, at)
	}
	return offsets
}

// repaired repairs disk, requires that it then verifies, and returns its cells.
func repaired(t *testing.T, disk, aside storage.Storage) string {
	t.Helper()
	must(colstore.Repair(t.Context(), colstore.RepairOptions{Storage: disk, Aside: aside}))
	require.Empty(t, must(colstore.Verify(t.Context(), disk)).Damage)
	return must(readStore(filesOn(disk)))
}

func TestVerifyNamesEveryFlippedBitAndRepairRemovesIt(t *testing.T) {
	golden := goldenFiles()
	ends := append(recordOffsets(golden[goldenLog]), len(golden[goldenLog]))
	want := must(readStore(golden))
	for name, sound := range golden {
		for at := range sound {
			files := flipped(golden, name, at)
			disk, aside := diskOf(files), storage.NewMemory()
			report := must(colstore.Verify(t.Context(), disk))
			require.Equal(t, len(golden), report.Files)
			if name == goldenLog && slices.ContainsFunc(ends, func(end int) bool { return end-frameSize <= at && at < end }) {
				require.Equal(t, &colstore.Report{Files: len(golden)}, report, "a seal holds no data")
				require.Equal(t, want, must(readStore(files)))
				continue
			}
			require.Len(t, report.Damage, 1, "byte %d of %s", at, name)
			require.Equal(t, name, report.Damage[0].File)
			if name != goldenManifest && at%8 == 0 {
				repaired(t, disk, aside)
				require.Equal(t, map[string][]byte{name: files[name]}, filesOn(aside))
			}
		}
	}
}

func TestRepairChangesNothingUnlessItCanHelp(t *testing.T) {
	golden, noManifest := goldenFiles(), goldenFiles()
	delete(noManifest, goldenManifest)
	torn := goldenFiles()
	torn[goldenLog] = torn[goldenLog][:len(torn[goldenLog])-frameSize-1]
	require.Equal(t, &colstore.Report{Files: len(torn), TornLog: goldenLog, TornAt: int64(slices.Max(recordOffsets(golden[goldenLog])))},
		must(colstore.Verify(t.Context(), diskOf(torn))))
	for name, c := range map[string]struct {
		files map[string][]byte
		want  error
	}{
		"sound":            {golden, nil},
		"torn":             {torn, nil},
		"damaged manifest": {flipped(golden, goldenManifest, 20), colstore.ErrUnrepairable},
		"missing manifest": {noManifest, colstore.ErrUnrepairable},
		"essential table":  {flipped(golden, "00000002.cells", 0), colstore.ErrUnrepairable},
	} {
		disk, aside := diskOf(c.files), storage.NewMemory()
		_, err := colstore.Repair(t.Context(), colstore.RepairOptions{Storage: disk, Aside: aside, Essential: []string{"t"}})
		require.ErrorIs(t, err, c.want, name)
		require.Equal(t, c.files, filesOn(disk), name)
		require.Empty(t, filesOn(aside), name)
	}
}

func TestVerifyCoversAFileThatOnlyASnapshotHolds(t *testing.T) {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	check(table.Mutate(t.Context(), colstore.NewMutation([]byte("a")).PutAt("f", nil, 7, nil)))
	check(table.Snapshot(t.Context(), "kept"))
	check(table.Disable())
	check(table.Truncate())
	check(store.Close())
	check(disk.Delete("00000001.cells"))

	damage := must(colstore.Verify(t.Context(), disk)).Damage
	require.Len(t, damage, 1)
	require.True(t, damage[0].Missing)
	want := colstore.Holding{Table: "t", Family: "f", Snapshot: "kept", Keys: colstore.KeyRange{Start: []byte("a"), End: []byte("b")}}
	want.Times.From, want.Times.To = 7, 7
	require.Equal(t, []colstore.Holding{want}, damage[0].Holdings)
	must(colstore.Repair(t.Context(), colstore.RepairOptions{Storage: disk, Aside: storage.NewMemory()}))
	require.Empty(t, must(colstore.Verify(t.Context(), disk)).Damage)
}

// twoLogs returns a store with rows a and b in a file each, c, d and e in one log,
// and f in the next.
func twoLogs(t *testing.T) map[string][]byte {
	disk := storage.NewMemory()
	store, table := open(t, colstore.Options{Storage: disk})
	put := func(rows ...string) {
		for _, row := range rows {
			check(table.Mutate(t.Context(), colstore.NewMutation([]byte(row)).PutAt("f", nil, 1, nil)))
		}
	}
	for _, row := range []string{"a", "b"} {
		put(row)
		check(store.Flush(t.Context()))
	}
	put("c", "d", "e")
	disk.SetFault(func(op, name string) error {
		if op == "create" && path.Ext(name) == ".cells" {
			return errors.New("no flush")
		}
		return nil
	})
	require.Error(t, store.Flush(t.Context()))
	put("f")
	return filesOn(disk)
}

func TestRepairKeepsWhatIsSoundThroughACrashAtAnyStep(t *testing.T) {
	const first, second = "00000003.log", "00000004.log"
	sound := twoLogs(t)
	require.Contains(t, sound, second)
	require.Empty(t, must(colstore.Verify(t.Context(), diskOf(sound))).Damage)
	records := recordOffsets(sound[first])
	d, e := records[len(records)-2], records[len(records)-1]
	missing, short := maps.Clone(sound), maps.Clone(sound)
	delete(missing, first)
	short[first] = short[first][:e]

	rng := rand.New(rand.NewPCG(1, 1))
	for rows, files := range map[string]map[string][]byte{
		"bcdef": flipped(sound, "00000001.cells", 0),
		"ac":    flipped(flipped(sound, first, d+21), "00000002.cells", 0),
		"ab":    missing,
		"abcd":  short,
	} {
		var want strings.Builder
		for _, row := range rows {
			fmt.Fprintf(&want, "%q f:\"\" @1 \"\"\n", string(row))
		}
		disk, aside := diskOf(files), storage.NewMemory()
		var crashes []*storage.Memory
		disk.SetFault(func(string, string) error {
			crashes = append(crashes, disk.Crash(rng))
			return nil
		})
		must(colstore.Repair(t.Context(), colstore.RepairOptions{Storage: disk, Aside: aside}))
		disk.SetFault(nil)
		for _, after := range append(crashes, disk) {
			require.Equal(t, want.String(), repaired(t, after, aside))
		}
	}
}
