package e2e_test

import (
	"net/http"
	"testing"

	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestLimitFlags(t *testing.T) {
	t.Parallel()
	dir, flags := t.TempDir(), []string{"--max-active-series", "1", "--max-connections", "7"}
	series := func(name string) prompb.TimeSeries {
		return prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: name}}, Samples: []prompb.Sample{{Timestamp: 1_700_000_000_000}}}
	}
	halite := harness.Serve(t, dir, flags...)
	require.NoError(t, halite.RemoteWrite([]prompb.TimeSeries{series("old")}))
	halite.Kill()

	halite = harness.Serve(t, dir, flags...)
	require.Empty(t, halite.Telnet("put first 1700000000 1\n"))
	err := halite.RemoteWrite([]prompb.TimeSeries{series("new"), series("old")})
	require.ErrorContains(t, err, "400 stored 1, refused 1\n1 refused (series_limit)")
	require.Regexp(t, `^put: illegal argument: .*--max-active-series.*\n$`, halite.Telnet("put new 1700000000 1\nput old 1700000001 1\n"))
	answer := halite.Do("POST", "/api/put?summary", `[{"metric":"new","timestamp":1,"value":1},{"metric":"old","timestamp":1,"value":1}]`)
	require.Equal(t, http.StatusBadRequest, answer.Status)
	require.JSONEq(t, `{"success":1,"failed":1}`, answer.Body)
	halite.OK("POST", "/api/import", "past 1600000000 1\n", "Content-Type: text/x-opentsdb")

	metrics := halite.OK("GET", "/metrics", "")
	for _, door := range []string{"remote_write", "telnet", "put"} {
		require.Contains(t, metrics, `halite_ingest_refused_total{door="`+door+`",reason="series_limit"} 1`)
	}
	require.Contains(t, metrics, "\nhalite_connections_limit 7\n")
}
