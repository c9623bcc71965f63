package e2e_test

import (
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

const goldenExport = "../tsdb/dump/testdata/v1.jsonl"

// terminal runs commands with HALITE_ADDR set to one server.
type terminal struct {
	t    *testing.T
	addr string
}

func (c terminal) run(stdin string, args ...string) (stdout, stderr string, status int) {
	c.t.Helper()
	var out, messages strings.Builder
	cmd := harness.Halite(c.t, args...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{"HALITE_ADDR=" + c.addr}, strings.NewReader(stdin), &out, &messages
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		require.NoError(c.t, err)
	}
	return out.String(), messages.String(), cmd.ProcessState.ExitCode()
}

func (c terminal) ok(args ...string) string {
	c.t.Helper()
	stdout, stderr, status := c.run("", args...)
	require.Zero(c.t, status, stderr)
	return stdout
}

func (c terminal) fails(cause string, args ...string) {
	c.t.Helper()
	stdout, stderr, status := c.run("", args...)
	require.Contains(c.t, stderr, cause)
	require.Empty(c.t, stdout)
	require.Equal(c.t, 1, status)
}

func TestExportAndImportCommands(t *testing.T) {
	t.Parallel()
	golden, err := os.ReadFile(goldenExport)
	require.NoError(t, err)
	first, second := harness.Serve(t, t.TempDir()), harness.Serve(t, t.TempDir())
	sh, file := terminal{t, first.Address}, filepath.Join(t.TempDir(), "all.jsonl.gz")

	sh.ok("import", goldenExport)
	sh.ok("export", "-o", file)
	zipped, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Equal(t, "\x1f\x8b", string(zipped[:2]))
	sh.ok("import", "--addr", "http://"+second.Address+"/", file, file)
	require.Equal(t, string(golden), sh.ok("export", "--addr", second.Address))
	require.Contains(t, sh.ok("export", "--match", `{job="web",site=""}`, "--end", "2026-01-01"), `{"end":{"samples":1,`)

	_, stderr, status := sh.run(string(golden[:600]), "import")
	require.Equal(t, 2, status)
	require.Regexp(t, `standard input:3: not valid JSON.*\nstandard input: the export is incomplete.*\nimported 2 samples`, stderr)
	require.JSONEq(t, `{"stored":{"samples":9,"exemplars":1,"metadata":1},"bad_lines":0}`, first.OK("POST", "/api/import", string(golden)))
	require.Equal(t, 400, first.Do("POST", "/api/import", string(golden[:20])).Status)

	sh.fails("is not a selector", "export", "--match", "up{")
	sh.fails("no such file", "import", file+".missing")
	first.Stop()
	sh.fails("halite serve", "import", file)
	sh.fails("halite serve", "export", "-o", file+".new")
	require.NoFileExists(t, file+".new")
}

func TestQueryCommand(t *testing.T) {
	t.Parallel()
	sh := terminal{t, harness.Serve(t, t.TempDir()).Address}
	sh.ok("import", goldenExport)
	at := func(args ...string) string {
		return sh.ok(append([]string{"query", "--time", "2026-01-01"}, args...)...)
	}

	require.Equal(t, "__name__        job  time                  value\nrequests_total  web  2026-01-01T00:00:00Z  10\n", at("requests_total"))
	require.Contains(t, at("latency_seconds"), "{count:6, sum:7.5, [-0.001,0.001]:1, (0.5,1]:3, (1,2]:2}")
	require.Equal(t, "time,value\n2026-01-01T00:00:00Z,-2\n", at("--format=csv", "0-2"))
	require.Equal(t, "time,value\n2026-01-01T00:00:00Z,'=1+1\n", at("--format=csv", `"=1+1"`))
	require.JSONEq(t, `{"resultType":"scalar","result":[1767225600,"2"]}`, at("--format=json", "1+1"))
	const hostile = `label_replace(vector(1), "value", "@a\x1b[2J", "", "")`
	require.Equal(t, "label_value  time                  value\n\"@a\\x1b[2J\"  2026-01-01T00:00:00Z  1\n", at(hostile))
	require.Contains(t, at(hostile, "--format=csv"), "\n'@a")
	require.Equal(t, "job,time,value\nweb,2026-01-01T00:00:00Z,20\nweb,2026-01-01T00:00:20Z,25\n",
		sh.ok("query", "requests_total*2", "--start=1767225600", "--end=2026-01-01 00:01", "--step=20s", "--format=csv"))
	require.Equal(t, 1+7, strings.Count(sh.ok("query", "1", "--start", "1h", "--step", "10m"), "\n"))

	stdout, stderr, status := sh.run("", "query", "quantile(2, requests_total)", "--time=2026-01-01")
	require.Zero(t, status)
	require.Contains(t, stderr, "warning: ")
	require.NotContains(t, stdout, "warning")
	sh.fails("parse error", "query", "sum(")
	sh.fails("need --start", "query", "1", "--step=1m")
}

func TestImportFromRealPrometheus(t *testing.T) {
	t.Parallel()
	prometheus := harness.StartPrometheus(t, "global: {external_labels: {site: lab, replica: a}}",
		"--web.enable-remote-write-receiver", "--enable-feature=native-histograms")
	// The history spans several slices and chunks.
	start := time.Now().Add(-170 * time.Minute).Truncate(time.Second).UnixMilli()
	var history []prompb.TimeSeries
	for i := range int64(160) {
		sample := prompb.Sample{Timestamp: start + i*60_000, Value: float64(i) / 3}
		if i == 159 {
			sample.Value = math.Float64frombits(value.StaleNaN)
		}
		h := &histogram.Histogram{Count: uint64(i + 1), Sum: 1.5, PositiveSpans: []histogram.Span{{Length: 1}}, PositiveBuckets: []int64{i + 1}}
		history = append(history,
			prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: "f"}}, Samples: []prompb.Sample{sample}},
			prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: "h"}}, Histograms: []prompb.Histogram{prompb.FromIntHistogram(sample.Timestamp, h)}})
	}
	require.NoError(t, prometheus.RemoteWrite(history))

	// The copy must equal what remote write would have delivered.
	direct := harness.Serve(t, t.TempDir())
	for i := range history {
		history[i].Labels = append(history[i].Labels, prompb.Label{Name: "site", Value: "lab"})
	}
	require.NoError(t, direct.RemoteWrite(history))
	sh := terminal{t, harness.Serve(t, t.TempDir()).Address}
	same := func(selection ...string) {
		t.Helper()
		sh.ok(slices.Concat([]string{"import", "--remote-read", prometheus.Address, "--drop-label=replica"}, selection)...)
		got := strings.ReplaceAll(sh.ok("export"), `,"hint":"no_reset"`, "") // chunks know more than the sender said
		require.Equal(t, sh.ok(slices.Concat([]string{"export", "--addr", direct.Address}, selection)...), got)
	}
	same("--match=f", fmt.Sprint("--start=", start+60_001), fmt.Sprint("--end=", start+600_000))
	same()
	same()
	require.Contains(t, sh.ok("export"), `{"end":{"samples":320,`)
	sh.fails("404", "import", "--remote-read", prometheus.Address+"/wrong")
}
