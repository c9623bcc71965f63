package e2e_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestRefusesToStart(t *testing.T) {
	t.Parallel()
	busyDir, saltedDir := t.TempDir(), t.TempDir()
	first := harness.Serve(t, busyDir)
	harness.Serve(t, saltedDir, "--salt-buckets", "4").Stop()

	f := func(message string, flags ...string) {
		t.Helper()
		p := harness.Launch(t, harness.Halite(t, append([]string{"serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags...)...))
		require.NotZero(t, p.Wait())
		require.Contains(t, p.Output(), message)
	}
	f("data directory "+busyDir+": in use by another process", "--data", busyDir)
	f("in use by another process", "--data", busyDir, "--listen", first.Address)
	f("address already in use; choose another address with --listen", "--listen", first.Address)
	f("salt buckets", "--data", saltedDir, "--salt-buckets", "8")
	f("salt buckets", "--salt-buckets", "257")
	f(`"lots" is not a size`, "--memory", "lots")
	f("--memory is 512 B, but the server needs at least 64 MiB", "--memory", "512")
	f("--data is empty", "--data", "")

	first.OK("GET", "/-/healthy", "")
	first.Stop()
	require.Len(t, harness.Serve(t, saltedDir).Regions("tsdb"), 4)
}

func TestEnvironmentAndOwnMetrics(t *testing.T) {
	t.Parallel()
	cmd := harness.Halite(t, "serve")
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HALITE_LISTEN=127.0.0.1:0", "HALITE_MEMORY=256MiB", "HALITE_SALT_BUCKETS=3", "GOMEMLIMIT="}
	halite := harness.StartServer(t, cmd)
	require.DirExists(t, filepath.Join(cmd.Dir, "halite-data"))
	require.Len(t, halite.Regions("tsdb"), 3)

	halite.OK("GET", "/-/ready", "")
	halite.Telnet("put m 1700000000 1 a=b\nput m 1700000010 2 a=b\nput m 1700000020 high a=b\n")
	require.Equal(t, 400, halite.Do("GET", "/api/v1/query", "").Status)
	require.Equal(t, 405, halite.Do("GET", "/api/admin/compact", "").Status)
	require.Contains(t, halite.OK("GET", "/debug/pprof/goroutine?debug=1", ""), "goroutine profile")
	require.Regexp(t, `(?m)^tsd\.tsdb\.samples_appended_total \d+ 2 host=\S+$`, halite.Telnet("stats\n"))

	metrics := halite.OK("GET", "/metrics", "")
	for _, line := range []string{
		"go_gc_gomemlimit_bytes 2.68435456e+08\n",
		"halite_tsdb_samples_appended_total 2\n",
		"halite_tsdb_active_series 1\n",
		`halite_store_regions{table="tsdb"} 3` + "\n",
		`halite_http_requests_total{code="400",route="/api/v1/query"} 1` + "\n",
		`door="telnet"`,
	} {
		require.Contains(t, metrics, line)
	}
	problems, err := promlint.New(strings.NewReader(metrics)).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)
}
