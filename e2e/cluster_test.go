package e2e_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/etcd/etcdtest"
	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/e2e/internal/harness"
)

// The subtests share one cluster, whose regions have spread, and ask its nodes in turn.
func TestThreeNodesPassTheTestsOfOne(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, s3test.Start(t), "--rest", "127.0.0.1:0", "--thrift", "127.0.0.1:0")
	site := c.Grow(3)
	f := func(name string, test func(*testing.T, harness.Site)) {
		t.Run(name, func(t *testing.T) { test(t, harness.NewSite(t, site.Servers...)) })
	}
	f("Prometheus", agreesWithRealPrometheus)
	f("collectd", collectdWrites)
	f("OpenTSDB client", javaScriptClientWritesAndReads)
	f("HappyBase", happyBaseWorks)
	f("REST client", javaScriptHBaseClientUsesREST)
	f("answers", answersAsOneNode)
	f("status", describesItself)
	site.Stop()
}

// answersAsOneNode gives a site and a single server the same data, and asks them the same.
func answersAsOneNode(t *testing.T, site harness.Site) {
	const span = "start=1700006280&end=1700006880"
	one, load := alone(t), harness.NewLoad(40)
	require.NoError(t, load.Again().Send(one.Client, 30))
	require.NoError(t, load.Send(site.Client, 30))
	for _, s := range []harness.Site{one, site} {
		for host := range 12 { // at times of their own, so that a sum has to interpolate
			require.Empty(t, s.Telnet(fmt.Sprintf("put if.octets %d %d host=h%d dc=d%d\nput if.octets %d %d.5 host=h%[3]d dc=d%[4]d\n",
				1700006300+host, host, host, host%3, 1700006400+7*host, 100*host)))
		}
		s.OK("POST", "/api/annotation", `{"startTime":1700006310,"description":"deploy"}`)
	}

	paths := []string{
		"/api/v1/series?match[]=cpu_3&" + span, "/api/v1/labels?" + span, "/api/v1/label/rack/values?" + span,
		"/api/suggest?type=metrics&q=cpu_", "/api/suggest?type=tagv&q=host_1&max=5",
		"/api/query/last?back_scan=0&resolve=true&timeseries=" + url.QueryEscape("if.octets{host=h4}"),
	}
	for _, expr := range []string{
		`cpu_0`, `sum by (region) (rate(cpu_1[1m]))`, `avg without (hostname) (max_over_time(cpu_2[2m]))`, `stddev(cpu_3)`,
		`quantile by (os) (0.9, cpu_4)`, `count_values("v", cpu_5)`, `topk(3, sum by (rack) (sum_over_time(cpu_6[5m])))`,
		`cpu_7 / on (hostname) (cpu_8 + 1)`, `max(max_over_time(delta(cpu_9[30s])[2m:20s]))`, `absent(cpu_0{os="none"})`,
		`sum({"if.octets"})`, `rate({__name__=~"cpu_[01]"}[1m])`,
	} {
		paths = append(paths, "/api/v1/query_range?step=45&"+span+"&query="+url.QueryEscape(expr))
	}
	for _, m := range []string{
		"sum:if.octets", "avg:rate:if.octets{dc=*}", "zimsum:1m-max:cpu_0{region=*}", "p95:30s-avg-zero:cpu_1",
		"dev:cpu_2{}{os=literal_or(os_1|os_2)}", "none:if.octets{dc=d1}", "count:0all-sum:cpu_3", "sum:no.such.metric",
	} {
		paths = append(paths, "/api/query?global_annotations=true&"+span+"&m="+url.QueryEscape(m))
	}

	// Series are compared in no order, and by no UID, since each database numbers its own.
	alike := cmp.Options{
		cmpopts.EquateApprox(1e-9, 1e-12),
		cmpopts.IgnoreMapEntries(func(key string, _ any) bool { return key == "tsuid" || key == "error" }),
		cmpopts.SortSlices(func(a, b any) bool { return identity(a) < identity(b) }),
		cmp.Transformer("number", func(text string) any {
			var number float64
			if json.Unmarshal([]byte(text), &number) == nil {
				return number
			}
			return []byte(text)
		}),
	}
	ask := func(c *harness.Client, path string) (status int, answer any) {
		resp := c.Do("GET", path, "")
		require.NoError(t, json.Unmarshal([]byte(resp.Body), &answer), "%s: %s", path, resp.Body)
		return resp.Status, answer
	}
	failures := 0
	for _, path := range paths {
		wantStatus, want := ask(one.Client, path)
		if wantStatus != http.StatusOK {
			failures++
		}
		for _, server := range site.Servers {
			status, got := ask(server.Client, path)
			require.Equal(t, wantStatus, status, "%s: %v", path, got)
			require.Empty(t, cmp.Diff(want, got, alike), path)
		}
	}
	require.Equal(t, 2, failures, "the rate of two metrics, and the unknown one")

	site.OK("POST", "/api/admin/compact", "")
	load.Verify(site.Client)
}

// identity tells the series of an answer apart, and is empty for all else.
func identity(item any) string {
	switch series, _ := item.(map[string]any); {
	case series["metric"] != nil:
		return fmt.Sprint(series["metric"], series["tags"])
	case series["__name__"] != nil:
		return fmt.Sprint(series)
	}
	return ""
}

func describesItself(t *testing.T, site harness.Site) {
	sh := terminal{t, site.Server(1).Address}
	text := sh.ok("cluster", "status", "--regions")
	require.Contains(t, text, ": 3 nodes, ")
	require.Equal(t, 1, strings.Count(text, "serving, master"), text)
	for _, server := range site.Servers {
		require.Regexp(t, `\n`+server.Address+` +\d+ +serving`, text)
		require.Regexp(t, `\ntsdb +\S+ +`+server.Address+` `, text)
		server.OK("GET", "/-/ready", "")
	}
	var status cluster.Status
	require.NoError(t, json.Unmarshal([]byte(sh.ok("cluster", "status", "--json")), &status))
	require.Len(t, status.Nodes, 3)
	terminal{t, alone(t).Address}.fails("in no cluster", "cluster", "status")

	metrics := site.OK("GET", "/metrics", "")
	for _, line := range []string{`cluster_nodes 3`, `cluster_lease_held 1`, `cluster_calls_total [1-9]`, `s3_requests_total\{kind="put"\} [1-9]`} {
		require.Regexp(t, "\nhalite_"+line, metrics)
	}
	problems, err := promlint.New(strings.NewReader(metrics)).Lint()
	require.NoError(t, err)
	require.Empty(t, problems)
}

func TestOneNodeBecomesAClusterByBackup(t *testing.T) {
	t.Parallel()
	store := s3test.Start(t)
	c, one, load := harness.NewCluster(t, store), alone(t), harness.NewLoad(40)
	sh, backup := terminal{t, one.Address}, filepath.Join(t.TempDir(), "backup")
	withStore := func(args ...string) {
		t.Helper()
		cmd := harness.Halite(t, args...)
		cmd.Env = store.Env()
		require.Zero(t, harness.Launch(t, cmd).Wait())
	}
	sh.ok("import", goldenExport)
	storeSecrets(t, one.Server(0))
	require.NoError(t, load.Send(one.Client, 10))
	sh.ok("backup", backup)
	want := sh.ok("export")
	withStore("restore", backup, "--storage", s3test.URL(c.Prefix))

	site := c.Grow(3)
	for _, server := range site.Servers {
		require.Equal(t, want, terminal{t, server.Address}.ok("export"))
		requireSecretsServed(t, server)
	}

	// The way back takes what every node has only in memory.
	require.NoError(t, load.Send(site.Client, 20))
	data := filepath.Join(t.TempDir(), "data")
	withStore("backup", s3test.URL("backup"), "--addr", site.Server(2).Address)
	withStore("restore", s3test.URL("backup"), "--data", data)
	load.Verify(harness.Serve(t, data).Client)

	// All stop, and a new etcd and one new machine are enough to go on.
	require.NoError(t, load.Send(site.Client, 25))
	site.Stop()
	c.Etcd.Wipe()
	c.Etcd.Restart()
	c.Nodes = nil
	load.Verify(c.Add().Client)
}

func TestNodeRefusesToStart(t *testing.T) {
	t.Parallel()
	c := harness.NewCluster(t, s3test.Start(t), "--max-connections", "2")
	first := c.Add()
	f := func(message string, flags ...string) {
		t.Helper()
		p := first.Launch(append([]string{"--data", t.TempDir(), "--listen", "127.0.0.1:0"}, flags...)...)
		require.NotZero(t, p.Wait())
		require.Contains(t, p.Output(), message)
	}
	database := t.TempDir()
	harness.Serve(t, database).Stop()
	f("in use by another process", "--data", first.Cache)
	f("database", "--data", database)
	f("s3://missing/prefix", "--storage", "s3://missing/prefix")
	f("s3://BUCKET/PREFIX", "--storage", "/var/lib/halite")
	f("does not lead to this node", "--advertise", etcdtest.FreeAddress(t))
	f("salt buckets", "--salt-buckets", "4")
	f("--key-file", "--key-file", newKeyFile(t))
	first.Bucket.Set(s3test.Fault{IgnoreConditions: true})
	f("conditional")
	first.Bucket.Set(s3test.Fault{})

	// Clients that fill a node's connections do not keep other nodes out.
	for range 2 {
		_, err := first.Dial("version\n").Read(make([]byte, 1))
		require.NoError(t, err)
	}
	require.Equal(t, http.StatusServiceUnavailable, first.Do("GET", "/-/ready", "").Status)
	second := c.Add()
	require.Empty(t, second.Telnet("put m 1700000000 1 a=b\n"))
}

func awaitUnavailable(t *testing.T, try func() error) {
	t.Helper()
	harness.Eventually(t, func() error {
		err := try()
		if answer, ok := errors.AsType[*harness.StatusError](err); ok && answer.Status == http.StatusServiceUnavailable {
			return nil
		}
		return errors.Join(errors.New("no 503"), err)
	})
}

func awaitUnready(t *testing.T, node harness.Server) {
	t.Helper()
	awaitUnavailable(t, func() error {
		_, err := node.TryOK("GET", "/-/ready", "")
		return err
	})
	node.OK("GET", "/-/healthy", "")
}
