package opentsdb

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
)

func TestGrafanaRequests(t *testing.T) {
	s := newServer(t, Options{})
	s.put("cpu @000 10 host=a dc=x", "cpu @030 40 host=a dc=x", "cpu @060 10 host=a dc=x",
		"cpu @000 1 host=b dc=x", "cpu @030 4 host=b dc=x")

	t.Run("panel", func(t *testing.T) {
		// The editor's own fields come along, and equal targets keep their own index.
		target := `{"refId":"A","datasource":{"type":"opentsdb","uid":"x"},"alias":"$tag_host","hide":false,
			"metric":"cpu","aggregator":"avg","downsampleAggregator":"max","downsampleFillPolicy":"none","downsampleInterval":"",
			"currentFilterType":"literal_or","currentFilterGroupBy":false,"shouldComputeRate":true,"counterMax":"",
			"filters":[{"type":"literal_or","tagk":"host","filter":"a|gone","groupBy":true},{"type":"wildcard","tagk":"dc","filter":"*","groupBy":false}],
			"rate":true,"rateOptions":{"counter":false,"dropResets":true},"downsample":"30s-max"}`
		status, answer := s.ask(`{"start":@000000,"queries":[` + target + "," + target + `],"msResolution":false,"globalAnnotations":true,"showQuery":true}`)
		require.Equal(t, http.StatusOK, status)
		want := `{"metric":"cpu","tags":{"dc":"x","host":"a"},"aggregateTags":[],"dps":{"@030":1.0,"@060":-1.0},
			"query":{"index":%d,"aggregator":"avg","metric":"cpu","tsuids":null,"downsample":"30s-max","explicitTags":false,
			"rate":true,"rateOptions":{"counter":false,"dropResets":true,"counterMax":9223372036854775807,"resetValue":0},
			"filters":[{"type":"literal_or","tagk":"host","filter":"a|gone","group_by":true},{"type":"wildcard","tagk":"dc","filter":"*","group_by":false}],
			"tags":{"host":"literal_or(a|gone)"}}}`
		require.JSONEq(t, expand(fmt.Sprintf("["+want+","+want+"]", 0, 1)), answer)
	})
	t.Run("annotations", func(t *testing.T) {
		_, answer := s.ask(`{"start":@000000,"end":@030000,"queries":[{"aggregator":"sum","metric":"cpu"}],"msResolution":true,"globalAnnotations":true}`)
		require.Equal(t, expand(`[{"metric":"cpu","tags":{"dc":"x"},"aggregateTags":["host"],"dps":{"@000000":11,"@030000":44}}]`), answer)
	})
	t.Run("alert", func(t *testing.T) {
		// The backend leaves a dash after the function when no fill was chosen.
		status, answer := s.do(http.MethodPost, "arrays=true", `{"start":@000000,"end":@060000,"queries":[{"aggregator":"sum",
			"downsample":"30s-avg-","metric":"cpu","rate":true,"rateOptions":{"counter":true,"counterMax":6e1,"resetValue":null},"tags":{"host":"a"}}]}`)
		require.Equal(t, http.StatusOK, status)
		require.Contains(t, answer, expand(`"dps":[[@030,1.0],[@060,1.0]]`))
	})
}

func TestLooselyTypedJSON(t *testing.T) {
	s := newServer(t, Options{})
	s.put("404 @000 90 cpu=0", "404 @010 10 cpu=0")
	status, answer := s.do(http.MethodPost, "", "\uFEFF\r\n"+`{"start":@000.0,"end":null,"msResolution":"true","queries":[{"aggregator":"sum",
		"metric":404,"tags":{"cpu":0},"filters":null,"tsuids":[],"downsample":"","rate":1,"rateOptions":{"counter":"true","counterMax":"100"}}]}`)
	require.Equal(t, http.StatusOK, status, answer)
	require.Contains(t, answer, expand(`"dps":{"@010000":2.0}`))
}

func TestStats(t *testing.T) {
	s := newServer(t, Options{})
	s.put("m @000 1 h=a", "m @010 1 h=a", "m @000 1 h=b")
	_, answer := s.ask("start=@000&m=sum:m&m=sum:1m-sum:m&show_stats&show_summary")
	type stats struct{ QueryIndex, EmittedDPs, DPsPostFilter int }
	var got []struct {
		Stats        stats
		StatsSummary struct {
			stats
			Second stats `json:"queryIdx_01"`
		}
	}
	require.NoError(t, json.Unmarshal([]byte(answer), &got))
	require.Len(t, got, 3)
	require.Equal(t, []stats{{0, 2, 3}, {1, 1, 3}, {0, 3, 6}, {1, 1, 3}},
		[]stats{got[0].Stats, got[1].Stats, got[2].StatsSummary.stats, got[2].StatsSummary.Second})
}

func TestLargeAnswerToCompressedRequest(t *testing.T) {
	s := newServer(t, Options{})
	var run column.Run
	for i := range int64(20_000) {
		run.Append((t0-i)*1000, column.IntNumber(i))
	}
	s.write("m h="+strings.Repeat("a", 1000), &run)
	var body bytes.Buffer
	zw := gzip.NewWriter(&body)
	_, err := io.WriteString(zw, `{"start":"1d-ago","queries":[{"aggregator":"sum","metric":"m"}]}`)
	require.NoError(t, err)
	require.NoError(t, zw.Close())
	req, err := http.NewRequest(http.MethodPost, s.url, &body)
	require.NoError(t, err)
	req.Header.Set("Content-Encoding", "gzip")
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	require.True(t, resp.Uncompressed)
	var got []struct{ DPS map[int64]int64 }
	require.NoError(t, json.NewDecoder(resp.Body).Decode(&got))
	require.Len(t, got[0].DPS, run.Len())
	for at, v := range got[0].DPS {
		require.Equal(t, t0-at, v)
	}
}

func TestBadRequests(t *testing.T) {
	s := newServer(t, Options{})
	s.put("m @000 1 h=a")
	sub := func(fields string) string {
		return `{"start":@000,"queries":[{"aggregator":"sum","metric":"m",` + fields + `}]}`
	}
	for request, want := range map[string]string{
		"m=sum:m":                                     "Missing start time",
		"start=@000":                                  "Missing queries",
		"start=@000&m=:m":                             "Missing the aggregation function",
		"start=@000&m=m":                              "expected AGGREGATOR:",
		"start=@000&m=sum:{h=a}":                      "Missing the metric",
		"start=@000&m=total:m":                        "No such aggregation function: total",
		"start=@000&m=sum:1m-total:m":                 "No such downsampling function: total",
		"start=@000&m=sum:1m:m":                       "Invalid downsampling specifier '1m'",
		"start=@000&m=sum:0m-sum:m":                   "Zero or negative duration: 0m",
		"start=@000&m=sum:1.5h-sum:m":                 `Invalid duration "1.5h"`,
		"start=@000&m=sum:1m-sum-guess:m":             "Unrecognized fill policy: guess",
		"start=@000&m=sum:rate{countr}:m":             "Invalid rate options",
		"start=@000&m=sum:rate{counter,x}:m":          "counterMax is not a number",
		"start=@000&m=sum:a:b:c:d:m":                  "more than 3 options",
		"start=@000&m=sum:never":                      "No such name for 'metrics': 'never'",
		"start=@000&m=sum:m{never=a}":                 "No such name for 'tagk': 'never'",
		"start=@000&m=sum:m{__name__=m}":              "No such name for 'tagk'",
		"start=@000&m=sum:m{h=a":                      "Missing '}'",
		"start=@000&m=sum:m{h=a}x":                    "unexpected x",
		"start=@000&m=sum:m{h}":                       "expected key=value",
		"start=@000&m=sum:m{h=}":                      "is empty",
		"start=@000&m=sum:m{h=|}":                     "more than just a pipe",
		"start=@000&m=sum:m{h=not_key(a)}":            "filter of the type",
		"start=@000&m=sum:m{h=wildcard(a)}":           "must contain an asterisk",
		"start=@000&m=sum:m{h=regexp((?!a))}":         "look-around",
		"start=@010&end=@000&m=sum:m":                 "must be greater than or equal to the start time",
		"start=@000&timezone=Mars/Olympus&m=sum:m":    "Invalid timezone name: Mars/Olympus",
		"start=yesterday&m=sum:m":                     "Invalid time: yesterday",
		`{"start":`:                                   "Unable to parse the given JSON",
		`{"start":@000,"queries":{}}`:                 "queries must be an array",
		`{"start":@000,"queries":[null]}`:             "each of queries must be an object",
		sub(`"rate":"maybe"`):                         "rate must be true or false",
		sub(`"tags":{"h":["a"]}`):                     "h must be a string",
		sub(`"tags":{"h":"regexp(a"}`):                "must end with a ')'",
		sub(`"filters":[{"type":"regexp"}]`):          "Missing the tagk",
		`{"start":@000,"delete":true,"queries":[{}]}`: "Deleting data is not enabled",
	} {
		s.expectError(request, http.StatusBadRequest, want)
	}
	s.expectError(sub(`"percentiles":[99]`), http.StatusNotImplemented, "is not supported")
	for method, want := range map[string]string{http.MethodPost: "Missing request content", http.MethodDelete: "Deleting data is not enabled"} {
		status, answer := s.do(method, "start=@000&m=sum:m", "")
		require.Equal(t, http.StatusBadRequest, status)
		require.Contains(t, answer, want)
	}
	s.expect("start=@000&m=sum:m", "{@000:1}")
}

func TestLimits(t *testing.T) {
	s := newServer(t, Options{MaxPoints: 100})
	for host := range int64(20) {
		var run column.Run
		for i := range int64(50) {
			run.Append((t0+i)*1000+host, column.IntNumber(i))
		}
		s.write(fmt.Sprint("m h=", host), &run)
	}
	require.Len(t, s.results("start=@000&m=sum:m&m=sum:m"), 2)
	for request, want := range map[string]string{
		"start=@000&m=sum:m&m=sum:m&m=sum:m":                             "more than 100 points",
		"start=@000&m=sum:m&ms":                                          "more than 100 points",
		"start=@000&m=none:m":                                            "more than 100 points",
		"start=@000&m=p99:m":                                             "more than 6400 bytes",
		"start=1&m=sum:1ms-sum-zero:m":                                   "the limit is 1000000",
		"start=@000" + strings.Repeat("&m=sum:m", 1001):                  "at most 1000 sub-queries",
		"start=@000&m=sum:m{" + strings.Repeat("h=*,", 101) + "}":        "at most 100 filters",
		"start=@000&m=sum:m{h=regexp((abcdefghijklmnopq){1000})}":        "at most 16384 bytes",
		"start=@000&m=sum:m{h=regexp(" + strings.Repeat("a", 2e4) + ")}": "at most 16384 bytes",
		"{" + strings.Repeat(" ", maxBodySize) + "}":                     "too large",
	} {
		s.expectError(request, http.StatusRequestEntityTooLarge, want)
	}
}

func TestTimeout(t *testing.T) {
	s := newServer(t, Options{Timeout: time.Nanosecond})
	s.put("m @000 1 h=a")
	s.expectError("start=@000&m=sum:m", http.StatusServiceUnavailable, "timed out after 1ns")
}
