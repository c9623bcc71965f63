package filter

import (
	"bytes"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestASpilledRowLeavesNoPlaintext(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	var held tape
	defer held.close()
	var written, read cell
	written.Qualifier, written.Value, written.Visibility = []byte("q"), bytes.Repeat([]byte("salary"), maxHeldBytes/6+1), "payroll"
	require.NoError(t, held.write(&written))

	onDisk, err := io.ReadAll(held.file)
	require.NoError(t, err)
	require.Greater(t, len(onDisk), maxHeldBytes)
	require.False(t, bytes.Contains(onDisk, []byte("salary")))

	held.rewind()
	ok, err := held.read(&read)
	require.NoError(t, err)
	require.True(t, ok && bytes.Equal(written.Value, read.Value))
	require.Equal(t, "payroll", read.Visibility)
}
