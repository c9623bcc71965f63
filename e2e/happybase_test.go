package e2e_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestHappyBase(t *testing.T) {
	t.Parallel()
	halite := alone(t, "--thrift", "127.0.0.1:0")
	happyBaseWorks(t, halite)
	halite.Stop()
}

func happyBaseWorks(t *testing.T, halite harness.Site) {
	const script = "testdata/happybase/client.py"
	python := harness.Need(t, "happybase-python")
	require.FileExists(t, script) // this also makes go test notice an edit

	turn := 0
	for _, transport := range []string{"buffered", "framed"} {
		for _, protocol := range []string{"binary", "compact"} {
			maker, user := halite.Server(turn).Gateway("thrift"), halite.Server(turn+1).Gateway("thrift")
			turn++
			t.Run(transport+"/"+protocol, func(t *testing.T) {
				client := harness.Launch(t, exec.Command(python, "-I", "-W", "ignore", script, maker, user, transport, protocol))
				require.Zero(t, client.Wait(), "exit code")
				require.Equal(t, "passed\n", client.Output())
			})
		}
	}
}
