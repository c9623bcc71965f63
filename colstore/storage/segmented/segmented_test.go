package segmented

import (
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/internal/wal"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
)

const name = "00000001.log"

func commit(log storage.Log, text string) error {
	_, err := io.WriteString(log, text)
	return errors.Join(err, log.Sync())
}

func list(t *testing.T, s storage.Storage) []string {
	names, err := s.List()
	require.NoError(t, err)
	return names
}

func read(t *testing.T, s storage.Storage) string {
	data, err := storage.ReadFile(s, name)
	require.NoError(t, err)
	return string(data)
}

func TestASealOutlivesItsLog(t *testing.T) {
	memory := storage.NewMemory()
	s := Wrap(memory)
	log, err := s.CreateLog(name)
	require.NoError(t, err)
	require.NoError(t, commit(log, "kept"))
	_, _ = io.WriteString(log, "not synced")
	for range 2 {
		written, err := s.Seal(name)
		require.NoError(t, err)
		require.True(t, written)
		require.Equal(t, "kept", read(t, s))
	}
	require.NoError(t, s.Delete(name))
	require.Empty(t, list(t, s))
	require.ErrorIs(t, s.Delete(name), fs.ErrNotExist)
	require.ErrorIs(t, log.Sync(), ErrSealed)
	_, err = s.CreateLog(name)
	require.ErrorIs(t, err, ErrSealed)
	require.NoError(t, s.Delete(name), "the segment that CreateLog left")
	require.Equal(t, []string{name + ".0000000002", name + ".sealed"}, list(t, memory))
}

func TestSealingALogThatWasNeverMade(t *testing.T) {
	s := Wrap(storage.NewMemory())
	written, err := s.Seal(name)
	require.NoError(t, err)
	require.False(t, written)
	_, err = s.CreateLog(name)
	require.ErrorIs(t, err, ErrSealed)
	_, err = s.Open(name)
	require.ErrorIs(t, err, fs.ErrNotExist)
	require.Empty(t, list(t, s))
}

// The writer is paused before each of its operations in turn, while its log is sealed,
// read and deleted.
func TestAPausedWriterAcknowledgesOnlyWhatWasRead(t *testing.T) {
	for pauseAt := range 16 {
		memory := storage.NewMemory()
		s, recovered, step := Wrap(memory), "", 0
		memory.SetFault(func(string, string) error {
			if step++; step-1 == pauseAt {
				written, err := s.Seal(name)
				require.NoError(t, err)
				if written {
					recovered = read(t, s)
					require.NoError(t, s.Delete(name))
				}
			}
			return nil
		})
		acknowledged := ""
		log, err := s.CreateLog(name)
		for err == nil {
			if err = commit(log, "x"); err == nil {
				acknowledged += "x"
			}
		}
		require.ErrorIs(t, err, ErrSealed)
		require.Equal(t, acknowledged, recovered, "paused at %d", pauseAt)
	}
}

func TestSealersRaceAWriter(t *testing.T) {
	for range 30 {
		s := Wrap(storage.NewMemory())
		log, err := s.CreateLog(name)
		require.NoError(t, err)
		var sealers sync.WaitGroup
		var recovered [2][]byte
		for i := range recovered {
			sealers.Go(func() {
				_, sealErr := s.Seal(name)
				data, err := storage.ReadFile(s, name)
				recovered[i] = data
				assert.NoError(t, errors.Join(sealErr, err))
			})
		}
		acknowledged := 0
		for acknowledged < 200 && commit(log, "x") == nil {
			acknowledged++
		}
		sealers.Wait()
		require.Len(t, recovered[0], acknowledged)
		require.Len(t, recovered[1], acknowledged)
	}
}

// deaf does each commit, and reports a failure.
type deaf struct{ storage.Storage }

type deafWriter struct{ storage.Writer }

func (d deaf) Create(name string) (storage.Writer, error) {
	w, err := d.Storage.Create(name)
	return deafWriter{w}, err
}

func (w deafWriter) Commit() error {
	_ = w.Writer.Commit()
	return errors.New("no reply")
}

func TestALostReplyIsSettledByReadingBack(t *testing.T) {
	s := Wrap(deaf{storage.NewMemory()})
	log, err := s.CreateLog(name)
	require.NoError(t, err)
	_, err = s.CreateLog(name)
	require.ErrorIs(t, err, fs.ErrExist, "another writer's segment 0 is not its own")
	require.NoError(t, commit(log, "kept"))
	_, err = s.Seal(name)
	require.NoError(t, err)
	require.ErrorIs(t, commit(log, "late"), ErrSealed)
	require.Equal(t, "kept", read(t, s))
}

func TestAWriterStaysFailed(t *testing.T) {
	memory := storage.NewMemory()
	log, err := Wrap(memory).CreateLog(name)
	require.NoError(t, err)
	memory.SetFault(func(string, string) error { return io.ErrClosedPipe })
	require.ErrorIs(t, commit(log, "a"), io.ErrClosedPipe)
	memory.SetFault(nil)
	require.ErrorIs(t, commit(log, "b"), io.ErrClosedPipe)
}

func TestRecordsReplayAndDamageIsAnError(t *testing.T) {
	keys, err := encrypted.ParseKeys([]byte(strings.Repeat("ab", 32)))
	require.NoError(t, err)
	records := []string{"one", strings.Repeat("two", 3000), "three"}
	for _, encrypt := range []bool{false, true} {
		memory := storage.NewMemory()
		var s storage.Storage = Wrap(memory)
		if encrypt {
			s = encrypted.Wrap(s, keys)
		}
		w, err := wal.Create(s, name, 1)
		require.NoError(t, err)
		for _, record := range records {
			require.NoError(t, w.Commit(append(wal.NewRecord(nil), record...)))
		}
		var replayed []string
		replay := func(mayBeTorn bool) error {
			return wal.Replay(s, name, 1, mayBeTorn, func(p []byte) error { replayed = append(replayed, string(p)); return nil })
		}
		require.NoError(t, replay(false))
		require.Equal(t, records, replayed)

		_, err = Wrap(memory).Seal(name)
		require.NoError(t, err)
		stored := list(t, memory)
		for _, segment := range stored[:len(stored)-2] { // all but the seal and the marker
			sound, err := storage.ReadFile(memory, segment)
			require.NoError(t, err)
			flipped := slices.Clone(sound)
			flipped[len(flipped)-1]++
			foreign := finishSegment(slices.Clone(sound), segment, header{kind: kindData, writer: 7})
			for _, damaged := range [][]byte{flipped, sound[:len(sound)-1], foreign, nil} {
				require.NoError(t, memory.Delete(segment))
				if damaged != nil {
					require.NoError(t, storage.WriteFile(memory, segment, damaged))
				}
				if err := replay(true); !assert.ErrorAs(t, err, new(*storage.CorruptionError)) {
					t.Fatalf("%s with %d of %d bytes, encrypted: %v", segment, len(damaged), len(sound), encrypt)
				}
			}
			require.NoError(t, storage.WriteFile(memory, segment, sound))
		}
	}
}

func TestALargeLogIsReadAtAnyOffsetInBoundedMemory(t *testing.T) {
	s, rng := Wrap(storage.NewMemory()), rand.New(rand.NewPCG(1, 0))
	log, err := s.CreateLog(name)
	require.NoError(t, err)
	content := make([]byte, keptBytes+8<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	for rest := content; len(rest) > 0; {
		n := min(len(rest), 1+rng.IntN(1<<20))
		require.NoError(t, commit(log, string(rest[:n])))
		rest = rest[n:]
	}
	file, err := s.Open(name)
	require.NoError(t, err)
	defer file.Close()
	for _, at := range []int{0, len(content) - 1<<20, 5, len(content) / 2} {
		got := make([]byte, 1<<20)
		_, err := file.ReadAt(got, int64(at))
		require.NoError(t, err)
		require.True(t, slices.Equal(content[at:at+len(got)], got), "at %d", at)
		require.Less(t, file.(*reader).keptSize, keptBytes+2<<20)
	}
}

func TestGoldenSegment(t *testing.T) {
	golden, err := os.ReadFile("testdata/v1.segment")
	require.NoError(t, err)
	h := header{kind: kindData, writer: 0x0807060504030201, offset: 32}
	segmentName := segmentName(name, 2)
	require.Equal(t, hex.Dump(golden), hex.Dump(finishSegment(append(newSegment(nil), "hello"...), segmentName, h)))
	decoded, err := decodeSegment(segmentName, golden)
	require.NoError(t, err)
	require.Equal(t, segment{h, []byte("hello")}, decoded)
}

func FuzzDecodeSegment(f *testing.F) {
	f.Add(finishSegment(append(newSegment(nil), "hello"...), name, header{kind: kindData}))
	f.Fuzz(func(t *testing.T, data []byte) {
		if len(data) >= headerSize {
			le.PutUint32(data[checksumAt:], checksum(name, data))
		}
		if found, err := decodeSegment(name, data); err == nil {
			require.Equal(t, data, finishSegment(append(newSegment(nil), found.payload...), name, found.header))
		}
	})
}

func FuzzGroupParts(f *testing.F) {
	f.Add(name + ".0000000001")
	f.Fuzz(func(t *testing.T, stored string) {
		files, logs := groupParts([]string{stored})
		for log, parts := range logs {
			for _, number := range parts.numbers {
				files = append(files, segmentName(log, number))
			}
			if parts.marked {
				files = append(files, log+markerSuffix)
			}
		}
		require.Equal(t, []string{stored}, files)
	})
}
