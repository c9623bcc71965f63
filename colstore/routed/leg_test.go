package routed

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func FuzzBookmark(f *testing.F) {
	f.Add(bookmark{Stage: afterLeg, Row: []byte("r"), Limit: 3, Memory: []int64{1, 0}}.appendTo([]byte("cells")))
	f.Fuzz(func(t *testing.T, page []byte) {
		cells, mark, err := cutBookmark(page)
		if err != nil {
			return
		}
		again, same, err := cutBookmark(mark.appendTo(cells[:len(cells):len(cells)]))
		require.NoError(t, err)
		require.Equal(t, string(cells), string(again))
		require.Equal(t, mark, same)
	})
}
