package colstore_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
)

const loadedRows = 1000

// startLoad returns a loader whose memory holds a few dozen rows.
func startLoad(t *testing.T) (*storage.Memory, *colstore.Table, *colstore.Loader) {
	disk := storage.NewMemory()
	_, table := open(t, colstore.Options{Storage: disk, Memory: 64 << 10})
	loader := must(table.NewLoader())
	t.Cleanup(loader.Close)
	return disk, table, loader
}

func loadRow(t *testing.T, loader *colstore.Loader, i int) error {
	return loader.Add(t.Context(), colstore.NewMutation(fmt.Append(nil, i)).PutAt("f", nil, 1, []byte("loaded")))
}

func TestALoadGoesOnAfterAFailedWrite(t *testing.T) {
	disk, table, loader := startLoad(t)
	failOn(disk, "commit", ".cells")
	for i := range loadedRows {
		if err := loadRow(t, loader, i); err != nil {
			require.ErrorIs(t, err, errDisk)
			disk.SetFault(nil)
		}
	}
	require.NoError(t, loader.Commit(t.Context()))
	require.Len(t, must(dump(table, colstore.Selection{})), loadedRows)
}

func TestARepeatedCommitLoadsEachCellOnce(t *testing.T) {
	_, table, loader := startLoad(t)
	for i := range loadedRows {
		check(loadRow(t, loader, i))
	}
	check(table.Disable())
	require.ErrorIs(t, loader.Commit(t.Context()), colstore.ErrDisabled)
	check(table.Enable())
	require.NoError(t, loader.Commit(t.Context()))
	require.Equal(t, loadedRows, len(must(dump(table, colstore.Selection{}))))

	check(put(t, table, "0", "later"))
	require.NoError(t, loader.Commit(t.Context()))
	require.Equal(t, "later", string(must(table.Get([]byte("0"), colstore.Selection{}))[0].Value))
}
