package encrypted_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
)

const logName = "a.log"

func sealLog(records ...[]byte) []byte {
	disk := storage.NewMemory()
	log := must(encrypted.Wrap(disk, oldKeys).CreateLog(logName))
	for _, record := range records {
		must(log.Write(record))
		check(log.Sync())
	}
	return filesOf(disk)[logName]
}

// soundPart drops what a torn frame reads as.
func soundPart(read []byte) []byte {
	for len(read) > 0 && read[len(read)-1] == 0xff {
		read = read[:len(read)-1]
	}
	return read
}

func TestALogReadsBackWithZerosAfterIt(t *testing.T) {
	rng := seeded(1)
	var records [][]byte
	for _, size := range []int{1, 0, chunkSize, 30, 2*chunkSize + 1, 3 << 20, 7} {
		records = append(records, randomBytes(rng, size))
	}
	stored := append(sealLog(records...), make([]byte, 5000)...)
	requireRanges(t, must(encrypted.Wrap(files{logName: stored}.disk(), oldKeys).Open(logName)), slices.Concat(records...))
}

func TestACrashLeavesWhatWasSyncedAndNoDamage(t *testing.T) {
	torn := 0
	for seed := range 2000 {
		rng, disk := seeded(seed), storage.NewMemory()
		var after *storage.Memory
		left := 1 + rng.IntN(14)
		disk.SetFault(func(string, string) error {
			if left--; left == -1 {
				after = disk.Crash(rng)
			}
			return nil
		})
		var written, synced []byte
		log := must(encrypted.Wrap(disk, oldKeys).CreateLog(logName))
		for after == nil {
			synced = written
			record := bytes.Repeat([]byte{byte(rng.IntN(255))}, 1+rng.IntN(1<<rng.IntN(14)))
			written = slices.Concat(written, record)
			must(log.Write(record))
			check(log.Sync())
		}
		read, err := readStored(logName, append(filesOf(after)[logName], make([]byte, rng.IntN(2)*10_000)...))
		require.NoError(t, err, "seed %d", seed)
		sound := soundPart(read)
		require.True(t, bytes.Equal(sound, synced) || bytes.Equal(sound, written), "seed %d", seed)
		torn += min(1, len(read)-len(sound))
	}
	require.Greater(t, torn, 100)
}

func TestAFlippedBitInALogIsDamageEvenInTheLastFrame(t *testing.T) {
	records := [][]byte{[]byte("first"), make([]byte, chunkSize+1), []byte("last")}
	stored, harmless := sealLog(records...), 0
	for at := range stored {
		changed := slices.Clone(stored)
		changed[at] ^= 1 << (at % 8)
		if read, err := readStored(logName, changed); err != nil {
			requireDamage(t, err, logName, at)
		} else {
			require.Equal(t, slices.Concat(records...), read, "byte %d", at)
			harmless++
		}
	}
	require.Equal(t, len(records)*frameHeaderSize, harmless, "only receipts hold no data")

	_, err := readStored("b.log", stored)
	requireDamage(t, err, "b.log", "renamed")
	_, err = readStored(logName, bytes.Repeat([]byte("plain"), 20))
	requireDamage(t, err, logName, "plain")
}

func TestAFailedLogWritesNothingMore(t *testing.T) {
	for _, failing := range []string{"write", "sync"} {
		disk := storage.NewMemory()
		log := must(encrypted.Wrap(disk, oldKeys).CreateLog(logName))
		disk.SetFault(func(op, _ string) error { return map[string]error{failing: errDisk}[op] })
		must(log.Write([]byte("a")))
		require.ErrorIs(t, log.Sync(), errDisk)
		disk.SetFault(func(op, _ string) error {
			t.Errorf("%s after a failed %s", op, failing)
			return nil
		})
		_, err := log.Write([]byte("b"))
		require.ErrorIs(t, err, errDisk)
		require.ErrorIs(t, log.Sync(), errDisk)
		require.NoError(t, log.Close())
	}
}

func TestOperationsBeneathAreFew(t *testing.T) {
	disk := storage.NewMemory()
	s := encrypted.Wrap(disk, oldKeys)
	log := must(s.CreateLog(logName))
	var ops []string
	disk.SetFault(func(op, _ string) error { ops = append(ops, op); return nil })
	for range 500 {
		must(log.Write(make([]byte, 500)))
		must(log.Write(make([]byte, 500)))
		check(log.Sync())
	}
	must(storage.ReadFile(s, logName))
	require.Equal(t, strings.Repeat("write sync write ", 500)+"open read read read", strings.Join(ops, " "))
}

func FuzzLog(f *testing.F) {
	f.Add(sealLog([]byte("one"), []byte("two"), []byte("three")))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if read, err := readStored(logName, stored); err == nil {
			require.Contains(t, []string{"", "one", "onetwo", "onetwothree"}, string(soundPart(read)))
		}
	})
}
