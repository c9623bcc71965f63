package e2e_test

import (
	"fmt"
	"net"
	"os"
	"syscall"
	"testing"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/e2e/internal/harness"
)

// launchDemo starts a demo whose directory will be in tmp.
func launchDemo(t *testing.T, tmp, listen string) *harness.Process {
	t.Helper()
	cmd := harness.Halite(t, "demo", "--listen", listen)
	cmd.Env = []string{"TMPDIR=" + tmp}
	return harness.Launch(t, cmd)
}

func requireEmptyDir(t *testing.T, dir string) {
	t.Helper()
	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	require.Empty(t, left)
}

// awaitAnswer waits until expr gives at least one series.
func awaitAnswer(t *testing.T, c *harness.Client, expr string) {
	t.Helper()
	harness.Eventually(t, func() error {
		if len(c.Vector(expr, model.Now())) == 0 {
			return fmt.Errorf("%s gives nothing", expr)
		}
		return nil
	})
}

func TestDemo(t *testing.T) {
	t.Parallel()
	tmp := t.TempDir()
	demo := launchDemo(t, tmp, "127.0.0.1:0")
	c := harness.NewClient(t, demo.AwaitOutput(`http://(\S+)/\s`))
	filled := model.Now()

	t.Run("history", func(t *testing.T) {
		for _, expr := range []string{
			`count(count_over_time(node_load1[4h]) >= 720) == 4`,
			`0.05 < histogram_quantile(0.5, rate(http_request_duration_seconds_bucket{service="checkout"}[2h])) < 0.2`,
			`0.99 < sum(rate(node_cpu_seconds_total{instance="db-1:9100",cpu="0"}[1h])) < 1.01`,
			`count(last_over_time(batch_job_progress_ratio[1h])) > 50 * count(batch_job_progress_ratio)`,
			`{"warehouse.temperature", room="freezer"} < 0`,
		} {
			require.NotEmpty(t, c.Vector(expr, filled), expr)
		}
	})
	t.Run("no panel of the host dashboard is empty", func(t *testing.T) {
		var dashboard struct{ Panels []struct{ Query string } }
		c.GetJSON("/api/dashboards/node", &dashboard)
		require.NotEmpty(t, dashboard.Panels)
		for _, panel := range dashboard.Panels {
			require.NotEmpty(t, lastMinute(c, fillVariables(panel.Query, "db-1:9100")), panel.Query)
		}
	})
	t.Run("Grafana dashboard and alerts", func(t *testing.T) { monitoringFitsOneServer(t, c) })
	t.Run("samples keep coming", func(t *testing.T) {
		awaitAnswer(t, c, fmt.Sprintf(`timestamp(node_load1) > %s`, filled))
	})
	t.Run("only the plain table has a hot spot", func(t *testing.T) {
		harness.Eventually(t, func() error {
			for _, r := range c.Regions("orders_salted") {
				if r.Writes == 0 {
					return fmt.Errorf("nothing is written to %v", r)
				}
			}
			return nil
		})
		require.Len(t, c.Regions("orders_salted"), 8)
		harness.Eventually(t, func() error {
			if regions := c.Regions("orders"); len(regions) <= 8 {
				return fmt.Errorf("no split yet: %v", regions)
			}
			return nil
		})
	})

	require.NotContains(t, demo.Output(), "level=")
	t.Run("it outlives a disabled table", func(t *testing.T) {
		tables, err := remote.Dial(c.Address)
		require.NoError(t, err)
		defer tables.Close()
		require.NoError(t, tables.Do(t.Context(), "orders_salted", service.Disable))
		demo.AwaitOutput(`(cannot write).*orders_salted`)
		c.OK("GET", "/-/ready", "")
	})

	demo.Signal(syscall.SIGHUP)
	require.Zero(t, demo.Wait())
	requireEmptyDir(t, tmp)
}

func TestDemoRefusesAnAddress(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()

	for listen, message := range map[string]string{
		taken.Addr().String(): "choose another address with --listen",
		":0":                  "stays on loopback",
		"4242":                "missing port",
	} {
		tmp := t.TempDir()
		demo := launchDemo(t, tmp, listen)
		require.NotZero(t, demo.Wait())
		require.Contains(t, demo.Output(), message)
		requireEmptyDir(t, tmp)
	}
}
