package e2e_test

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

// underLoad calls stop while the load is being sent, once it has gone steps further.
func underLoad(t *testing.T, halite harness.Server, load *harness.Load, steps int, stop func()) {
	t.Helper()
	target, ended := load.Steps()+steps, make(chan error, 1)
	go func() { ended <- load.Send(halite.Client, math.MaxInt) }()
	harness.Eventually(t, func() error {
		if len(ended) > 0 {
			t.Fatalf("the load ended early: %v", <-ended)
		}
		if load.Steps() < target {
			return fmt.Errorf("%d of %d steps were acknowledged", load.Steps(), target)
		}
		return nil
	})
	stop()
	require.Error(t, <-ended)
}

func TestStopUnderLoadLeavesNoLog(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	logs := func() []string {
		names, err := filepath.Glob(filepath.Join(dir, "*.log"))
		require.NoError(t, err)
		return names
	}
	halite, load := harness.Serve(t, dir), harness.NewLoad(100)
	underLoad(t, halite, load, 20, func() {
		require.NotEmpty(t, logs())
		halite.Stop()
	})
	require.Empty(t, logs())
	load.Verify(harness.Serve(t, dir).Client)
}

func TestStopFinishesWritesAndDropsIdleConnections(t *testing.T) {
	t.Parallel()
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGINT} {
		dir := t.TempDir()
		halite := harness.Serve(t, dir)
		silent := halite.Dial("")
		keptAlive := bufio.NewReader(halite.Dial("GET /-/ready HTTP/1.1\r\nHost: localhost\r\n\r\n"))
		requireStatus(t, keptAlive, http.StatusOK)
		collector := bufio.NewReader(halite.Dial("put m 1700000000 1 door=telnet\nversion\n"))
		version, err := collector.ReadString('\n')
		require.NoError(t, err)
		require.Contains(t, version, "net.opentsdb.tools 2.4.1")

		const point = `{"metric":"m","timestamp":1700000000,"value":2,"tags":{"door":"http"}}`
		writer := halite.Dial(fmt.Sprintf("POST /api/put HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: %d\r\n\r\n", len(point)))
		answers := bufio.NewReader(writer)
		requireStatus(t, answers, http.StatusContinue)

		// The idle connections close while the write is still waited for.
		halite.Signal(signal)
		for _, idle := range []io.Reader{silent, keptAlive, collector} {
			_, err := io.ReadAll(idle) // telnet's is reset
			require.NotErrorIs(t, err, os.ErrDeadlineExceeded)
		}
		_, err = io.WriteString(writer, point)
		require.NoError(t, err)
		requireStatus(t, answers, http.StatusNoContent)
		require.Zero(t, halite.Wait())

		require.Len(t, harness.Serve(t, dir).Vector("m", 1700000000_000), 2)
	}
}

func requireStatus(t *testing.T, r *bufio.Reader, status int) {
	t.Helper()
	resp, err := http.ReadResponse(r, nil)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, status, resp.StatusCode)
}
