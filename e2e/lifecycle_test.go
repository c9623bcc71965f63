package e2e_test

import (
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

// sendAged writes to m{env=...} one sample for each age, in days.
func sendAged(halite harness.Server, env string, ages ...int) error {
	series := prompb.TimeSeries{Labels: []prompb.Label{{Name: "__name__", Value: "m"}, {Name: "env", Value: env}}}
	for _, age := range ages {
		series.Samples = append(series.Samples, prompb.Sample{Timestamp: time.Now().Add(time.Duration(-24*age)*time.Hour - time.Minute).UnixMilli()})
	}
	return halite.RemoteWrite([]prompb.TimeSeries{series})
}

func samplesByEnv(halite harness.Server) map[string]int {
	counts := map[string]int{}
	for _, series := range halite.Matrix("m[10y]", model.Now()) {
		counts[string(series.Metric["env"])] = len(series.Values)
	}
	return counts
}

func TestRetentionIsStoredAndAChangeThatLosesDataNeedsConfirming(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	halite := harness.Serve(t, dir)
	for _, env := range []string{"dev", "prod", "billing"} {
		require.NoError(t, sendAged(halite, env, 400, 20, 10))
	}
	halite.Stop()

	flags := []string{"--retention", "90d", "--retention-rule", `{env=~"dev|billing",job=""}=7d`, "--retention-rule", `{env="billing"}=forever`}
	refused := harness.Launch(t, harness.Halite(t, append([]string{"serve", "--data", dir, "--listen", "127.0.0.1:0"}, flags...)...))
	require.NotZero(t, refused.Wait())
	require.Regexp(t, `would remove 4 samples of 2 series \(about \d+ B\).*--confirm-retention`, refused.Output())

	harness.Serve(t, dir, append(flags, "--confirm-retention")...).Kill()
	halite = harness.Serve(t, dir)
	require.Contains(t, halite.Output(), `msg=retention policy="90d, `)
	require.JSONEq(t, `{"status":"success","data":{"default":"90d","rules":[
		{"selector":"{env=\"billing\"}","period":"forever"},
		{"selector":"{env=~\"dev|billing\",job=\"\"}","period":"1w"}]}}`, halite.OK("GET", "/api/v1/status/retention", ""))
	require.Equal(t, map[string]int{"prod": 2, "billing": 3}, samplesByEnv(halite))
	require.JSONEq(t, `{"status":"success","data":["billing","prod"]}`, halite.OK("GET", "/api/v1/label/env/values", ""))
	require.ErrorContains(t, sendAged(halite, "dev", 8, 1), "retention of 1w")
	require.NoError(t, sendAged(halite, "billing", 500))
	halite.Stop()

	// Lengthening needs no confirming and brings nothing back, but old samples can be sent again.
	halite = harness.Serve(t, dir, "--retention", "forever", "--retention-rule", "none")
	require.NoError(t, sendAged(halite, "prod", 300))
	require.Equal(t, map[string]int{"dev": 1, "prod": 3, "billing": 4}, samplesByEnv(halite))
}

func TestRetentionFromTheEnvironment(t *testing.T) {
	t.Parallel()
	cmd := harness.Halite(t, "serve", "--data", t.TempDir(), "--listen", "127.0.0.1:0")
	cmd.Env = append(cmd.Env, "HALITE_RETENTION=2y", `HALITE_RETENTION_RULE={a="1",b="2"}=3d {c="x y"}=4d`)
	require.JSONEq(t, `{"status":"success","data":{"default":"2y","rules":[
		{"selector":"{c=\"x y\"}","period":"4d"},{"selector":"{a=\"1\",b=\"2\"}","period":"3d"}]}}`,
		harness.StartServer(t, cmd).OK("GET", "/api/v1/status/retention", ""))
}

func TestDeleteSeries(t *testing.T) {
	t.Parallel()
	const (
		path = "/api/v1/admin/tsdb/delete_series"
		form = "Content-Type: application/x-www-form-urlencoded"
	)
	dir, dev := t.TempDir(), "?match[]="+url.QueryEscape(`m{env="dev"}`)
	halite := harness.Serve(t, dir)
	expectError := func(path string, status int, kind, text string) {
		t.Helper()
		answer := halite.Do("POST", path, "")
		var body struct{ ErrorType, Error string }
		require.NoError(t, json.Unmarshal([]byte(answer.Body), &body))
		require.Equal(t, []any{status, kind}, []any{answer.Status, body.ErrorType})
		require.Contains(t, body.Error, text)
	}
	require.NoError(t, sendAged(halite, "dev", 5, 3, 1))
	require.NoError(t, sendAged(halite, "prod", 5, 3, 1))
	expectError(path+dev, 500, "unavailable", "--allow-delete")
	expectError(strings.Replace(path, "delete_series", "clean_tombstones", 1), 500, "unavailable", "--allow-delete")
	halite.Stop()

	halite = harness.Serve(t, dir, "--allow-delete")
	expectError(path, 400, "bad_data", "no match[]")
	expectError(path+dev+"&match[]=%7B", 400, "bad_data", "match[]")
	expectError(path+dev+"&start=yesterday", 400, "bad_data", "start")
	expectError(path+dev+"&start=2&end=1", 400, "bad_data", "before start")
	span := fmt.Sprintf("start=%d&end=%d", time.Now().AddDate(0, 0, -4).Unix(), time.Now().AddDate(0, 0, -2).Unix())
	require.Equal(t, 204, halite.Do("PUT", path+dev, span, form).Status)
	halite.Kill()

	halite = harness.Serve(t, dir, "--allow-delete")
	require.Equal(t, map[string]int{"dev": 2, "prod": 3}, samplesByEnv(halite))
	require.JSONEq(t, `{"status":"success","data":["prod"]}`, halite.OK("GET", "/api/v1/label/env/values?"+span, ""))
	require.NoError(t, sendAged(halite, "dev", 3))
	halite.OK("POST", path, `match[]={env="prod"}`, form)
	require.Equal(t, 204, halite.Do("POST", "/api/v1/admin/tsdb/clean_tombstones", "").Status)
	require.Equal(t, map[string]int{"dev": 3}, samplesByEnv(halite))
}
