package cached

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage"
)

// remote is a storage in memory that counts reads, and whose files all have one version.
type remote struct {
	*storage.Memory
	version
	reads atomic.Int64
}

type version string

func (v version) Version() string { return string(v) }

func newRemote(v version) *remote {
	r := &remote{Memory: storage.NewMemory(), version: v}
	r.SetFault(func(op, _ string) error {
		if op == "read" {
			r.reads.Add(1)
		}
		return nil
	})
	return r
}

func (r *remote) ReadFile(name string) ([]byte, error)  { return storage.ReadFile(r.Memory, name) }
func (r *remote) ListPrefix(p string) ([]string, error) { return storage.ListPrefix(r.Memory, p) }
func (r *remote) DeleteAll(names []string) error        { return storage.DeleteAll(r.Memory, names) }

func (r *remote) Create(name string) (storage.Writer, error) {
	w, err := r.Memory.Create(name)
	return struct {
		storage.Writer
		version
	}{w, r.version}, err
}

func (r *remote) Open(name string) (storage.File, error) {
	f, err := r.Memory.Open(name)
	if err != nil {
		return nil, err
	}
	return struct {
		storage.File
		version
	}{f, r.version}, nil
}

func open(t testing.TB, r *remote, dir, origin string, slots int64) *Storage {
	s, err := Open(r, Options{Dir: dir, MaxBytes: slots * slotSize, Origin: origin, Suffixes: []string{".cells"}})
	require.NoError(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func write(t testing.TB, s storage.Storage, name string, size int, seed byte) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(content)
	require.NoError(t, storage.WriteFile(s, name, content))
	return content
}

// scan reads a file in small steps, and returns how many remote reads that took.
func scan(t *testing.T, s *Storage, name string, want []byte) int64 {
	reads := &s.Bulk.(*remote).reads
	before := reads.Load()
	f, err := s.Open(name)
	require.NoError(t, err)
	defer f.Close()
	var got bytes.Buffer
	_, err = io.CopyBuffer(struct{ io.Writer }{&got}, io.NewSectionReader(f, 0, f.Size()), make([]byte, 5000))
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got.Bytes()), "%s reads wrong", name)
	return reads.Load() - before
}

func TestWhatWasWrittenOrReadStaysWarmOverARestart(t *testing.T) {
	r, dir := newRemote("1"), t.TempDir()
	s := open(t, r, dir, "", 100)
	own, other := write(t, s, "own.cells", 3*chunkSize+7, 1), write(t, r, "other.cells", 31*chunkSize, 2)
	require.Zero(t, scan(t, s, "own.cells", own))
	require.EqualValues(t, 5, scan(t, s, "other.cells", other), "of 1, 2, 4, 8 and 16 chunks")
	require.NoError(t, s.Close())
	s = open(t, r, dir, "", 100)
	require.Zero(t, scan(t, s, "own.cells", own)+scan(t, s, "other.cells", other))
	require.NoError(t, r.Delete("own.cells"))
	_, err := s.Open("own.cells")
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAnotherFileOfTheSameNameIsNeverServed(t *testing.T) {
	dir := t.TempDir()
	for i, c := range []struct {
		origin  string
		version version
	}{{"a", "1"}, {"b", "1"}, {"a", "2"}} {
		r := newRemote(c.version)
		s := open(t, r, dir, c.origin, 10)
		scan(t, s, "1.cells", write(t, r, "1.cells", 9000, byte(i)))
		require.NoError(t, s.Close())
	}
}

func TestOtherFilesAreNotCached(t *testing.T) {
	s := open(t, newRemote("1"), t.TempDir(), "", 10)
	content := write(t, s, "1.manifest", 20_000, 1)
	require.EqualValues(t, 2, scan(t, s, "1.manifest", content)+scan(t, s, "1.manifest", content))
	require.Zero(t, s.Stats().Bytes)
}

func TestDamageIsAMiss(t *testing.T) {
	for name, damage := range map[string]func(s *Storage, path string) error{
		"wiped":     func(_ *Storage, path string) error { return os.RemoveAll(filepath.Dir(path)) },
		"cut short": func(_ *Storage, path string) error { return os.Truncate(path, 1000) },
		"changed": func(s *Storage, _ string) error {
			_, err := s.slots.file.WriteAt([]byte("rot"), slotSize+5000)
			return err
		},
		"unwritable": func(s *Storage, path string) (err error) {
			require.NoError(t, os.Truncate(path, 0))
			require.NoError(t, s.slots.file.Close())
			s.slots.file, err = os.Open(path)
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, dir := newRemote("1"), t.TempDir()
			s := open(t, r, dir, "", 10)
			content := write(t, s, "1.cells", 2*chunkSize, 1)
			require.NoError(t, damage(s, filepath.Join(dir, slotsName)))
			scan(t, s, "1.cells", content)
			scan(t, s, "2.cells", write(t, s, "2.cells", 9000, 2))
			if name != "unwritable" {
				require.Zero(t, scan(t, s, "1.cells", content), "it is mended")
			}
			require.NoError(t, s.Close())
			scan(t, open(t, r, dir, "", 10), "1.cells", content)
		})
	}
}

func TestWhatIsUsedStaysWithinTheBound(t *testing.T) {
	dir := t.TempDir()
	s := open(t, newRemote("1"), dir, "", 4)
	hot := write(t, s, "hot.cells", chunkSize, 0)
	for i := range 20 {
		require.Zero(t, scan(t, s, "hot.cells", hot))
		write(t, s, fmt.Sprint(i, ".cells"), chunkSize, 1)
	}
	info, err := os.Stat(filepath.Join(dir, slotsName))
	require.NoError(t, err)
	require.EqualValues(t, 4*slotSize, info.Size())
}

func TestReadersRaceEviction(t *testing.T) {
	s := open(t, newRemote("1"), t.TempDir(), "", 3)
	content := write(t, s, "1.cells", 8*chunkSize+1234, 1)
	f, err := s.Open("1.cells")
	require.NoError(t, err)
	var readers sync.WaitGroup
	for seed := range uint64(4) {
		readers.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			for range 100 {
				at := rng.IntN(len(content))
				got := make([]byte, min(len(content)-at, 1<<rng.IntN(20)))
				_, err := f.ReadAt(got, int64(at))
				assert.NoError(t, err)
				assert.True(t, bytes.Equal(content[at:at+len(got)], got), "%d bytes at %d", len(got), at)
			}
		})
	}
	readers.Wait()
}

func TestADatabaseIsNoCache(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "00000003.manifest"), nil, 0o600))
	_, err := Open(newRemote("1"), Options{Dir: dir})
	require.ErrorContains(t, err, "holds a database")
	require.NoFileExists(t, filepath.Join(dir, slotsName))
}

// An index of any content, as a crash leaves a stale one, gives right reads.
func FuzzIndex(f *testing.F) {
	f.Add([]byte("not an index, though it is long enough for three entries"))
	f.Fuzz(func(t *testing.T, index []byte) {
		r, dir := newRemote("1"), t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, indexName), index, 0o600))
		scan(t, open(t, r, dir, "", 2), "1.cells", write(t, r, "1.cells", 9000, 1))
	})
}

func BenchmarkWarmRead(b *testing.B) {
	disk, err := storage.OpenDir(b.TempDir())
	require.NoError(b, err)
	defer disk.Close()
	for name, s := range map[string]storage.Storage{"disk": disk, "cache": open(b, newRemote("1"), b.TempDir(), "", 100)} {
		content := write(b, s, "1.cells", 16<<20, 1)
		f, err := s.Open("1.cells")
		require.NoError(b, err)
		for _, size := range []int{4 << 10, 64 << 10} {
			b.Run(fmt.Sprint(name, "/", size), func(b *testing.B) {
				for p := make([]byte, size); b.Loop(); {
					if _, err := f.ReadAt(p, rand.Int64N(int64(len(content)-size))); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
		require.NoError(b, f.Close())
	}
}
