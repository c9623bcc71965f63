package cached

import (
	"bytes"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/internal/blockfile"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/encrypted"
)

// garbling flips a bit of one byte in its first few downloads.
type garbling struct {
	*remote
	at    int64
	times int
}

func (g *garbling) Open(name string) (storage.File, error) {
	f, err := g.remote.Open(name)
	return garbledFile{f, g.version, g}, err
}

type garbledFile struct {
	storage.File
	version
	fault *garbling
}

func (f garbledFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if i := f.fault.at - offset; i >= 0 && i < int64(n) && f.fault.times > 0 {
		p[i] ^= 1
		f.fault.times--
	}
	return n, err
}

func TestAGarbledDownloadIsNotKept(t *testing.T) {
	const name = "a.cells"
	keys, err := encrypted.ParseKeys([]byte(strings.Repeat("ab", 32)))
	require.NoError(t, err)
	for kind, wrap := range map[string]func(storage.Storage) storage.Storage{
		"plain":     func(s storage.Storage) storage.Storage { return s },
		"encrypted": func(s storage.Storage) storage.Storage { return encrypted.Wrap(s, keys) },
	} {
		var content bytes.Buffer
		w := blockfile.NewWriter(&content)
		for i := range 10 {
			require.NoError(t, w.AddBlock([]byte{byte(i)}, make([]byte, chunkSize/3)))
		}
		require.NoError(t, w.Finish(nil))
		r := newRemote("1")
		require.NoError(t, storage.WriteFile(wrap(r), name, content.Bytes()))
		stored, err := r.ReadFile(name)
		require.NoError(t, err)

		size := int64(len(stored))
		for _, at := range []int64{0, 20, chunkSize - 1, chunkSize, size / 2, size - 40, size - 1} {
			for _, times := range []int{1, 3} {
				fault := &garbling{r, at, times}
				s, err := Open(fault, Options{Dir: t.TempDir(), MaxBytes: 10 * slotSize, Suffixes: []string{".cells"}})
				require.NoError(t, err)
				verify := func() error {
					blocks, err := blockfile.Open(wrap(s), name, nil)
					if err != nil {
						return err
					}
					defer blocks.Close()
					return blocks.Verify()
				}
				if times > 1 {
					_ = verify() // it may fail, but must leave nothing wrong behind
					fault.times = 0
				}
				require.NoError(t, verify(), "%s, byte %d garbled %d times", kind, at, times)
				require.NoError(t, s.Close())
			}
		}
	}
}
