package e2e_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

// serveInstrumentedApp serves metrics that move on with each scrape, and returns their address.
func serveInstrumentedApp(t *testing.T) string {
	registry := prometheus.NewRegistry()
	with := promauto.With(registry)
	requests := with.NewCounter(prometheus.CounterOpts{Name: "app_requests_total", Help: "Requests served."})
	latency := with.NewHistogram(prometheus.HistogramOpts{Name: "app_latency_seconds", Help: "Time to serve.", NativeHistogramBucketFactor: 1.1})
	sizes := with.NewHistogram(prometheus.HistogramOpts{Name: "app_size_bytes", Help: "Size served.", Buckets: []float64{2, 8}})
	pauses := with.NewSummary(prometheus.SummaryOpts{Name: "app_pause_seconds", Help: "Time paused."})

	var scrapes atomic.Int64
	metrics := promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		n := float64(scrapes.Add(1))
		trace := prometheus.Labels{"trace_id": fmt.Sprint(n)}
		requests.(prometheus.ExemplarAdder).AddWithExemplar(1, trace)
		latency.(prometheus.ExemplarObserver).ObserveWithExemplar(n/10, trace)
		sizes.Observe(n)
		pauses.Observe(n)
		metrics.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// awaitScrapes waits for n samples of the app's counter later than after, and
// returns a time just before the latest. All scrapes before that have arrived.
func awaitScrapes(t *testing.T, halite harness.Server, n int, after model.Time) (end model.Time) {
	t.Helper()
	harness.Eventually(t, func() error {
		found := halite.Matrix("app_requests_total[2m]", model.Now())
		if len(found) == 0 || len(found[0].Values) < n || found[0].Values[len(found[0].Values)-n].Timestamp <= after {
			return fmt.Errorf("too few scrapes have arrived: %v", found)
		}
		end = found[0].Values[len(found[0].Values)-1].Timestamp - 1
		return nil
	})
	return end
}

const scrapeTheApp = `
global: {scrape_interval: 200ms}
scrape_configs:
  - job_name: app
    static_configs: [{targets: ["%s"]}]
`

const sendVersion2 = `    scrape_native_histograms: true
    convert_classic_histograms_to_nhcb: true
remote_write:
  - url: http://%s/api/v1/write
    protobuf_message: io.prometheus.write.v2.Request
    send_exemplars: true
    send_native_histograms: true
    queue_config: {batch_send_deadline: 100ms, max_shards: 1}
`

func TestPrometheus3SendsVersion2(t *testing.T) {
	t.Parallel()
	halite := harness.Serve(t, t.TempDir())
	tap := harness.NewTap(t, halite.Address)
	sender := harness.StartPrometheus3(t, fmt.Sprintf(scrapeTheApp+sendVersion2, serveInstrumentedApp(t), tap.Address),
		"--enable-feature=exemplar-storage,metadata-wal-records")
	end := awaitScrapes(t, halite, 10, 0).Add(-400 * time.Millisecond) // exemplars and histograms follow their scrape's floats

	at := func(endpoint, expr string) string {
		return endpoint + "?" + url.Values{"query": {expr}, "time": {end.String()}, "start": {"0"}, "end": {end.String()}}.Encode()
	}
	for path, want := range map[string]string{
		at("query", `{job="app"}[1m]`):                                     "app_pause_seconds_sum",
		at("query", `app_latency_seconds[1m]`):                             "buckets",
		at("query", `app_size_bytes[1m]`):                                  "-Inf", // custom buckets
		at("query", `histogram_quantile(0.5, app_latency_seconds)`):        "value",
		at("query_exemplars", `app_requests_total or app_latency_seconds`): "trace_id",
	} {
		got := sortedResult(halite.Client, path)
		require.Contains(t, fmt.Sprint(got), want, path)
		require.Equal(t, sortedResult(sender, path), got, path)
	}
	for _, family := range []string{"app_requests_total", "app_latency_seconds", "app_size_bytes", "app_pause_seconds"} {
		path := "/api/v1/metadata?metric=" + family
		require.Contains(t, halite.OK("GET", path, ""), `"help"`)
		require.JSONEq(t, sender.OK("GET", path, ""), halite.OK("GET", path, ""))
	}

	require.Equal(t, []string{"application/x-protobuf;proto=io.prometheus.write.v2.Request snappy 204"}, tap.Kinds())
	own := sender.OK("GET", "/metrics", "")
	for _, kind := range []string{"samples", "histograms", "exemplars"} { // a short written count is a failure
		require.Regexp(t, `(?m)^prometheus_remote_storage_`+kind+`_failed_total\{.*\} 0$`, own)
	}
}

func TestVmagentStaysOnZstd(t *testing.T) {
	t.Parallel()
	halite := harness.Serve(t, t.TempDir())
	tap := harness.NewTap(t, halite.Address)
	harness.StartVmagent(t, fmt.Sprintf(scrapeTheApp, serveInstrumentedApp(t)), tap.Address, "-remoteWrite.queues=1")

	end := awaitScrapes(t, halite, 6, 0)
	for i, p := range halite.Matrix("app_requests_total[2m]", end)[0].Values {
		require.EqualValues(t, i+1, p.Value, "every scrape is stored")
	}
	require.Contains(t, halite.OK("GET", "/api/v1/metadata?metric=app_size_bytes", ""), "Size served.")
	require.Equal(t, []string{"application/x-protobuf zstd 204"}, tap.Kinds())
}

func TestHAPairFailsOver(t *testing.T) {
	t.Parallel()
	halite := harness.Serve(t, t.TempDir(), "--ha-replica-label=replica", "--ha-failover-timeout=2s")
	config := fmt.Sprintf(scrapeTheApp, serveInstrumentedApp(t))
	start := func(replica string) *harness.Process {
		return harness.StartVmagent(t, config, halite.Address, "-remoteWrite.label=cluster=eu", "-remoteWrite.label=replica="+replica)
	}
	leader := start("a")
	awaitScrapes(t, halite, 1, 0)
	start("b")
	harness.Eventually(t, func() error {
		if !strings.Contains(halite.OK("GET", "/metrics", ""), "halite_ha_duplicates_total 0\n") {
			return nil
		}
		return errors.New("the standby has sent nothing")
	})
	leader.Kill()

	resets := halite.Vector("resets(app_requests_total[2m])", awaitScrapes(t, halite, 3, model.Now()))
	require.Len(t, resets, 1)
	require.Zero(t, resets[0].Value)
	require.EqualValues(t, "eu", resets[0].Metric["cluster"])
	require.NotContains(t, resets[0].Metric, model.LabelName("replica"))
	require.Regexp(t, `msg="HA failover" cluster=eu from=a to=b`, halite.Output())
}
