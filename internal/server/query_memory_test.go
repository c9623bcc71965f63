package server

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit/httpkittest"
	queryadmission "github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/opentsdb"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/query/remoteread"
)

// Each way out refuses what does not fit, and before it has taken the memory.
func TestQueriesStayWithinTheirMemory(t *testing.T) {
	const (
		memory  = 2 << 20
		refusal = "more than the 2097152 bytes of memory"
	)
	now := time.Now().Unix()
	s, base := openWithSeries(t, now)
	var points []string
	for i := range 40_000 {
		points = append(points, fmt.Sprintf(`{"metric":"many","timestamp":%d,"value":1,"tags":{"h":"%d"}}`, now, i))
	}
	resp, err := http.Post(base+"/api/put", "application/json", strings.NewReader("["+strings.Join(points, ",")+"]"))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	expect(t, base+"/api/v1/query?query=count(many{h!=''})", 200, `"40000"`) // also fills the index's caches

	gate := queryadmission.New(queryadmission.Options{Memory: memory})
	base = httpkittest.Serve(t, slices.Concat(
		promapi.New(s.db, promapi.Options{Gate: gate}).Routes(),
		opentsdb.New(s.db, opentsdb.Options{Gate: gate}).Routes(),
		remoteread.New(s.db, remoteread.Options{Gate: gate}).Routes(),
	)...)
	query := func(text string) string { return "/api/v1/query?query=" + url.QueryEscape(text) }
	doubled := func(open, end string) string { return query(strings.Repeat(open, 22) + "w" + strings.Repeat(end, 22)) }
	for request, status := range map[string]int{
		query("sum(many)"):                                        422,
		query("sgn(many)") + "&stats=true":                        422,
		query(`w{h=~"(` + strings.Repeat("a", 400) + `){1000}"}`): 400,
		query(strings.Repeat("max_over_time(", 100) + "w" + strings.Repeat("[1s:1s])", 99) + "[5h:1s])"): 422,
		doubled("label_join(", `,"h","","h","h")`):                                                       422,
		doubled("label_replace(", `,"h","$1$1","h","(.*)")`):                                             422,
		fmt.Sprint("/api/v1/query_range?query=sgn(w)&step=600&start=", now-5000*600, "&end=", now):       422,
		"/api/v1/series?match[]=many":                                                                    422,
		"/api/v1/label/h/values":                                                                         422,
		"/api/v1/query_exemplars?query=many":                                                             422,
		"/federate?match[]=many":                                                                         422,
		"/api/query?start=1h-ago&m=sum:many":                                                             413,
		"/api/query/last?timeseries=many":                                                                413,
		"/api/search/lookup?m=many":                                                                      413,
	} {
		before := allocated()
		expect(t, base+request, status, refusal)
		require.Less(t, allocated()-before, uint64(16*memory), "%.100s", request)
	}
	for _, kind := range []prompb.ReadRequest_ResponseType{prompb.ReadRequest_SAMPLES, prompb.ReadRequest_STREAMED_XOR_CHUNKS} {
		message, err := (&prompb.ReadRequest{AcceptedResponseTypes: []prompb.ReadRequest_ResponseType{kind}, Queries: []*prompb.Query{{
			EndTimestampMs: now * 1000, Matchers: []*prompb.LabelMatcher{{Name: "__name__", Value: "many"}},
		}}}).Marshal()
		require.NoError(t, err)
		resp, err := http.Post(base+"/api/v1/read", "application/x-protobuf", bytes.NewReader(snappy.Encode(nil, message)))
		require.NoError(t, err)
		body, err := io.ReadAll(resp.Body)
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
		require.Equal(t, 422, resp.StatusCode)
		require.Contains(t, string(body), refusal)
	}
	expect(t, base+query("sum(sgn(w))"), 200, `"100"`)
}
