package promapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"mime/multipart"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/internal/fuzzkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/tsdb"
)

// newAPI holds three series that rise by 1, 2 and 3 a second, sampled every
// 10 s from 0 to 600 s. Its clock stands at 600 s.
func newAPI(t testing.TB, opts promapi.Options) *promapi.API {
	db := querytest.Open(t, answerPeers).DB
	querytest.Load(t, db, 0, 10*time.Second,
		`requests_total{host="a"} 0+10x60`, `requests_total{host="b"} 0+20x60`, `{"sys.cpu", Zone="é", "service.name"='"x"'} 0+30x60`)
	querytest.Write(t, db, `requests_total{host="a"}`, func(app *tsdb.Appender, ref tsdb.Ref) {
		require.NoError(t, app.AppendExemplar(ref, exemplar.Exemplar{Labels: labels.FromStrings("trace_id", "ab"), Value: 0.5, Ts: 10_250}))
		require.NoError(t, app.AppendExemplar(ref, exemplar.Exemplar{Value: 2, Ts: 20_000}))
		require.NoError(t, app.SetMetadata([]byte("requests_total"), []byte("counter"), []byte(`All "requests".`), nil))
		require.NoError(t, app.SetMetadata([]byte("sys.cpu"), nil, nil, []byte("seconds")))
	})
	opts.Now = func() time.Time { return time.Unix(600, 0) }
	return promapi.New(db, opts)
}

func serve(t *testing.T, opts promapi.Options) string {
	return httpkittest.Serve(t, newAPI(t, opts).Routes()...) + "/api/v1/"
}

type reply struct {
	status int
	body   string
}

func fetch(t *testing.T, method, url, contentType, body string) reply {
	t.Helper()
	request, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	request.Header.Set("Content-Type", contentType)
	resp, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, "application/json", resp.Header.Get("Content-Type"))
	return reply{resp.StatusCode, string(text)}
}

const formType = "application/x-www-form-urlencoded"

// ask sends a request such as `query?query=1 + 1`, whose values are not yet
// escaped, by GET and by POST. The two replies must be the same.
func ask(t *testing.T, base, request string) reply {
	t.Helper()
	path, query, _ := strings.Cut(request, "?")
	form := url.Values{}
	for pair := range strings.SplitSeq(query, "&") {
		name, value, _ := strings.Cut(pair, "=")
		form.Add(name, value)
	}
	got := fetch(t, "GET", base+path+"?"+form.Encode(), "", "")
	require.Equal(t, got, fetch(t, "POST", base+path, formType, form.Encode()))
	return got
}

const (
	hostA     = `{"__name__":"requests_total","host":"a"}`
	hostB     = `{"__name__":"requests_total","host":"b"}`
	cpu       = `{"Zone":"é","__name__":"sys.cpu","service.name":"\"x\""}`
	truncated = `,"warnings":["results truncated due to limit"]`
)

func TestAnswers(t *testing.T) {
	base := serve(t, promapi.Options{})
	f := func(request, data string) {
		t.Helper()
		require.Equal(t, reply{200, `{"status":"success","data":` + data + `}`}, ask(t, base, request))
	}
	result := func(kind, result string) string { return `{"resultType":"` + kind + `","result":` + result + `}` }

	f(`query?query=1+1&time=4&unknown=x`, result("scalar", `[4,"2"]`))
	f(`query?query="text"&time=1970-01-01T01:00:04.5+01:00`, result("string", `[4.5,"text"]`))
	f(`query?query=missing`, result("vector", `[]`))
	f(`query?query={"sys.cpu"}`, result("vector", `[{"metric":`+cpu+`,"value":[600,"1800"]}]`))
	f(`query?query=requests_total&time=10.0504&limit=1`, result("vector", `[{"metric":`+hostA+`,"value":[10.050,"10"]}]`)+truncated)
	f(`query?query=requests_total&time=15&lookback_delta=2s`, result("vector", `[]`))
	f(`query?query=requests_total{host="b"}[20s]`, result("matrix", `[{"metric":`+hostB+`,"values":[[590,"1180"],[600,"1200"]]}]`))
	f(`query?query=sum(quantile(2, requests_total))`, result("vector", `[{"metric":{},"value":[600,"+Inf"]}]`)+
		`,"warnings":["PromQL warning: quantile value should be between 0 and 1, got 2 (1:14)"]`)
	f(`query?query=sum(rate({"sys.cpu"}[1m]))`, result("vector", `[{"metric":{},"value":[600,"3"]}]`)+
		`,"infos":["PromQL info: metric might not be a counter, name does not end in _total/_sum/_count/_bucket: \"sys.cpu\" (1:10)"]`)

	f(`query_range?query=sum by (host) (rate(requests_total[1m]))&start=100&end=220&step=1m`, result("matrix",
		`[{"metric":{"host":"a"},"values":[[100,"1"],[160,"1"],[220,"1"]]},{"metric":{"host":"b"},"values":[[100,"2"],[160,"2"],[220,"2"]]}]`))
	f(`query_range?query=requests_total&start=9.5&end=10&step=0.5&limit=1`,
		result("matrix", `[{"metric":`+hostA+`,"values":[[9.500,"0"],[10,"10"]]}]`)+truncated)
	f(`query_range?query=missing&start=0&end=11000&step=1`, result("matrix", `[]`))

	f(`series?match[]={host="b"}&match[]={__name__!=""}`, `[`+cpu+`,`+hostA+`,`+hostB+`]`)
	f(`series?match[]=requests_total&limit=1`, `[`+hostA+`]`+truncated)
	f(`series?match[]=requests_total&match[]={host="a"}&limit=2`, `[`+hostA+`,`+hostB+`]`)
	f(`series?match[]=requests_total&start=50000&end=60000`, `[]`)
	f(`series?match[]=requests_total&start=1700000000000&end=1700000360000`, `[]`)

	f(`labels`, `["Zone","__name__","host","service.name"]`)
	f(`labels?start=-292273086-05-16T16:47:06Z&end=292277025-08-18T07:12:54.999999999Z&limit=1`, `["Zone"]`+truncated)
	f(`labels?match[]={host="a"}&match[]={host="b"}`, `["__name__","host"]`)
	f(`label/__name__/values`, `["requests_total","sys.cpu"]`)
	f(`label/host/values?match[]={host=~"b|c"}`, `["b"]`)
	f(`label/host/values?start=50000`, `[]`)
	f(`label/U__service_2e_name/values`, `["\"x\""]`)
	f(`label/service%2Ename/values`, `["\"x\""]`)
	f(`label/missing/values`, `[]`)

	const traced = `{"labels":{"trace_id":"ab"},"value":"0.5","timestamp":10.250}`
	f(`query_exemplars?query=rate(requests_total[1m]) / {host="a"}`,
		`[{"seriesLabels":`+hostA+`,"exemplars":[`+traced+`,{"labels":{},"value":"2","timestamp":20}]}]`)
	f(`query_exemplars?query=requests_total&start=10.25&end=19.999`, `[{"seriesLabels":`+hostA+`,"exemplars":[`+traced+`]}]`)
	f(`query_exemplars?query=requests_total{host="b"}`, `[]`)

	const described = `"requests_total":[{"type":"counter","help":"All \"requests\".","unit":""}]`
	f(`metadata`, `{`+described+`,"sys.cpu":[{"type":"unknown","help":"","unit":"seconds"}]}`)
	f(`metadata?limit=1&limit_per_metric=1`, `{`+described+`}`)
	f(`metadata?metric=requests_total&limit=-1`, `{`+described+`}`)
	f(`metadata?limit=0`, `{}`)
	f(`metadata?metric=missing`, `{}`)

	f(`format_query?query=sum(a{b='c'})by(d)/2`, `"sum by (d) (a{b=\"c\"}) / 2"`)
	f(`rules`, `{"groups":[]}`)
	f(`alerts`, `{"alerts":[]}`)
	f(`status/flags`, `{"query.lookback-delta":"5m","query.max-samples":"50000000","query.timeout":"2m"}`)
	f(`status/tsdb?limit=1`, `{"headStats":{"chunkCount":0,"maxTime":7199999,"minTime":0,"numLabelPairs":6,"numSeries":3},`+
		`"labelValueCountByLabelName":[{"name":"__name__","value":2}],"memoryInBytesByLabelName":[{"name":"__name__","value":65}],`+
		`"seriesCountByLabelValuePair":[{"name":"__name__=requests_total","value":2}],"seriesCountByMetricName":[{"name":"requests_total","value":2}]}`)
}

func errorReply(status int, errorType, message string) reply {
	quoted, _ := json.Marshal(message)
	return reply{status, fmt.Sprintf(`{"status":"error","errorType":%q,"error":%s}`, errorType, quoted)}
}

func TestBadRequests(t *testing.T) {
	base := serve(t, promapi.Options{})
	f := func(request, message string) {
		t.Helper()
		require.Equal(t, errorReply(400, "bad_data", message), ask(t, base, request))
	}
	const tooManySteps = "exceeded maximum resolution of 11,000 points per timeseries. Try decreasing the query resolution (?step=XX)"

	f(`query`, `invalid parameter "query": unknown position: parse error: no expression found in input`)
	f(`query?query=sum(`, `invalid parameter "query": 1:5: parse error: unclosed left parenthesis`)
	f(`query?query=`+strings.Repeat("(", 40_000), `invalid parameter "query": parentheses are nested more than 1000 deep`)
	f(`query?query=1&time=noon`, `invalid parameter "time": invalid time value for 'time': cannot parse "noon" to a valid timestamp`)
	f(`query?query=1&time=NaN`, `invalid parameter "time": invalid time value for 'time': cannot parse "NaN" to a valid timestamp`)
	f(`query?query=1&limit=-1`, `invalid parameter "limit": limit must be non-negative`)
	f(`query?query=1&timeout=0`, `invalid parameter "timeout": timeout must be positive, got 0s`)
	f(`query?query=1&timeout=1e10`, `invalid parameter "timeout": cannot parse "1e10" to a valid duration. It overflows int64`)
	f(`query?query=1&lookback_delta=x`, `error parsing lookback delta duration: cannot parse "x" to a valid duration`)

	f(`query_range?query=1`, `invalid parameter "start": cannot parse "" to a valid timestamp`)
	f(`query_range?query=1&start=2&end=1&step=1`, `invalid parameter "end": end timestamp must not be before start time`)
	f(`query_range?query=1&start=1&end=2`, `invalid parameter "step": cannot parse "" to a valid duration`)
	f(`query_range?query=1&start=1&end=2&step=0`,
		`invalid parameter "step": zero or negative query resolution step widths are not accepted. Try a positive integer`)
	f(`query_range?query=1&start=1&end=2&step=0.0005`, `invalid parameter "step": the smallest step is 1ms`)
	f(`query_range?query=1&start=0&end=11001&step=1`, tooManySteps)
	f(`query_range?query=1&start=-9e15&end=9e15&step=1y`, tooManySteps)
	f(`query_range?query=a[1m]&start=0&end=1&step=1`,
		`invalid parameter "query": invalid expression type "range vector" for range query, must be Scalar or instant Vector`)

	f(`series`, `no match[] parameter provided`)
	f(`series?match[]={a=""}`, `invalid parameter "match[]": match[] must contain at least one non-empty matcher`)
	f(`labels?match[]={a=~".*"}`, `match[] must contain at least one non-empty matcher`)
	f(`query_exemplars?query=a&start=2&end=1`, `end timestamp must not be before start timestamp`)
	f(`query_exemplars?query=a{`, `1:3: parse error: unexpected end of input inside braces`)
	f(`format_query?query=`+strings.Repeat("(", 40_000), `invalid parameter "query": parentheses are nested more than 1000 deep`)
	f(`series?match[]={a=~"(`+strings.Repeat("a", 600)+`){1000}"}`,
		`invalid parameter "match[]": the regular expressions have more than 500000 bytes, with counted repetitions written out`)
	f(`rules?match[]={a=""}`, `match[] must contain at least one non-empty matcher`)
	f(`rules?type=Both`, `invalid parameter "type": not supported value "both"`)
	f(`rules?exclude_alerts=x`, `invalid parameter "exclude_alerts": error converting exclude_alerts: strconv.ParseBool: parsing "x": invalid syntax`)
	f(`rules?group_limit=0`, `invalid parameter "group_limit": group_limit needs to be greater than 0`)
	f(`rules?group_limit=x`, `invalid parameter "group_limit": group_limit needs to be a valid number: strconv.ParseInt: parsing "x": invalid syntax`)
	f(`rules?group_next_token=x`, `invalid parameter "group_next_token": group_limit needs to be present in order to paginate over the groups`)
	f(`rules?group_next_token=x&group_limit=1`, `invalid parameter "group_next_token": invalid group_next_token 'x'. were rule groups changed?`)
	f(`targets/metadata?limit=x`, `limit must be a number`)
	f(`targets/metadata?match_target=a{`, `invalid parameter "match_target": 1:3: parse error: unexpected end of input inside braces`)
	f(`format_query?query=a`+strings.Repeat("-a", 1000), `invalid parameter "query": the query is too long and too deeply nested to format`)
	f(`metadata?limit=all`, `limit must be a number`)
	f(`status/tsdb?limit=0`, `limit must be a positive number`)
	f(`status/tsdb?limit=10001`, `limit must not exceed 10000`)
	f(`label/%FF/values`, `invalid label name: "\xff"`)

	require.Equal(t, errorReply(400, "bad_data", "request body is too large: the limit is 10485760 bytes"),
		fetch(t, "POST", base+"query", formType, "query="+strings.Repeat("a", 10<<20)))
}

// slowQuery takes hours, in little memory, within one series on Prometheus's engine.
var slowQuery = "query=" + url.QueryEscape(`sum_over_time(quantile_over_time(0.5, vector(time())[1d:1s])[5d:1s])`)

func TestFailedQueries(t *testing.T) {
	base := serve(t, promapi.Options{})
	require.Equal(t, errorReply(422, "execution", "vector cannot contain metrics with the same labelset"),
		ask(t, base, `query?query=label_replace(requests_total, "host", "c", "", "")`))
	require.Equal(t, errorReply(422, "execution", "a subquery has more than 10000000 steps: give it a longer step or a shorter range"),
		ask(t, base, `query?query=count_over_time(vector(1)[500d:1s])`))

	limited := serve(t, promapi.Options{Timeout: 100 * time.Millisecond})
	for _, got := range []reply{
		fetch(t, "POST", base+"query?timeout=100ms", formType, slowQuery),
		fetch(t, "POST", limited+"query?timeout=1h", formType, slowQuery),
		// These outlast the subquery's own steps, where the engine would notice by itself.
		fetch(t, "POST", base+"query?timeout=1s", formType, slowQuery),
		fetch(t, "POST", base+"query?timeout=1s&stats=true", formType, slowQuery),
	} {
		require.Equal(t, 503, got.status)
		require.Contains(t, got.body, `"errorType":"timeout","error":"query timed out in `)
	}
}

func TestQueryStopsWhenItsClientLeaves(t *testing.T) {
	route, statuses := newAPI(t, promapi.Options{}).Routes()[0], make(chan int, 1)
	handler := route.Handler
	ctx, leave := context.WithCancel(t.Context())
	route.Handler = func(rc *fasthttp.RequestCtx) {
		leave()
		handler(rc)
		statuses <- rc.Response.StatusCode()
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, httpkittest.Serve(t, route)+route.Path+"?"+slowQuery, nil)
	require.NoError(t, err)
	_, err = http.DefaultClient.Do(request) //nolint:bodyclose // there is no answer
	require.ErrorIs(t, err, context.Canceled)
	require.Equal(t, 499, <-statuses)
}

func TestTooManyExemplars(t *testing.T) {
	require.Equal(t, errorReply(400, "bad_data", "more than 1 exemplars match; narrow the query or the time range"),
		ask(t, serve(t, promapi.Options{MaxSamples: 10}), `query_exemplars?query=requests_total`))
}

func TestBuildInfoNamesThePrometheusInGoMod(t *testing.T) {
	var parsed struct{ Data map[string]any }
	require.NoError(t, json.Unmarshal([]byte(ask(t, serve(t, promapi.Options{}), "status/buildinfo").body), &parsed))
	require.NotContains(t, parsed.Data, "features")
	var major, minor, patch int
	_, err := fmt.Sscanf(parsed.Data["version"].(string), "%d.%d.%d", &major, &minor, &patch)
	require.NoError(t, err)
	goMod, err := os.ReadFile("../../go.mod")
	require.NoError(t, err)
	require.Contains(t, string(goMod), fmt.Sprintf("github.com/prometheus/prometheus v0.%d%02d.%d", major, minor, patch))
}

func TestFormsMergeWithTheURL(t *testing.T) {
	base := serve(t, promapi.Options{})
	want := reply{200, `{"status":"success","data":{"resultType":"scalar","result":[4,"2"]}}`}
	require.Equal(t, want, fetch(t, "POST", base+"query?time=4&query=1", formType+"; charset=UTF-8", "query=2"))

	var body bytes.Buffer
	parts := multipart.NewWriter(&body)
	require.NoError(t, parts.WriteField("query", "2"))
	require.NoError(t, parts.Close())
	require.Equal(t, want, fetch(t, "POST", base+"query?time=4", parts.FormDataContentType(), body.String()))
}

func TestStats(t *testing.T) {
	got := fetch(t, "GET", serve(t, promapi.Options{})+"query?query=requests_total&stats=true", "", "")
	var parsed struct {
		Data struct {
			Stats struct {
				Samples struct{ TotalQueryableSamples int }
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(got.body), &parsed))
	require.Equal(t, 2, parsed.Data.Stats.Samples.TotalQueryableSamples)
}

func TestLargeAnswerIsWhole(t *testing.T) {
	got := ask(t, serve(t, promapi.Options{}), `query_range?query={__name__!=""}&start=0&end=550&step=0.05`)
	var parsed struct {
		Data struct{ Result []struct{ Values [][2]any } }
	}
	require.NoError(t, json.Unmarshal([]byte(got.body), &parsed))
	require.Len(t, parsed.Data.Result, 3)
	for i, last := range []string{"1650", "550", "1100"} {
		values := parsed.Data.Result[i].Values
		require.Len(t, values, 11001)
		require.Equal(t, [2]any{550.0, last}, values[11000])
	}
}

// FuzzParameters checks that any parameters get an answer in JSON, and never a 500.
func FuzzParameters(f *testing.F) {
	seeds := []string{
		"query=rate(requests_total[1m])&start=0&end=1970-01-01T00:10:00Z&step=1m&limit=1&match[]={host!=''}",
		`query=count_values("v",topk(1,sum by(host)(requests_total offset 1m)))&time=600.5&timeout=1s&lookback_delta=5m&stats=all`,
		`match[]={"sys.cpu",Zone=~"é|x"}&match[]=requests_total&metric=sys.cpu&limit_per_metric=1&start=-1&end=1e3`,
	}
	routes := newAPI(f, promapi.Options{Timeout: 100 * time.Millisecond, MaxSamples: 100_000}).Routes()
	fuzzkit.Text(f, seeds, func(t *testing.T, parameters string) {
		for _, route := range routes {
			var rc fasthttp.RequestCtx
			rc.SetUserValue("name", "host")
			rc.QueryArgs().Parse(parameters)
			route.Handler(&rc)
			var body bytes.Buffer
			require.NoError(t, rc.Response.BodyWriteTo(&body))
			if route.Path != "/federate" && rc.Response.StatusCode() != http.StatusNoContent {
				require.True(t, json.Valid(body.Bytes()), body.String())
			}
			require.NotEqual(t, 500, rc.Response.StatusCode())
		}
	})
}

func BenchmarkSmallRangeQuery(b *testing.B) {
	handler := httpkit.NewRouter(newAPI(b, promapi.Options{Gate: admission.New(admission.Options{Memory: 1 << 30})}).Routes()).Handler
	var rc fasthttp.RequestCtx
	for b.Loop() {
		rc.Request.SetRequestURI(`/api/v1/query_range?query=max_over_time(requests_total{host="a"}[1m])&start=0&end=600&step=10`)
		rc.Response.Reset()
		handler(&rc)
	}
	require.Equal(b, 200, rc.Response.StatusCode())
}
