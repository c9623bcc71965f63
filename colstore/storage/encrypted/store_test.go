package encrypted_test

import (
	"bytes"
	"errors"
	"flag"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
)

var update = flag.Bool("update", false, "rewrite the golden store; only for a new format version")

const goldenStore = "testdata/v1"

func TestGoldenStoreOpens(t *testing.T) {
	keys := must(encrypted.ReadKeyFile(goldenStore + ".keys"))
	require.Equal(t, bothKeys.IDs(), keys.IDs())
	if *update {
		stored := killedStore(t, oldKeys)
		for name, plain := range filesOf(encrypted.Wrap(stored.disk(), oldKeys)) {
			if disk := storage.NewMemory(); strings.HasSuffix(name, ".manifest") {
				check(storage.WriteFile(encrypted.Wrap(disk, keys), name, plain))
				maps.Copy(stored, filesOf(disk))
			}
		}
		check(errors.Join(os.RemoveAll(goldenStore), os.MkdirAll(goldenStore, 0o755)))
		for name, data := range stored {
			check(os.WriteFile(filepath.Join(goldenStore, name), data, 0o644))
		}
	}
	dir := must(storage.InspectDir(goldenStore))
	defer dir.Close()
	require.Equal(t, fourRows, must(readRows(t, filesOf(dir), keys)))
}

// cutPower has the given operation, counted from 0, and all after it fail, and
// returns a function that gives what a crash there left, or nil if none came.
func cutPower(disk *storage.Memory, operations, seed int) (survivor func() *storage.Memory) {
	var mu sync.Mutex
	var after *storage.Memory
	disk.SetFault(func(string, string) error {
		mu.Lock()
		defer mu.Unlock()
		if operations--; operations == -1 {
			after = disk.Crash(seeded(seed))
		}
		if after != nil {
			return errDisk
		}
		return nil
	})
	return func() *storage.Memory {
		mu.Lock()
		defer mu.Unlock()
		return after
	}
}

// writeRows goes on until the first failure, and returns the rows acknowledged.
func writeRows(t *testing.T, s storage.Storage) (acknowledged int) {
	store, err := colstore.Open(colstore.Options{Storage: s})
	if err != nil {
		return 0
	}
	defer store.Close()
	table, err := store.Table("t")
	for row := len(fourRows); row < 12 && err == nil; row++ {
		if err = put(t, table, row); err == nil {
			if acknowledged++; row%3 == 0 {
				err = errors.Join(store.Flush(t.Context()), store.Compact(t.Context()))
			}
		}
	}
	return acknowledged
}

func TestACrashAtAnyStepLosesNoAcknowledgedWrite(t *testing.T) {
	start := killedStore(t, oldKeys) // so that the steps include a recovery
	for seed := range 4 {
		for step := 0; ; step++ {
			disk := start.disk()
			survivor := cutPower(disk, step, seed*1000+step)
			acknowledged := len(fourRows) + writeRows(t, encrypted.Wrap(disk, bothKeys))
			if survivor() == nil {
				require.Greater(t, step, 100)
				break
			}
			rows, err := readRows(t, filesOf(survivor()), bothKeys)
			require.NoError(t, err, "seed %d, step %d", seed, step)
			require.Contains(t, []int{acknowledged, acknowledged + 1}, len(rows), "seed %d, step %d", seed, step)
		}
	}
}

func TestAFlippedBitNamesItsFile(t *testing.T) {
	stored, rng := killedStore(t, oldKeys), seeded(1)
	for name, sound := range maps.Clone(stored) {
		for at := rng.IntN(3); at < len(sound); at += 3 {
			stored[name] = slices.Clone(sound)
			stored[name][at] ^= 1 << rng.IntN(8)
			rows, err := readRows(t, stored, oldKeys)
			if err == nil && strings.HasSuffix(name, ".log") { // in a receipt
				require.Equal(t, fourRows, rows)
				continue
			}
			requireDamage(t, err, name, at)
			report := must(colstore.Verify(t.Context(), encrypted.Wrap(stored.disk(), oldKeys)))
			require.Len(t, report.Damage, 1)
			require.Equal(t, name, report.Damage[0].File)
		}
		stored[name] = sound
	}
}

func TestRepairKeepsTheSoundStartOfALogAndSetsItAsideEncrypted(t *testing.T) {
	for fromEnd, kept := range map[int]int{frameHeaderSize + 1: 3, 0: 2} {
		stored := killedStore(t, oldKeys)
		names := slices.Collect(maps.Keys(stored))
		name := names[slices.IndexFunc(names, func(name string) bool { return strings.HasSuffix(name, ".log") })]
		stored[name][(len(stored[name])-fromEnd)%len(stored[name])] ^= 1 // in the last frame, or the header
		disk, aside := stored.disk(), storage.NewMemory()
		must(colstore.Repair(t.Context(), colstore.RepairOptions{Storage: encrypted.Wrap(disk, oldKeys), Aside: aside}))
		require.Equal(t, files{name: stored[name]}, filesOf(aside))
		require.Equal(t, fourRows[:kept], must(readRows(t, filesOf(disk), oldKeys)))
	}
}

func TestTheWrongKeysAreRefused(t *testing.T) {
	sealed := killedStore(t, oldKeys)
	_, err := readRows(t, sealed, nil)
	require.ErrorIs(t, err, encrypted.ErrEncrypted)
	_, err = readRows(t, sealed, newKeys)
	require.ErrorContains(t, err, "needs key "+oldKeys.IDs()[0].String())
	_, err = readRows(t, killedStore(t, nil), oldKeys)
	require.ErrorIs(t, err, encrypted.ErrNotEncrypted)
}

func TestAPlainFileIsNeverTakenIn(t *testing.T) {
	sealed := killedStore(t, oldKeys)
	for name, plain := range filesOf(encrypted.Wrap(sealed.disk(), oldKeys)) {
		mixed := maps.Clone(sealed)
		mixed[name] = plain
		_, err := readRows(t, mixed, oldKeys)
		requireDamage(t, err, name)
		for _, goal := range []encrypted.Goal{encrypted.Rotate, encrypted.Encrypt, encrypted.Decrypt} {
			_, err := encrypted.Rewrite(t.Context(), mixed.disk(), bothKeys, goal)
			requireDamage(t, err, name, goal)
		}
	}
}

func TestARewriteSurvivesACrashAtAnyStep(t *testing.T) {
	for _, c := range []struct {
		goal          encrypted.Goal
		before, after *encrypted.Keys
	}{{encrypted.Rotate, oldKeys, newKeys}, {encrypted.Encrypt, nil, newKeys}, {encrypted.Decrypt, oldKeys, nil}} {
		start := killedStore(t, c.before)
		want := filesOf(must(encrypted.Open(start.disk(), c.before)))
		for step, crashed := 0, true; crashed; step++ {
			disk := start.disk()
			survivor := cutPower(disk, step, step)
			_, err := encrypted.Rewrite(t.Context(), disk, bothKeys, c.goal)
			if crashed = survivor() != nil; crashed {
				require.ErrorIs(t, err, errDisk)
				disk = survivor()
				for _, keys := range []*encrypted.Keys{nil, bothKeys} {
					if s, err := encrypted.Open(disk, keys); err == nil {
						require.Equal(t, want, filesOf(s), "goal %d, step %d", c.goal, step)
					}
				}
				_, err = encrypted.Rewrite(t.Context(), disk, bothKeys, c.goal)
			}
			require.NoError(t, err, "goal %d, step %d", c.goal, step)
			disk.SetFault(nil)
			require.Equal(t, want, filesOf(must(encrypted.Open(disk, c.after))), "goal %d, step %d", c.goal, step)
			require.Zero(t, must(encrypted.Rewrite(t.Context(), disk, bothKeys, c.goal)))
			all := slices.Concat(slices.Collect(maps.Values(filesOf(disk)))...)
			require.Equal(t, c.after == nil, bytes.Contains(all, []byte("secret")))
		}
	}
}
