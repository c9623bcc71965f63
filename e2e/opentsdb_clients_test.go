package e2e_test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

// The table plugin makes collectd send values that the test chooses.
const collectdConfig = `
Hostname "web1"
FQDNLookup false
Interval 0.05
LoadPlugin table
<Plugin table>
  <Table %q>
    Instance "t"
    Separator " "
    <Result>
      Type gauge
      InstancesFrom 0
      ValuesFrom 1
    </Result>
    <Result>
      Type counter
      InstancesFrom 0
      ValuesFrom 2
    </Result>
  </Table>
</Plugin>
LoadPlugin write_tsdb
<Plugin write_tsdb>
  <Node>
    Host %q
    Port %q
    HostTags "dc=east"
  </Node>
</Plugin>
`

func TestCollectdWrites(t *testing.T) {
	t.Parallel()
	halite := alone(t)
	collectdWrites(t, halite)
	halite.Stop()
}

func collectdWrites(t *testing.T, halite harness.Site) {
	door := halite.Server(1)
	host, port, err := net.SplitHostPort(door.Address)
	require.NoError(t, err)
	table := filepath.Join(t.TempDir(), "table")
	require.NoError(t, os.WriteFile(table, []byte("fits 21.5 9223372036854775807\nhuge -3 18446744073709551615\n"), 0o600))
	collectd := harness.StartCollectd(t, fmt.Sprintf(collectdConfig, table, host, port))

	for metric, value := range map[string]string{"gauge.fits": "21.5", "gauge.huge": "-3", "counter.fits": "9223372036854775807"} {
		harness.Eventually(t, func() error {
			body := halite.Do("GET", "/api/query?start=1h-ago&end=9999999999&m=sum:table.t."+metric, "").Body
			if !strings.Contains(body, `"tags":{"dc":"east","fqdn":"web1"}`) || !strings.Contains(body, ":"+value+"}") {
				return fmt.Errorf("%s is %s", metric, body)
			}
			return nil
		})
	}
	// collectd reads no replies, so only the server can tell of the counter beyond int64.
	door.AwaitOutput(`(door=telnet reason=invalid_number .*Overflow in 18446744073709551615.*table.t.counter.huge)`)
	collectd.Signal(syscall.SIGTERM)
	require.Zero(t, collectd.Wait())
}

func TestJavaScriptClientWritesAndReads(t *testing.T) {
	t.Parallel()
	javaScriptClientWritesAndReads(t, alone(t))
}

func javaScriptClientWritesAndReads(t *testing.T, halite harness.Site) {
	_, port, err := net.SplitHostPort(halite.Server(2).Address)
	require.NoError(t, err)
	require.JSONEq(t, `{
		"sum": [[[1700000040000, 10.5], [1700000070000, 55.5], [1700000100000, 130.5]]],
		"byHost": [[[1700000040000, 40], [1700000100000, 100]], [[1700000040000, 15.5], [1700000100000, 30.5]]],
		"rate": [[[1700000070000, 1.5], [1700000100000, 2.5]]],
		"metrics": ["js.requests"],
		"aggregators": 35, "version": "2.4.1", "mode": "rw"
	}`, harness.RunNode(t, "testdata/opentsdb-js/session.js", port))
}
