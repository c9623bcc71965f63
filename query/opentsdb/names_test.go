package opentsdb

import (
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/value"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/internal/fuzzkit"
)

// call sends "METHOD PATH [BODY]", with the path below /api/.
func (s *server) call(request string) (status int, answer string) {
	s.t.Helper()
	method, rest, _ := strings.Cut(expand(request), " ")
	path, body, _ := strings.Cut(rest, " ")
	req, err := http.NewRequest(method, strings.TrimSuffix(s.url, "query")+path, strings.NewReader(body))
	require.NoError(s.t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	defer resp.Body.Close()
	var text strings.Builder
	_, err = io.Copy(&text, resp.Body)
	require.NoError(s.t, err)
	return resp.StatusCode, text.String()
}

// answers checks a request's status and its whole JSON.
func (s *server) answers(request string, wantStatus int, want string) {
	s.t.Helper()
	status, answer := s.call(request)
	require.Equal(s.t, wantStatus, status, "%s\n%s", request, answer)
	if want == "" {
		require.Empty(s.t, answer, request)
	} else {
		require.JSONEq(s.t, expand(want), answer, request)
	}
}

// mentions checks a request's status and a part of its answer.
func (s *server) mentions(request string, wantStatus int, part string) {
	s.t.Helper()
	status, answer := s.call(request)
	require.Equal(s.t, wantStatus, status, "%s\n%s", request, answer)
	require.Contains(s.t, answer, expand(part), request)
}

// The TSUIDs of newNamedServer's series of cpu.
const (
	web1     = "000001000001000001"
	web2     = "000001000001000002"
	web2East = "000001000001000002000002000003"
)

func newNamedServer(t testing.TB, opts Options) *server {
	s := newServer(t, opts)
	s.answers(`POST uid/assign {"metric":["cpu"],"tagk":["host","dc"],"tagv":["web1","web2","east"]}`, 200,
		`{"metric":{"cpu":"000001"},"tagk":{"host":"000001","dc":"000002"},"tagv":{"web1":"000001","web2":"000002","east":"000003"}}`)
	s.put("cpu @000 1 host=web1", "cpu @010 2 host=web1", "cpu @020 3 host=web1", "cpu @000 10 host=web2",
		"cpu @000 100.5 host=web2 dc=east", "mem @000 7 server=web1 rack=west")
	return s
}

func TestAssign(t *testing.T) {
	s := newNamedServer(t, Options{})
	s.mentions("GET uid/assign?metric=idle", 405, "Method not allowed")
	s.answers("POST uid/assign?metric=cpu,idle&tagk=rack,__name__", 400, `{"metric":{"idle":"000003"},"tagk":{},
		"metric_errors":{"cpu":"Name already exists with UID: 000001"},
		"tagk_errors":{"rack":"Name already exists with UID: 000003","__name__":"Invalid name: __name__ names the metric, and cannot be a tagk"}}`)
	s.mentions("POST uid/assign {}", 400, "Missing values")
	s.answers("GET query?start=@000&m=sum:idle", 200, `[]`)
	s.answers("GET suggest?type=metrics", 200, `["cpu","idle","mem"]`)
}

func TestQueryByTSUID(t *testing.T) {
	s := newNamedServer(t, Options{})
	s.expect(
		"start=@000&end=@000&tsuid=sum:"+web2, "{@000:10}",
		"start=@000&end=@000&tsuid=sum:1m-max:"+web1+","+web2East, "{@000:103.5}",
		`{"start":@000,"end":@000,"queries":[{"aggregator":"sum","metric":"mem","tags":{"a":"b"},"tsuids":["`+web1+`","`+web2+`","`+web1+`"]}]}`, "{@000:11}",
	)
	s.mentions("GET query?start=@000&show_tsuids&m=sum:cpu{host=*}", 200, `"tsuids":["`+web2+`","`+web2East+`"]`)
	s.expectError("start=@000&tsuid=sum:"+web1+",000002", 400, "did not share the same metric")
	s.expectError("start=@000&tsuid=sum:0000FF", 400, "no such unique ID for 'metric': 0000FF")
	s.expectError("start=@000&tsuid=sum:000001000001", 400, "not a TSUID")
}

func TestDeleteTakesExactlyWhatIsNamed(t *testing.T) {
	s := newNamedServer(t, Options{AllowDelete: true})
	s.mentions("GET query?start=@000&m=sum:cpu&method_override=delete", 405, "method_override")
	s.mentions("GET query?start=@000&m=sum:cpu&delete=true", 200, "dps")
	s.mentions("DELETE query?start=@000&m=sum:cpu&m=sum:absent", 400, "No such name")
	s.mentions("DELETE query?start=@010&end=@010&m=sum:cpu{host=web1}", 200, `{"@010":2}`)
	s.mentions(`POST query {"start":@000,"delete":true,"queries":[{"aggregator":"sum","metric":"cpu","explicitTags":true,"tags":{"host":"web2"}}]}`,
		200, `{"@000":10}`)
	s.expect("start=@000&m=none:cpu", "{@000:100.5} {@000:1,@020:3}")
	s.mentions(`DELETE query {"start":@000,"queries":[{"aggregator":"sum","tsuids":["`+web2East+`"]}]}`, 200, `100.5`)
	s.mentions("DELETE query?start=@000&m=sum:mem{rack=*}", 200, `{"@000":7}`)
	s.fromMemoryAndFiles(t, func(*testing.T) {
		s.expect("start=@000&m=none:cpu", "{@000:1,@020:3}", "start=@000&m=sum:mem{rack=*}", "")
	})
}

func TestLastPoint(t *testing.T) {
	s := newNamedServer(t, Options{})
	s.put("old 1000 9007199254740993", "old 900 1", "ahead @000 1", "ahead @900 2.0")
	var stale column.Run
	stale.Append((t0+30)*1000, column.Number{Kind: column.Float, Bits: value.StaleNaN})
	s.write("cpu host=web1", &stale)
	s.fromMemoryAndFiles(t, func(*testing.T) {
		s.answers("GET query/last?tsuids="+web1, 200, `[{"tsuid":"`+web1+`","timestamp":@020000,"value":"3"}]`)
		s.answers(`POST query/last {"resolveNames":true,"backScan":24,"queries":[{"metric":"cpu","tags":{"dc":"east"}}]}`, 200,
			`[{"tsuid":"`+web2East+`","metric":"cpu","tags":{"dc":"east","host":"web2"},"timestamp":@000000,"value":"100.5"}]`)
		s.mentions("GET query/last?timeseries=old&resolve", 200, `"tags":{},"timestamp":1000000,"value":"9007199254740993"`)
		s.mentions("GET query/last?timeseries=ahead", 200, `"value":"2.0"`)
	})
	s.mentions("GET query/last?timeseries=absent", 404, "No such name for 'metrics': 'absent'")
	s.mentions("GET query/last", 400, "Missing sub queries")
}

func TestSuggestAndLookup(t *testing.T) {
	s := newNamedServer(t, Options{})
	s.answers("GET suggest?type=tagv&q=we", 200, `["web1","web2","west"]`)
	s.put("mem @000 1 server=web0")
	s.answers(`POST suggest {"type":"tagv","q":"we","max":2}`, 200, `["web0","web1"]`)
	s.answers("GET suggest?type=tagv&q=mem", 200, `[]`)
	s.mentions("GET suggest?type=hosts", 400, "Invalid 'type'")
	s.mentions("GET suggest?type=tagk&max=many", 400, "'max'")
	for pattern, total := range map[string]string{
		"cpu": "3", "cpu{host=web1,host=web2}": "3", "cpu{host=web1,dc=*}": "0", "cpu{host=web1,host=*}": "3",
		"{*=web1}": "2", "*{*=east,*=west}": "2", "{host=*,*=east}": "1",
	} {
		s.mentions("GET search/lookup?limit=1&m="+pattern, 200, `"totalResults":`+total+",")
	}
	s.mentions(`POST search/lookup {"metric":"cpu","tags":[{"key":"dc","value":"*"}]}`, 200,
		`"results":[{"tsuid":"`+web2East+`","metric":"cpu","tags":{"dc":"east","host":"web2"}}]`)
	s.mentions("GET search/lookup?m=cpu{host=web9}", 404, "No such name for 'tagv': 'web9'")
	s.mentions("GET search/lookup?m=cpu{host", 400, "Missing '}'")
}

func TestRequestsOfGrafana(t *testing.T) {
	s := newNamedServer(t, Options{})
	s.answers("GET suggest?type=metrics&q=cpu&max=1000", 200, `["cpu"]`)
	s.answers("GET suggest?type=tagk&q=&max=1000", 200, `["dc","host","rack","server"]`)
	s.mentions("GET search/lookup?m=cpu%7Bdc%3D*,host%3Dweb2%7D&limit=1000", 200, `"tags":{"dc":"east","host":"web2"}`)
	s.mentions(`POST annotation/bulk [{"startTime":@005,"description":"deploy"},{"startTime":@006,"tsuid":"`+web1+`","description":"boot"}]`, 200, "boot")
	s.answers(`POST query {"start":@000000,"end":@010000,"msResolution":false,"globalAnnotations":true,
		"queries":[{"aggregator":"sum","metric":"cpu","tags":{"host":"web1"},"refId":"A","hide":false}]}`, 200,
		`[{"metric":"cpu","tags":{"host":"web1"},"aggregateTags":[],"dps":{"@000":1,"@010":2},
		"globalAnnotations":[{"startTime":@005,"endTime":0,"description":"deploy","notes":"","custom":null}],
		"annotations":[{"tsuid":"`+web1+`","startTime":@006,"endTime":0,"description":"boot","notes":"","custom":null}]}]`)
	for _, query := range []string{
		"start=@000&m=sum:cpu{host=web2}", "start=@007&m=sum:cpu&global_annotations", "start=@000&m=sum:cpu&global_annotations&no_annotations",
	} {
		_, answer := s.ask(query)
		require.Contains(t, answer, "dps")
		require.NotContains(t, answer, "nnotations", query)
	}
}

func TestAnnotations(t *testing.T) {
	s := newNamedServer(t, Options{})
	s.mentions("GET annotation?start_time=@000", 404, "Unable to locate")
	s.mentions(`POST annotation {"description":"a"}`, 400, "Missing start time")
	s.mentions(`POST annotation {"startTime":@000,"tsuid":"zz","notes":"a"}`, 400, "not a TSUID")
	s.answers(`POST annotation {"startTime":@000}`, 304, "")
	s.mentions(`POST annotation {"startTime":"@000","description":"a","custom":{"by":"ci"}}`, 200, `"description":"a"`)
	s.answers(`POST annotation?start_time=@000&end_time=@009&notes=b`, 200, `{"startTime":@000,"endTime":@009,"description":"a","notes":"b","custom":{"by":"ci"}}`)
	s.mentions(`POST annotation?start_time=@000&notes=%1B%22%5Cn%07%5C`, 200, `"notes":"\u001b\"\\n\u0007\\"`)
	s.answers(`PUT annotation {"startTime":@000,"notes":"c"}`, 200, `{"startTime":@000,"endTime":0,"description":"","notes":"c","custom":null}`)
	s.mentions("GET annotation?start_time=@000&method_override=delete", 405, "Method not allowed")
	s.mentions(`POST annotation/bulk [{"startTime":@001,"notes":"lost"},{"notes":"bad"}]`, 400, "Missing start time")
	s.answers("GET annotations?start_time=@001", 200, `[]`)
	s.mentions(`POST annotation/bulk [{"startTime":@001,"notes":"x"},{"startTime":@001,"description":"y"},{"startTime":@002,"notes":"z"},
		{"startTime":@001,"tsuid":"`+web1+`","notes":"1"},{"startTime":@001,"tsuid":"`+web2+`","notes":"2"}]`, 200, `"notes":"2"`)
	s.mentions("GET annotation?start_time=@001", 200, `"description":"y","notes":"x"`)
	s.mentions("DELETE annotation/bulk?start_time=@000", 400, "Missing the TSUIDs")
	s.mentions(`DELETE annotation/bulk {"startTime":@000,"endTime":@001,"global":true,"tsuids":["`+web1+`"]}`, 200, `"totalDeleted":3`)
	s.answers("GET annotations?start_time=1h-ago", 200, `[{"startTime":@002,"endTime":0,"description":"","notes":"z","custom":null}]`)
	s.mentions("GET annotation?start_time=@001&tsuid="+web2, 200, `"notes":"2"`)
	s.answers("DELETE annotation?start_time=@001&tsuid="+web2, 204, "")
	s.mentions("GET annotation?start_time=@001&tsuid="+web2, 404, "Unable to locate")
}

func TestNameAndSeriesMeta(t *testing.T) {
	s := newNamedServer(t, Options{})
	const blank = `{"uid":"000001","type":"TAGK","name":"host","created":0,"displayName":"","description":"","notes":"","custom":null}`
	s.answers("GET uid/uidmeta?uid=000001&type=tagk", 200, blank)
	s.mentions("GET uid/uidmeta?uid=0000AA&type=tagk", 404, "Could not find")
	s.mentions(`POST uid/uidmeta {"uid":"000001","type":"TAGK","displayName":"Host"}`, 200, `"created":@600,"displayName":"Host"`)
	s.mentions(`POST uid/uidmeta?uid=1&type=tagk&notes=n`, 200, `"displayName":"Host","description":"","notes":"n"`)

	s.mentions("GET uid/tsmeta?tsuid="+web1, 404, "Could not find")
	s.mentions(`POST uid/tsmeta {"tsuid":"`+web1+`","units":"%","max":100}`, 200, `"min":"NaN","max":100.0`)
	s.mentions(`POST uid/tsmeta?m=cpu{host=web1} {"dataType":"gauge"}`, 200, `"units":"%","dataType":"gauge"`)
	s.mentions("GET uid/tsmeta?m=cpu{host=web1}", 200, `"name":"host","created":@600,"displayName":"Host"`)
	s.answers("GET uid/tsmeta?m=cpu{host=web2}", 200, `[]`)
	s.mentions(`PUT uid/tsmeta {"tsuid":"`+web1+`","retention":7}`, 200, `"units":"","dataType":"","retention":7`)
	s.mentions(`POST uid/tsmeta?m=cpu{host=new}&units=s`, 400, "create=true")
	s.mentions(`GET uid/tsmeta?m=cpu{host=new}&create=true`, 405, "Method not allowed")
	for _, pattern := range []string{"cpu{host=a,host=b}", "cpu{__name__=mem}", "cpu{=a}", "cpu{host=%FF}"} {
		s.mentions("POST uid/tsmeta?create=true&m="+pattern, 400, "error")
	}
	s.mentions(`POST uid/tsmeta?m=cpu{host=new}&create=true`, 200, `"tsuid":"000001000001000004"`)
	s.answers("DELETE uid/tsmeta?tsuid="+web1, 204, "")
	s.mentions("GET uid/tsmeta?tsuid="+web1, 404, "Could not find")
	s.answers("DELETE uid/uidmeta?uid=000001&type=tagk", 204, "")
	s.answers("GET uid/uidmeta?uid=000001&type=tagk", 200, blank)
}

// FuzzEndpoints checks that any request to any route gets JSON, and is blamed if it fails.
// It takes "METHOD PATH?QUERY BODY".
func FuzzEndpoints(f *testing.F) {
	s := newNamedServer(f, Options{MaxPoints: 10_000})
	var seeds []string
	for _, route := range s.api.Routes() {
		for _, method := range route.Methods {
			for _, rest := range []string{
				"type=tagk&uid=1&start_time=@000&end_time=@030&m=cpu{host=*,*=east}&timeseries=cpu&q=h&max=2&limit=1&resolve&tsuids=" + web1,
				`create {"tsuid":"` + web1 + `","startTime":@000,"custom":{"a":1},"min":"NaN","tagv":["a"],"queries":[{"metric":"cpu"}]}`,
				` {"type":"metric","uid":"1","displayName":"d","metric":"cpu","tags":[{"key":"host","value":"*"}],"limit":1,"retention":2,"global":true}`,
				` [{"startTime":"1h-ago","endTime":@030,"notes":"a"}]`,
			} {
				seeds = append(seeds, method+" "+route.Path+"?"+rest)
			}
		}
	}
	serve := httpkit.NewRouterWith(s.api.Routes(), opentsdbkit.Refuse).Handler
	routersOwn := regexp.MustCompile(`^(Endpoint not found|Method not allowed)`) // in text, outside OpenTSDB's paths
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		rc := httpkittest.Request(expand(text))
		serve(rc)
		answer := rc.Response.Body()
		require.Contains(t, []int{200, 204, 304, 400, 404, 405, 413, 501}, rc.Response.StatusCode(), "%s", answer)
		require.True(t, len(answer) == 0 || json.Valid(answer) || routersOwn.Match(answer), "%s", answer)
	})
}
