package encrypted_test

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"io/fs"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
)

func sealFile(name string, plain []byte) []byte {
	disk := storage.NewMemory()
	check(storage.WriteFile(encrypted.Wrap(disk, oldKeys), name, plain))
	return filesOf(disk)[name]
}

// requireRanges compares reads of random ranges, some past the end.
func requireRanges(t *testing.T, file storage.File, plain []byte) {
	t.Helper()
	require.EqualValues(t, len(plain), file.Size())
	rng := seeded(len(plain))
	for range 30 {
		offset, got := int64(rng.IntN(len(plain)+2)), make([]byte, 1+rng.IntN(len(plain)+2))
		want := make([]byte, len(got))
		wantN, wantErr := bytes.NewReader(plain).ReadAt(want, offset)
		n, err := file.ReadAt(got, offset)
		require.Equal(t, wantErr, err)
		require.True(t, bytes.Equal(want[:wantN], got[:n]), "%d bytes at %d of %d", len(got), offset, len(plain))
	}
}

func TestAnyRangeReadsBack(t *testing.T) {
	for _, size := range []int{0, 1, chunkSize - 1, chunkSize, chunkSize + 1, 3 * chunkSize, 300_000, 5 << 20} {
		rng, s := seeded(size), encrypted.Wrap(storage.NewMemory(), oldKeys)
		plain, w := randomBytes(rng, size), must(s.Create("a"))
		for rest := plain; len(rest) > 0; {
			rest = rest[must(w.Write(rest[:min(len(rest), rng.IntN(1<<rng.IntN(20)))])):]
		}
		check(w.Commit())
		requireRanges(t, must(s.Open("a")), plain)
		require.True(t, bytes.Equal(plain, must(storage.ReadFile(s, "a"))))
		require.ErrorIs(t, storage.WriteFile(s, "a", nil), fs.ErrExist)
		_, err := s.Open("b")
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
}

func TestEveryChangeToAFileIsDamage(t *testing.T) {
	const sealedChunk = chunkSize + 16
	for _, size := range []int{0, 10, 3 * chunkSize} {
		plain := make([]byte, size)
		stored := sealFile("a", plain)
		for at := range stored {
			changed := slices.Clone(stored)
			changed[at] ^= 1 << (at % 8)
			_, err := readStored("a", changed)
			requireDamage(t, err, "a", "flipped", at)
			_, err = readStored("a", stored[:at])
			requireDamage(t, err, "a", "cut", at)
		}
		_, err := readStored("a", append(slices.Clone(stored), 0))
		requireDamage(t, err, "a", "extended")
		_, err = readStored("b", stored)
		requireDamage(t, err, "b", "renamed")
		_, err = readStored("a", plain)
		requireDamage(t, err, "a", "plain")
		_, err = readStored("a", slices.Concat(stored[:headerSize], sealFile("a", plain)[headerSize:]))
		requireDamage(t, err, "a", "chunks of an earlier file")
		if body := stored[headerSize:]; size > chunkSize {
			_, err = readStored("a", slices.Concat(stored[:headerSize], body[sealedChunk:2*sealedChunk], body[:sealedChunk], body[2*sealedChunk:]))
			requireDamage(t, err, "a", "chunks swapped")
		}
	}
}

func TestANewerFormatIsRefusedByName(t *testing.T) {
	stored := sealFile("00000001.manifest", nil)
	stored[8] = 2
	binary.LittleEndian.PutUint32(stored[72:], crc32.Checksum(stored[8:72], crc32.MakeTable(crc32.Castagnoli)))
	_, err := encrypted.Open(files{"00000001.manifest": stored}.disk(), oldKeys)
	require.Equal(t, &storage.VersionError{File: "00000001.manifest", Version: 2, Known: 1}, err)
}

func TestAWriterThatFailedCommitsNothing(t *testing.T) {
	disk := storage.NewMemory()
	w := must(encrypted.Wrap(disk, oldKeys).Create("a"))
	disk.SetFault(func(string, string) error { return errDisk })
	_, err := w.Write(make([]byte, 1<<20))
	require.ErrorIs(t, err, errDisk)
	disk.SetFault(nil)
	require.ErrorIs(t, w.Commit(), errDisk)
	require.Empty(t, filesOf(disk))
}

func FuzzFile(f *testing.F) {
	plain := randomBytes(seeded(1), chunkSize+10)
	f.Add(sealFile("a", plain))
	f.Fuzz(func(t *testing.T, stored []byte) {
		if got, err := readStored("a", stored); err == nil && !bytes.Equal(got, plain) {
			t.Fatal("read what was never written")
		}
	})
}

// BenchmarkCPU has memory beneath it, so the difference is that of the cipher.
func BenchmarkCPU(b *testing.B) {
	plain := randomBytes(seeded(1), 1<<20)
	for _, keys := range []*encrypted.Keys{nil, oldKeys} {
		fresh := func() storage.Storage { return must(encrypted.Open(storage.NewMemory(), keys)) }
		kind := map[bool]string{false: "plain", true: "encrypted"}[keys != nil]
		b.Run("sync 16 KiB/"+kind, func(b *testing.B) {
			log := must(must(encrypted.Open(discardingLogs{storage.NewMemory()}, keys)).CreateLog("a.log"))
			for b.Loop() {
				must(log.Write(plain[:16<<10]))
				check(log.Sync())
			}
		})
		b.Run("read 4 KiB/"+kind, func(b *testing.B) {
			s, block := fresh(), make([]byte, chunkSize)
			check(storage.WriteFile(s, "a", plain))
			for file, rng := must(s.Open("a")), seeded(1); b.Loop(); {
				must(file.ReadAt(block, rng.Int64N(int64(len(plain)-chunkSize))))
			}
		})
	}
}

type discardingLogs struct{ storage.Storage }

func (s discardingLogs) CreateLog(name string) (storage.Log, error) {
	log, err := s.Storage.CreateLog(name)
	return discardingLog{log}, err
}

type discardingLog struct{ storage.Log }

func (discardingLog) Write(p []byte) (int, error) { return io.Discard.Write(p) }
