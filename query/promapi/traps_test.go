package promapi_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/tsdb"
)

// site is an API over a database that the test fills. Its clock stands at 600 s.
type site struct {
	t     *testing.T
	db    *tsdb.DB
	store querytest.Database
	url   string
}

func newSite(t *testing.T) site {
	store := querytest.Open(t, answerPeers)
	api := promapi.New(store.DB, promapi.Options{Now: func() time.Time { return time.Unix(600, 0) }})
	return site{t, store.DB, store, httpkittest.Serve(t, api.Routes()...)}
}

// load stores series with one value a minute.
func (s site) load(start time.Duration, series ...string) {
	s.t.Helper()
	querytest.Load(s.t, s.db, start, time.Minute, series...)
}

func (s site) expect(request, data string) {
	s.t.Helper()
	require.Equal(s.t, reply{200, `{"status":"success","data":` + data + `}`}, ask(s.t, s.url+"/api/v1/", request), request)
}

// expectPoints is for a range query that gives one series with no labels.
func (s site) expectPoints(parameters, points string) {
	s.t.Helper()
	s.expect("query_range?"+parameters, `{"resultType":"matrix","result":[{"metric":{},"values":[`+points+`]}]}`)
}

// Each of these is a mistake that another store with this API once made.
var traps = map[string]func(site){
	"a pattern spans the whole value": func(s site) {
		s.load(0, `m{host="20.0.10.237"} 1`, `m{host="10.0.0.1"} 1`, `m{host="ax"} 1`, `m{host="xb"} 1`, `m{host="b"} 1`)
		s.expect(`label/host/values?match[]={host=~"10.*"}`, `["10.0.0.1"]`)
		s.expect(`label/host/values?match[]={host=~"a|b"}`, `["b"]`)
		s.expectPoints(`query=count(m{host!~"a|b|10.*"})&start=0&end=0&step=1`, `[0,"3"]`)
	},
	"a metric name is a label like any other": func(s site) {
		s.load(0, `abc{a="1"} 1`, `xabc{a="2"} 1`)
		for _, selector := range []string{`abc`, `{__name__="abc"}`, `{"abc"}`, `{a="1"}`, `{__name__=~"ab.*"}`} {
			s.expect(`series?match[]=`+selector, `[{"__name__":"abc","a":"1"}]`)
			s.expect(`label/a/values?match[]=`+selector, `["1"]`)
		}
	},
	"no time range means all time": func(s site) {
		s.load(-1000*24*time.Hour, `m{old="1"} 1`)
		s.load(500*24*time.Hour, `m{young="1"} 1`)
		s.expect(`labels?match[]=m`, `["__name__","old","young"]`)
	},
	"label values leave out series that ended hours before": func(s site) {
		s.load(0, `m{pod="gone"} 1x60`, `m{pod="live"} 1x600`)
		s.expect(`label/pod/values?start=18000&end=18300`, `["live"]`)
		s.expect(`label/pod/values?start=18000&end=18300&match[]=m`, `["live"]`)
	},
	"a limit shortens the list of series": func(s site) {
		s.load(0, `a 1`, `b 1`, `c 1`)
		s.expect(`series?match[]={__name__!=""}&limit=2`, `[{"__name__":"a"},{"__name__":"b"}]`+truncated)
	},
	"a label may sort before __name__": func(s site) {
		s.load(0, `m{CamelCase="1"} 1`)
		s.expect(`labels`, `["CamelCase","__name__"]`)
		s.expect(`labels?match[]=m`, `["CamelCase","__name__"]`)
	},
	"Grafana's health check gets a scalar": func(s site) {
		s.expect(`query?query=1+1&time=4`, `{"resultType":"scalar","result":[4,"2"]}`)
	},
	"Grafana's exemplar probe succeeds with nothing stored": func(s site) {
		s.expect(`query_exemplars?query=test&start=1700000000000&end=1700001800000`, `[]`)
	},
	"a huge repeat gets an answer or a 400": func(s site) {
		s.load(0, `m{a="aaa"} 1`, `m{a="b"} 1`)
		s.expect(`label/a/values?match[]=m{a=~"a{0,1000}"}`, `["aaa"]`)
		s.expectPoints(`query=count(m{a=~"a{0,1000}"})&start=0&end=0&step=1`, `[0,"1"]`)
		require.Equal(s.t, 400, ask(s.t, s.url+"/api/v1/", `query?query=m{a=~"(a{1000}){1000}"}`).status)
	},
	"each range query keeps its own grid": func(s site) {
		s.load(0, `m 0+1x10`)
		s.expectPoints(`query=sum(m)&start=0&end=200&step=90`, `[0,"0"],[90,"1"],[180,"3"]`)
		s.expectPoints(`query=sum(m)&start=45&end=200&step=90`, `[45,"0"],[135,"2"]`)
	},
	"a negative offset sees samples that arrive later": func(s site) {
		const parameters = `query=sum(m offset -10m)&start=0&end=600&step=600`
		s.load(10*time.Minute, `m 1`)
		s.expectPoints(parameters, `[0,"1"]`)
		s.load(20*time.Minute, `m 2`)
		s.expectPoints(parameters, `[0,"1"],[600,"2"]`)
	},
	"resets are worked out afresh where histograms were merged": func(s site) {
		const hint = ` counter_reset_hint:not_reset}}`
		s.load(0, `h {{count:5 buckets:[5]`+hint+` _ {{count:7 buckets:[7]`+hint)
		require.NoError(s.t, s.store.Compact(s.t.Context()))
		s.load(time.Minute, `h {{count:9 buckets:[9]`+hint)
		s.expectPoints(`query=resets(h[3m])&start=120&end=120&step=1`, `[120,"1"]`)
		s.expectPoints(`query=histogram_count(irate(h[3m])) * 60 > bool 0&start=120&end=120&step=1`, `[120,"1"]`)
	},
}

func TestTraps(t *testing.T) {
	for name, check := range traps {
		t.Run(name, func(t *testing.T) { check(newSite(t)) })
	}
}
