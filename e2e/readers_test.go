package e2e_test

import (
	"fmt"
	"math"
	"os/exec"
	"runtime"
	"strconv"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

// serveRequests starts a server that holds two counters, which rise by 1 and 2 a
// second up to the time returned, just past. The second then ends.
func serveRequests(t *testing.T) (harness.Server, model.Time) {
	halite, end := harness.Serve(t, t.TempDir()), model.TimeFromUnix(time.Now().Unix()-10)
	series := make([]prompb.TimeSeries, 2)
	for i := range series {
		series[i].Labels = []prompb.Label{{Name: "__name__", Value: "requests_total"}, {Name: "host", Value: "ab"[i : i+1]}}
		for s := int64(0); s <= 3600; s += 10 {
			series[i].Samples = append(series[i].Samples, prompb.Sample{Timestamp: int64(end) + (s-3600)*1000, Value: float64(s * int64(i+1))})
		}
	}
	series[1].Samples = append(series[1].Samples, prompb.Sample{Timestamp: int64(end) + 1000, Value: math.Float64frombits(value.StaleNaN)})
	require.NoError(t, halite.RemoteWrite(series))
	return halite, end
}

const readingConfig = `
remote_read: [{url: "http://%s/api/v1/read", read_recent: true}]
`

func TestPrometheusReadsBack(t *testing.T) {
	t.Parallel()
	halite, end := serveRequests(t)
	prometheus := harness.StartPrometheus(t, fmt.Sprintf(readingConfig, halite.Address))

	raw := prometheus.Matrix(`requests_total[2h]`, end)
	require.Len(t, raw, 2)
	require.ElementsMatch(t, halite.Matrix(`requests_total[2h]`, end), raw)
	require.Equal(t, fmt.Sprintf("{} => 3 @[%v]", end), prometheus.Vector(`sum(rate(requests_total[5m]))`, end).String())
	require.Len(t, prometheus.Vector(`requests_total`, end.Add(time.Second)), 1, "the stale marker ends one series")
	const listing = "series?match[]=requests_total"
	require.Equal(t, sortedResult(halite.Client, listing), sortedResult(prometheus, listing))
}

func TestPromtoolQueries(t *testing.T) {
	t.Parallel()
	promtool := harness.Need(t, "promtool")
	halite, end := serveRequests(t)
	server, start := "http://"+halite.Address, end.Add(-time.Minute)
	f := func(want string, args ...string) {
		t.Helper()
		p := harness.Launch(t, exec.Command(promtool, append([]string{"query"}, args...)...))
		require.Zero(t, p.Wait(), "exit code")
		require.Equal(t, want, p.Output())
	}
	f(fmt.Sprintf("requests_total{host=\"b\"} => 7200 @[%v]\n", end), "instant", "--time", end.String(), server, `requests_total{host="b"}`)
	f(fmt.Sprintf("{} =>\n3 @[%v]\n3 @[%v]\n", start, end),
		"range", "--start", start.String(), "--end", end.String(), "--step", "1m", server, `round(sum(rate(requests_total[5m])), 0.001)`)
	f("{__name__=\"requests_total\", host=\"a\"}\n", "series", "--match", `{host="a"}`, server)
	f("a\nb\n", "labels", server, "host")
}

func TestGoClient(t *testing.T) {
	t.Parallel()
	halite, end := serveRequests(t)
	ctx, from, to := t.Context(), end.Add(-time.Minute).Time(), end.Time()
	message, err := (&prompb.WriteRequest{
		Metadata: []prompb.MetricMetadata{{MetricFamilyName: "requests_total", Type: prompb.MetricMetadata_COUNTER, Help: "Requests."}},
		Timeseries: []prompb.TimeSeries{{
			Labels:     []prompb.Label{{Name: "__name__", Value: "latency"}},
			Histograms: []prompb.Histogram{prompb.FromIntHistogram(int64(end), &histogram.Histogram{Count: 2, Sum: 1, ZeroCount: 2, ZeroThreshold: 1})},
			Exemplars:  []prompb.Exemplar{{Labels: []prompb.Label{{Name: "trace_id", Value: "ab"}}, Value: 0.5, Timestamp: int64(end)}},
		}},
	}).Marshal()
	require.NoError(t, err)
	halite.OK("POST", "/api/v1/write", string(snappy.Encode(nil, message)), "Content-Type: application/x-protobuf")
	connection, err := api.NewClient(api.Config{Address: "http://" + halite.Address})
	require.NoError(t, err)
	client := promv1.NewAPI(connection)

	// text takes what a call returns: its result first, and its error last.
	text := func(results ...any) string {
		t.Helper()
		require.Nil(t, results[len(results)-1])
		return fmt.Sprint(results[0])
	}
	require.Equal(t, fmt.Sprintf("latency => Count: 2.000000, Sum: 1.000000, Buckets: [[-1,1]:2] @[%v]", end), text(client.Query(ctx, "latency", to)))
	require.Equal(t, fmt.Sprintf("{} =>\n10620 @[%v]\n10800 @[%v]", end.Add(-time.Minute), end),
		text(client.QueryRange(ctx, "sum(requests_total)", promv1.Range{Start: from, End: to, Step: time.Minute})))
	require.Equal(t, `[{__name__="latency"}]`, text(client.Series(ctx, []string{`{__name__!="", host=""}`}, from, to)))
	require.Equal(t, "__name__, host", text(client.LabelNames(ctx, nil, from, to)))
	require.Equal(t, "[a b]", text(client.LabelValues(ctx, "host", []string{"requests_total"}, time.Time{}, time.Time{})))
	require.Equal(t, fmt.Sprintf(`[{{__name__="latency"} [{{trace_id="ab"} 0.5 %v}]}]`, end), text(client.QueryExemplars(ctx, "latency", from, to)))
	require.Equal(t, "map[requests_total:[{counter Requests. }]]", text(client.Metadata(ctx, "", "")))
	require.Equal(t, `"sum by (a) (b)"`, text(client.FormatQuery(ctx, "sum(b)by(a)"))) // the client leaves it as JSON
	require.Contains(t, text(client.TSDB(ctx)), "[{requests_total 2} {latency 1}]")
	require.Contains(t, text(client.Buildinfo(ctx)), runtime.Version())
	require.Contains(t, text(client.Runtimeinfo(ctx)), strconv.Itoa(time.Now().Year()))
	require.Contains(t, text(client.Flags(ctx)), "query.timeout:2m")
	require.Equal(t, "{[]}", text(client.Rules(ctx, nil)))
	require.Equal(t, "{[]}", text(client.Alerts(ctx)))
	require.Equal(t, "{[] []}", text(client.AlertManagers(ctx)))
	require.Equal(t, "{[] []}", text(client.Targets(ctx)))
	require.Equal(t, "[]", text(client.TargetsMetadata(ctx, "", "", "")))

	var refusal *promv1.Error
	_, _, _, err = client.Query(ctx, "sum(", to)
	require.ErrorAs(t, err, &refusal)
	require.Equal(t, promv1.ErrBadData, refusal.Type)
}
