package e2e_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestOpenTSDBErrorsNameTheirCause(t *testing.T) {
	t.Parallel()
	halite := harness.Serve(t, t.TempDir())
	f := func(method, path string, status int, message string) {
		t.Helper()
		resp := halite.Do(method, path, "")
		var answer struct {
			Error struct {
				Code    int
				Message string
			}
		}
		require.NoError(t, json.Unmarshal([]byte(resp.Body), &answer), "%s %s: %s", method, path, resp.Body)
		require.Equal(t, []int{status, status}, []int{resp.Status, answer.Error.Code}, "%s %s", method, path)
		require.Contains(t, answer.Error.Message, message)
	}
	f("GET", "/api", 404, "Endpoint not found")
	f("POST", "/api/nothing/", 404, "Endpoint not found")
	f("GET", "/api/put", 405, "Method not allowed")
	f("OPTIONS", "/api/query/", 405, "Method not allowed")
	f("DELETE", "/api/version", 405, "Method not allowed")
	f("GET", "/api/tree", 501, "/api/search/lookup")
	f("PUT", "/api/tree/rule?treeid=1", 501, "/api/search/lookup")
	f("POST", "/api/rollup", 501, "/api/put")
	f("POST", "/api/histogram", 501, "/api/v1/write")
	f("GET", "/api/uid/rename?metric=a&name=b", 501, "halite export")
	f("GET", "/q?start=1h-ago&m=sum:a&png", 501, "web UI")
	f("GET", "/api/stats/region_clients/", 501, "/api/admin/regions")

	require.Equal(t, "POST", halite.Do("GET", "/api/put", "").Header.Get("Allow"))
	require.Equal(t, "Endpoint not found\n", halite.Do("GET", "/api/v1/put", "").Body)
	require.Regexp(t, "^rollup: not supported: .*downsample.*\nhistogram: not supported: .*remote write.*\n$",
		halite.Telnet("rollup 1h-sum m 1700000000 1 a=b\nhistogram m 1700000000 0,1=5 a=b\n"))
	require.Contains(t, halite.Telnet("stats\n"), " 2 door=telnet host=")
}

func TestOpenTSDBEndpointsDescribeTheServer(t *testing.T) {
	t.Parallel()
	halite := harness.Serve(t, t.TempDir(), "--allow-delete", "--query-timeout=7s")
	halite.Telnet("put m 1700000000 1 host=web1\n")

	var config, version map[string]string
	halite.GetJSON("/api/config", &config)
	require.Subset(t, config, map[string]string{"tsd.http.query.allow_delete": "true", "tsd.query.timeout": "7000"})
	require.Equal(t, halite.Address, config["tsd.network.bind"]+":"+config["tsd.network.port"])
	halite.GetJSON("/api/version?jsonp=f", &version)
	require.Contains(t, halite.Telnet("version\n"), "net.opentsdb.tools "+version["version"]+" built at revision "+version["short_revision"])
	require.JSONEq(t, `{"status":"200","message":"Caches dropped"}`, halite.OK("DELETE", "/api/dropcaches", ""))

	// Whatever an editor is offered must work in a query.
	var aggregators []string
	var filters map[string]struct{ Examples string }
	halite.GetJSON("/api/aggregators", &aggregators)
	halite.GetJSON("/api/config/filters", &filters)
	require.Len(t, aggregators, 35)
	require.Len(t, filters, 7)
	finds := func(m string) {
		t.Helper()
		require.Contains(t, halite.OK("GET", "/api/query?start=1700000000&m="+url.QueryEscape(m), ""), `"1700000000":`, m)
	}
	for _, aggregator := range aggregators {
		finds(aggregator + ":m")
	}
	for _, filter := range filters {
		finds("sum:m{" + filter.Examples + "}")
	}

	var jvm struct {
		Memory struct{ HeapMemoryUsage struct{ Used, Max int64 } }
	}
	halite.GetJSON("/api/stats/jvm", &jvm)
	require.Positive(t, jvm.Memory.HeapMemoryUsage.Used)
	require.Less(t, jvm.Memory.HeapMemoryUsage.Used, jvm.Memory.HeapMemoryUsage.Max)

	// Sites feed both forms of the statistics back in as points.
	stats, lines := halite.OK("GET", "/api/stats", ""), halite.Telnet("stats\n")
	require.Regexp(t, `"metric":"tsd.tsdb.samples_appended_total","timestamp":\d{10},"value":"1"`, stats)
	require.Regexp(t, `tsd.tsdb.samples_appended_total \d{10} 1 host=`, lines)
	halite.OK("POST", "/api/put", stats)
	require.Empty(t, halite.Telnet(strings.ReplaceAll("\n"+lines, "\ntsd.", "\nput tsd.")[1:]))
}

func TestOpenTSDBWritesSurviveKill(t *testing.T) {
	t.Parallel()
	const points = 20_000
	lines := func(metric, after string) string {
		var text strings.Builder
		for i := range points {
			fmt.Fprintf(&text, "put %s %d 1 host=a\n%s", metric, 1700000000+i, after)
		}
		return text.String()
	}
	dir := t.TempDir()
	halite := harness.Serve(t, dir)

	probed := halite.Dial(lines("probed", "") + "version\n")
	replies := bufio.NewReader(probed)
	_, err := replies.ReadString('\n')
	require.NoError(t, err)
	halite.Telnet(lines("noisy", "put noisy now 1\n"))
	halite.OK("POST", "/api/put", `{"metric":"posted","timestamp":1700000000,"value":1}`)
	require.Empty(t, halite.Telnet(lines("half.closed", "")))
	require.Contains(t, halite.OK("GET", "/metrics", ""), fmt.Sprintf(`{door="telnet",reason="invalid_number"} %d`, points))
	halite.Kill()

	_, err = io.ReadAll(replies)
	require.ErrorIs(t, err, syscall.ECONNRESET, "a crash must not look like an orderly close")
	require.Equal(t, 1, strings.Count(halite.Output(), "input refused"))
	halite = harness.Serve(t, dir)
	for metric, want := range map[string]int{"probed": points, "noisy": points, "half.closed": points, "posted": 1} {
		require.Contains(t, halite.OK("GET", "/api/query?start=1700000000&end=1700100000&m=sum:0all-count:"+metric, ""),
			fmt.Sprintf(":%d.0}", want), metric)
	}
}
