package opentsdb

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/internal/fuzzkit"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// fuzzRequests checks that any request gets JSON, and is blamed if it fails.
func fuzzRequests(f *testing.F, prefix string, seeds []string) {
	s := newServer(f, Options{MaxPoints: 10_000})
	s.put("m @000 1 h=a", "m @020 2.5 h=a", "m @010 -3 h=b", "m @010.5 4 h=b", "a:b @000 1 h=a", "m @030 9223372036854775807 h=a d=e")
	serve := s.api.Routes()[0].Handler
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		rc := httpkittest.Request(prefix + expand(text))
		serve(rc)
		require.Contains(t, []int{200, 400, 405, 413, 501}, rc.Response.StatusCode(), "%s", rc.Response.Body())
		require.True(t, json.Valid(rc.Response.Body()), "%s", rc.Response.Body())
	})
}

func FuzzJSONRequest(f *testing.F) {
	seeds := []string{
		`{"start":@000,"end":"now","timezone":"Pacific/Apia","useCalendar":true,"showQuery":true,"queries":[{"aggregator":"p99",
		"metric":"m","downsample":"1d-dev-null","rate":true,"rateOptions":{"counter":true,"counterMax":5},"tags":{"h":"a*"}}]}`,
		`{"start":"1h-ago","showSummary":true,"queries":[{"aggregator":"avg","metric":"m","explicitTags":true,
		"filters":[{"type":"regexp","tagk":"h","filter":"a|b","groupBy":false}]}]}`,
		`{"start":"2024/06/01-00:00","end":@030.5,"msResolution":true,"showTSUIDs":true,"showStats":true,"globalAnnotations":true,"queries":[
		{"aggregator":"ep50r3","metric":"m","downsample":"10sc-median-zero","rate":true,"rateOptions":{"resetValue":1,"dropResets":true}},
		{"aggregator":"mult","tsuids":["000001000001000001"],"downsample":"0all-squareSum-nan"},
		{"aggregator":"none","metric":"m","filters":[{"type":"not_iliteral_or","tagk":"h","filter":"B","groupBy":true}]}]}`,
	}
	fuzzRequests(f, "POST /api/query ", seeds)
}

func FuzzURLRequest(f *testing.F) {
	seeds := []string{
		"start=@000&end=@030&m=sum:10s-avg-zero:rate{dropcounter,9,1}:m{h=*}{h=regexp(a{1,2})}&show_query&ms",
		"start=2024/05/01-10:00&timezone=Asia/Kolkata&m=diff:1wc-last:explicit_tags:a:b{h=not_iliteral_or(x|y)}&arrays",
		"start=1h-ago&m=mult:m&m=none:0all-p50:m&show_stats",
		"start=1y-ago&use_calendar&m=pfsum:1nc-ep999r7-nan:rate{counter,,2}:m{h=wildcard(*)}&tsuid=dev:500ms-count:000001000001000001&show_tsuids",
	}
	fuzzRequests(f, "GET /api/query?", seeds)
}

func FuzzParseTime(f *testing.F) {
	for _, text := range []string{"1717200000.25", "123ms", "5n-ago", "2024/06/01-10:00:01"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if ms, err := parseTime(text, time.Unix(t0, 0)); err != nil {
			require.ErrorIs(t, err, eval.ErrInvalid)
		} else {
			require.LessOrEqual(t, max(ms, -ms), int64(eval.MaxTime))
		}
	})
}

func FuzzFloatText(f *testing.F) {
	for _, v := range []float64{0, math.Copysign(0, -1), 1, -2.5, 1e15, 1 << 63, 1e-7, math.MaxFloat64, math.NaN(), math.Inf(-1)} {
		f.Add(math.Float64bits(v))
	}
	f.Fuzz(func(t *testing.T, bits uint64) {
		text := string(appendNumber(nil, column.Number{Bits: bits}))
		require.True(t, json.Valid([]byte(text)) && strings.ContainsAny(text, `.e"`), text)
		v, err := strconv.ParseFloat(strings.Trim(text, `"`), 64)
		require.NoError(t, err)
		require.True(t, math.Float64bits(v) == bits || math.IsNaN(v) && math.IsNaN(math.Float64frombits(bits)), text)
	})
}
