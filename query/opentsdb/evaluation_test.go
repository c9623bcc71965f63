package opentsdb

import (
	"math"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/prometheus/model/value"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/jsontext"
)

func TestIntegersStayExact(t *testing.T) {
	s := newServer(t, Options{})
	s.put("small @000 1 h=a", "small @010 4 h=a", "small @000 2 h=b", "small @005 2 h=b", "small @010 2 h=b",
		"big @000 9007199254740993 h=a", "big @020 9007199254740997 h=a", "big @000 2 h=b", "big @010 4 h=b",
		"edge @000 9223372036854775807 h=a", "edge @000 9223372036854775807 h=b", "edge @000 -9223372036854775808 h=c",
		"mixed @000 9007199254740993 h=a", "mixed @010 2.0 h=a", "mixed @020 1e300 h=a", "mixed @030 -1e-7 h=a",
		"stale @000 9218868437227405314 h=a", // the bits of a stale marker
		"wrap @000 9223372036854775800 h=a", "wrap @010 13 h=a")
	s.fromMemoryAndFiles(t, func(*testing.T) {
		s.expect(
			"start=@000&m=avg:small", "{@000:1.5,@005:2.25,@010:3}",
			"start=@000&m=sum:small", "{@000:3,@005:4.5,@010:6}",
			"start=@000&m=zimsum:small", "{@000:3,@005:2,@010:6}",
			"start=@000&m=count:small", "{@000:2,@005:1,@010:2}",
			"start=@000&m=p50:small", "{@000:1.5,@005:2.25,@010:3}",
			"start=@000&m=sum:1m-sum:small", "{@000:11.0}",
			"start=@000&m=sum:big", "{@000:9007199254740995,@010:9007199254740999,@020:9007199254740997}",
			"start=@000&m=max:big", "{@000:9007199254740993,@010:9007199254740995,@020:9007199254740997}",
			"start=@000&m=median:big", "{@000:9007199254740993,@010:9007199254740995,@020:9007199254740997}",
			"start=@000&m=mult:big", "{@000:18014398509481986,@010:36028797018963980,@020:9007199254740997}",
			"start=@000&m=sum:rate:big{h=a}", "{@020:0.2}",
			"start=@000&m=sum:edge", "{@000:9223372036854775806}",
			"start=@000&m=sum:edge{}{h=a|b}", "{@000:1.8446744073709552e+19}",
			"start=@000&m=diff:edge", "{@000:-1.8446744073709552e+19}",
			"start=@000&m=squareSum:edge{h=c}", "{@000:8.507059173023462e+37}",
			"start=@000&m=none:mixed", "{@000:9007199254740993,@010:2.0,@020:1e+300,@030:-1e-07}",
			"start=@000&m=sum:stale", "{@000:9218868437227405314}",
			"start=@000&m=sum:rate{counter}:wrap", "{@010:2.0}",
		)
	})
}

func TestDataFromPrometheus(t *testing.T) {
	s := newServer(t, Options{})
	stale, histogram := column.Number{Bits: value.StaleNaN}, column.Number{Kind: column.Empty}
	write := func(series string, values ...column.Number) {
		var run column.Run
		for i, n := range values {
			run.Append((t0+10*int64(i))*1000, n)
		}
		s.write(series, &run)
	}
	f := column.FloatNumber
	write("up job=a", f(1), stale, histogram, f(4))
	write("up job=gone", stale, histogram)
	write("odd job=a", f(math.NaN()), f(math.Inf(1)), f(math.Inf(-1)), f(math.NaN()))
	write("odd job=b", f(math.NaN()), f(1), f(1), f(2))
	write("job:http:rate5m instance=web:9100 path=\"\\\n\x01é", f(7))
	s.fromMemoryAndFiles(t, func(t *testing.T) {
		s.expect(
			"start=@000&m=none:up", "{@000:1.0,@030:4.0}",
			"start=@000&m=sum:rate:up", "{@030:0.1}",
			"start=@000&m=sum:1m-count:up", "{@000:2.0}",
			"start=@000&m=sum:odd", "{@000:NaN,@010:Infinity,@020:-Infinity,@030:2.0}",
			"start=@000&m=none:20s-max:odd", "{@000:Infinity,@020:-Infinity} {@000:1.0,@020:2.0}",
			"start=@000&m=sum:20s-median:odd{job=b}", "{@000:1.0,@020:2.0}",
		)
		got := s.results("start=@000&m=sum:1m-avg:job:http:rate5m{instance=web:9100}")
		require.Equal(t, map[string]string{"instance": "web:9100", "path": "\"\\\n\x01é"}, got[0].Tags)
	})
}

func TestEdges(t *testing.T) {
	s := newServer(t, Options{})
	s.put("c 1717199990 0 h=a", "c @000 10 h=a", "c @010 30 h=a",
		"far 1717199000 0 h=a", "far 1717201000 200 h=a", "far @000 1 h=b",
		"ms @000.250 1 h=a", "ms @000.750 2 h=a", "ms @001 3 h=a")
	s.expect(
		"start=@000&m=sum:rate:c", "{@000:1.0,@010:2.0}", // although the hour turns at the start
		"start=@000&end=@000&m=sum:far", "{@000:101}",
		"start=@300&end=@400&m=sum:c", "{}",
		"start=1717203600&end=1717203700&m=sum:c", "",
		"start=@000&end=@010&m=sum:0all-sum:c", "{@000:10.0}",
		"start=@000&m=sum:ms", "{@000:2,@001:3}",
		"start=@000&m=sum:ms&arrays", "[[@000,2],[@001,3]]",
		"start=@000&m=sum:ms&arrays&ms=false", "[[@000250,1],[@000750,2],[@001000,3]]",
		"start=@000&end=@020&m=sum:10s-sum-nan:c", "{@000:10.0,@010:30.0,@020:NaN}",
		"start=@000&end=@020&m=count:10s-sum-null:c", "{@000:1.0,@010:1.0,@020:0.0}",
		"start=100y-ago&end=9999999999999&m=sum:1y-count:c", "{1702944000:3.0}",
	)
}

func TestCalendars(t *testing.T) {
	s := newServer(t, Options{})
	var hourly column.Run
	for at := time.Date(2018, 1, 1, 0, 0, 0, 0, time.UTC); at.Year() < 2020; at = at.Add(time.Hour) {
		hourly.Append(at.UnixMilli(), column.IntNumber(1))
	}
	s.write("hours h=a", &hourly)
	// check takes each bucket as its local start and its number of hours.
	check := func(zone, interval, start, end string, buckets ...string) {
		t.Helper()
		location, err := time.LoadLocation(zone)
		require.NoError(t, err)
		var want []string
		for _, bucket := range buckets {
			date, count, _ := strings.Cut(bucket, "=")
			at, err := time.ParseInLocation("2006/01/02-15:04"[:len(date)], date, location)
			require.NoError(t, err)
			want = append(want, string(jsontext.AppendValue(nil, at.Unix()))+":"+count+".0")
		}
		s.expect("timezone="+zone+"&start="+start+"&end="+end+"&m=sum:"+interval+"-count-zero:hours", "{"+strings.Join(want, ",")+"}")
	}
	check("America/New_York", "1dc", "2019/03/09", "2019/03/11", "2019/03/09=24", "2019/03/10=23", "2019/03/11=24")
	check("America/New_York", "1dc", "2019/11/02-12:00", "2019/11/03", "2019/11/03=25")
	check("America/Sao_Paulo", "1dc", "2018/11/03", "2018/11/05", "2018/11/03=24", "2018/11/04-01:00=23", "2018/11/05=24")
	check("America/New_York", "1d", "2019/01/01", "2019/01/02", "2019/01/01-19:00=24")
	check("Europe/Berlin", "1wc", "2019/03/20", "2019/04/01", "2019/03/24=168", "2019/03/31=167")
	check("Europe/Berlin", "1nc", "2019/02/01", "2019/03/02", "2019/02/01=672", "2019/03/01=743")
	check("UTC", "3nc", "2018/02/01", "2018/08/01", "2018/04/01=2184", "2018/07/01=2208")
	check("UTC", "1yc", "2017/01/01", "2019/01/01", "2017/01/01=0", "2018/01/01=8760", "2019/01/01=8760")
	check("UTC", "10dc", "2019/02/01", "2019/02/25", "2019/02/10=240", "2019/02/20=240")
	check("UTC", "5hc", "2019/02/02", "2019/02/02-07:00", "2019/02/02-01:00=5", "2019/02/02-06:00=5")
	check("Asia/Kolkata", "6hc", "2019/02/02-01:00", "2019/02/02-12:00", "2019/02/02-06:00=6", "2019/02/02-12:00=6")
	check("Asia/Kolkata", "50mc", "2019/02/02-01:00", "2019/02/02-02:30", "2019/02/02-01:40=0", "2019/02/02-02:30=1")
	check("Asia/Kathmandu", "30mc", "2019/02/02-01:10", "2019/02/02-02:00", "2019/02/02-01:30=1", "2019/02/02-02:00=0")
	s.expect(`{"start":"2019/02/01","end":"2019/02/02","useCalendar":true,
		"queries":[{"aggregator":"sum","metric":"hours","downsample":"1n-count"}]}`, "{1548979200:672.0}")
}

func TestFilters(t *testing.T) {
	s := newServer(t, Options{})
	s.put("m @000 1 host=web1 dc=east", "m @000 2 host=Web.2 dc=east", "m @000 4 host=aba dc=west rack=r1",
		"m @000 8 host=xaab dc=west", "m @000 16 dc=west", "m @000 32 host=Ünï", "other @000 1 disk=sda")
	for filters, want := range map[string]string{
		"":                              "63",
		"host=*":                        "47",
		"host=web1|never":               "1",
		"host=never":                    "",
		"disk=*":                        "",
		"host=WEB*":                     "3",
		"host=wildcard(web*)":           "1",
		"host=wildcard(a*b)":            "",
		"host=wildcard(*a*b)":           "8",
		"host=wildcard(*b*a*)":          "4",
		"host=*.*":                      "2",
		"host=iliteral_or(WEB1|üNÏ)":    "33",
		"host=iliteral_or(web.2|web..)": "2",
		"host=not_literal_or(web1)":     "46",
		"host=not_iliteral_or(ABA|x)":   "43",
		"host=regexp(.*)":               "47",
		"host=regexp(a{2,3})":           "8",
		"host=regexp(^a|1$)":            "5",
		"host=regexp((?i)^WEB\\d)":      "1",
		"host=regexp(\\Q.2)":            "2",
		"host=regexp(^(aba|web1)$)":     "5",
		"host=regexp(b),dc=west":        "12",
	} {
		if want != "" {
			want = "{@000:" + want + "}"
		}
		s.expect("start=@000&m="+url.QueryEscape("sum:m{}{"+filters+"}"), want)
	}
	s.expect(
		"start=@000&m=sum:m{dc=*}{host=*}", "{@000:3} {@000:12}",
		"start=@000&m=sum:explicit_tags:m{dc=*}{host=*}", "{@000:3} {@000:8}",
		"start=@000&m=sum:explicit_tags:m{dc=*}{dc=west}", "{@000:16}",
		"start=@000&m=sum:explicit_tags:m", "",
		"start=@000&m=sum:pre-agg:m&m=sum:m", "{@000:63} {@000:63}",
		`{"start":@000,"queries":[{"aggregator":"sum","metric":"m","tags":{"dc":"east"},
			"filters":[{"type":"literal_or","tagk":"dc","filter":"west"}]}]}`, "{@000:28}",
		`{"start":@000,"queries":[{"aggregator":"sum","metric":"m",
			"filters":[{"type":"literal_or","tagk":"dc","filter":"west"}],"tags":{"dc":"east"}}]}`, "{@000:3}",
	)
}
