package blockfile

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage"
)

func TestCopyIsExact(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	for blocks := range 50 {
		var original, copied bytes.Buffer
		w := NewWriter(&original)
		for i := range blocks {
			payload := bytes.Repeat([]byte{byte(i)}, rng.IntN(3)*rng.IntN(5000))
			if rng.IntN(3) > 0 {
				require.NoError(t, w.AddBlock(fmt.Appendf(nil, "key%03d", i/2), payload))
				continue
			}
			_, err := w.AddExtra(payload)
			require.NoError(t, err)
		}
		require.NoError(t, w.Finish([]byte("meta")))
		disk := storage.NewMemory()
		require.NoError(t, storage.WriteFile(disk, "file", original.Bytes()))
		r, err := Open(disk, "file", nil)
		require.NoError(t, err)
		require.NoError(t, r.CopyTo(&copied))
		require.Equal(t, original.Bytes(), copied.Bytes())
	}
}
