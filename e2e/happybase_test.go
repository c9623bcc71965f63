package e2e_test

import (
	"net"
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestHappyBase(t *testing.T) {
	t.Parallel()
	const script = "testdata/happybase/client.py"
	python := harness.Need(t, "happybase-python")
	require.FileExists(t, script) // this also makes go test notice an edit
	server := harness.Serve(t, t.TempDir(), "--thrift", "127.0.0.1:0")
	host, port, err := net.SplitHostPort(server.Gateway("thrift"))
	require.NoError(t, err)

	for _, transport := range []string{"buffered", "framed"} {
		for _, protocol := range []string{"binary", "compact"} {
			t.Run(transport+"/"+protocol, func(t *testing.T) {
				client := harness.Launch(t, exec.Command(python, "-I", "-W", "ignore", script, host, port, transport, protocol))
				require.Zero(t, client.Wait(), "exit code")
				require.Equal(t, "passed\n", client.Output())
			})
		}
	}
	server.Stop()
}
