package e2e_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/halitedb/halite/e2e/internal/harness"
)

// A limit of zero on the size of the server's files stands in for a full disk, as
// it needs no privileges: the kernel refuses every write.
func TestAServerStartsOnAFullDiskAndRecoversByItself(t *testing.T) {
	t.Parallel()
	dir, load := t.TempDir(), harness.NewLoad(10)
	halite := harness.Serve(t, dir, "--retention", "100y")
	require.NoError(t, load.Send(halite.Client, 5))
	halite.Kill()

	serve := harness.Halite(t, "serve", "--data", dir, "--listen", "127.0.0.1:0", "--retention", "100y")
	limited := exec.Command("sh", append([]string{"-c", `ulimit -S -f 0 && exec "$@"`, "sh"}, serve.Args...)...)
	halite = harness.StartServer(t, limited)
	var roomy unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &roomy))

	fullAndThenFreed := func() {
		t.Helper()
		require.ErrorContains(t, load.Send(halite.Client, load.Steps()+1), "503")
		require.Equal(t, 503, halite.Do("POST", "/api/put", `{"metric":"m","timestamp":1700000000,"value":1,"tags":{"a":"b"}}`).Status)
		halite.OK("GET", "/-/ready", "")
		load.Verify(halite.Client)

		require.NoError(t, unix.Prlimit(limited.Process.Pid, unix.RLIMIT_FSIZE, &roomy, nil))
		steps := load.Steps() + 5
		harness.Eventually(t, func() error { return load.Send(halite.Client, steps) })
	}
	fullAndThenFreed()
	require.NoError(t, unix.Prlimit(limited.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Max: roomy.Max}, nil))
	fullAndThenFreed()

	halite.Kill()
	load.Verify(harness.Serve(t, dir).Client)
}
