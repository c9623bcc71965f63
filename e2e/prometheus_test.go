package e2e_test

import (
	"fmt"
	"net/url"
	"sort"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

const prometheusConfig = `
global: {scrape_interval: 250ms}
scrape_configs:
  - job_name: node
    static_configs: [{targets: ["%s"]}]
remote_write:
  - url: http://%s/api/v1/write
    queue_config: {batch_send_deadline: 100ms}
`

func TestAgreesWithRealPrometheus(t *testing.T) {
	t.Parallel()
	agreesWithRealPrometheus(t, alone(t))
}

// agreesWithRealPrometheus needs a site that has no series yet.
func agreesWithRealPrometheus(t *testing.T, halite harness.Site) {
	exporter := harness.StartNodeExporter(t, "--collector.disable-defaults", "--collector.cpu", "--collector.meminfo")
	prometheus := harness.StartPrometheus(t, fmt.Sprintf(prometheusConfig, exporter, halite.Address))

	// Samples arrive in order, so all before the latest scrape are in both.
	var end model.Time
	harness.Eventually(t, func() error {
		up := halite.Matrix("up[1m]", model.Now())
		if len(up) == 0 || len(up[0].Values) < 12 {
			return fmt.Errorf("too few scrapes have arrived: %v", up)
		}
		end = up[0].Values[len(up[0].Values)-1].Timestamp - 1
		return nil
	})

	agree := func(expr string) {
		t.Helper()
		start := end.Add(-time.Second)
		want, got := prometheus.Range(expr, start, end, 333*time.Millisecond), halite.Range(expr, start, end, 333*time.Millisecond)
		require.NotEmpty(t, want, expr)
		require.Len(t, got, len(want), expr)
		sort.Sort(want)
		sort.Sort(got)
		for i, series := range want {
			require.Equal(t, series.Metric, got[i].Metric, expr)
			require.Len(t, got[i].Values, len(series.Values), expr)
			for j, p := range series.Values {
				require.Equal(t, p.Timestamp, got[i].Values[j].Timestamp, expr)
				require.InDelta(t, float64(p.Value), float64(got[i].Values[j].Value), 1e-9*float64(p.Value), "%s: %v", expr, series.Metric)
			}
		}
	}
	agree(`rate(node_cpu_seconds_total[1m])`)
	agree(`sum by (mode) (rate(node_cpu_seconds_total[1m]))`)
	agree(`node_memory_MemFree_bytes / node_memory_MemTotal_bytes`)

	for _, path := range []string{
		"query?" + url.Values{"query": {`{job="node"}[1m]`}, "time": {end.String()}}.Encode(),
		"query?query=1%2B1&time=4",
		"series?match[]=node_cpu_seconds_total",
		"labels",
		"label/__name__/values",
		"label/mode/values?match[]=node_cpu_seconds_total",
	} {
		require.Equal(t, sortedResult(prometheus, path), sortedResult(halite.Client, path), path)
	}
}

// sortedResult fetches an answer, and puts its series in an order of its own:
// Prometheus 2 promises none.
func sortedResult(c *harness.Client, path string) any {
	var answer struct{ Data any }
	c.GetJSON("/api/v1/"+path, &answer)
	items := answer.Data
	if data, ok := items.(map[string]any); ok {
		items = data["result"]
	}
	list := items.([]any)
	sort.Slice(list, func(i, j int) bool { return fmt.Sprint(list[i]) < fmt.Sprint(list[j]) })
	return answer.Data
}
