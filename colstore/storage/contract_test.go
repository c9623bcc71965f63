package storage_test

import (
	"bytes"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/cached"
	"github.com/halitedb/halite/colstore/storage/encrypted"
	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/colstore/storage/segmented"
)

func TestImplementationsKeepTheContract(t *testing.T) {
	t.Run("dir", func(t *testing.T) {
		dir, err := storage.OpenDir(filepath.Join(t.TempDir(), "not", "yet"))
		require.NoError(t, err)
		defer dir.Close()
		checkContract(t, dir)
	})
	t.Run("memory", func(t *testing.T) { checkContract(t, storage.NewMemory()) })
	t.Run("segmented memory", func(t *testing.T) { checkContract(t, segmented.Wrap(storage.NewMemory())) })
	t.Run("s3", func(t *testing.T) {
		server := s3test.Start(t)
		checkContract(t, segmented.Wrap(server.Open(t, "plain")))

		cache, err := cached.Open(server.Open(t, "a b+c/é"), cached.Options{Dir: t.TempDir(), MaxBytes: 1 << 20, Suffixes: []string{".cells"}})
		require.NoError(t, err)
		defer cache.Close()
		keys, err := encrypted.ParseKeys([]byte(strings.Repeat("ab", 32)))
		require.NoError(t, err)
		checkContract(t, encrypted.Wrap(segmented.Wrap(cache), keys))
	})
}

func checkContract(t *testing.T, s storage.Storage) {
	unfinished, err := s.Create("unfinished")
	require.NoError(t, err)
	defer unfinished.Abort()

	log, err := s.CreateLog("1.log")
	require.NoError(t, err)
	for _, record := range []string{"ab", "c"} {
		_, err = io.WriteString(log, record)
		require.NoError(t, err)
		require.NoError(t, log.Sync())
	}
	require.NoError(t, log.Close())
	_, err = s.CreateLog("1.log")
	require.ErrorIs(t, err, fs.ErrExist)
	logged, err := storage.ReadFile(s, "1.log")
	require.NoError(t, err)
	require.Equal(t, "abc", string(bytes.TrimRight(logged, "\x00")))

	content := make([]byte, 600_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	require.NoError(t, storage.WriteFile(s, "a.cells", content))
	require.ErrorIs(t, storage.WriteFile(s, "a.cells", content), fs.ErrExist, "even with the same bytes")
	require.ErrorIs(t, storage.WriteFile(s, "a.cells", []byte("second")), fs.ErrExist)
	file, err := s.Open("a.cells")
	require.NoError(t, err)
	require.EqualValues(t, len(content), file.Size())
	for _, at := range []int{0, 262_100, 599_900, 599_999, 600_000, 700_000} {
		got, want := make([]byte, 100), content[min(at, len(content)):min(at+100, len(content))]
		n, err := file.ReadAt(got, int64(at))
		require.Equal(t, want, got[:n])
		if n < len(got) {
			require.Equal(t, io.EOF, err)
		}
	}
	require.NoError(t, file.Close())

	require.NoError(t, storage.WriteFile(s, "b", nil))
	empty, err := storage.ReadFile(s, "b")
	require.NoError(t, err)
	require.Empty(t, empty)
	names, err := s.List()
	require.NoError(t, err)
	require.Equal(t, []string{"1.log", "a.cells", "b"}, names)

	for _, name := range names {
		require.NoError(t, s.Delete(name))
		_, err = s.Open(name)
		require.ErrorIs(t, err, fs.ErrNotExist)
	}
	names, err = s.List()
	require.NoError(t, err)
	require.Empty(t, names)
}
