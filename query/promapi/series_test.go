package promapi_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

func TestSeriesGoByTheirSampleTimes(t *testing.T) {
	s := newSite(t)
	s.load(10*time.Minute, `early 1 1`, `gappy 1 _x58 1`, `steady 1x600`)
	s.load(5*time.Hour, `late 1`)
	s.load(-time.Minute, `ancient 1`)
	f := func(start, end string, names ...string) {
		t.Helper()
		for i, name := range names {
			names[i] = `{"__name__":"` + name + `"}`
		}
		s.expect(`series?match[]={__name__!=""}&start=`+start+`&end=`+end, `[`+strings.Join(names, ",")+`]`)
	}
	f("", "", "ancient", "early", "gappy", "late", "steady")
	f("660", "700", "early", "gappy", "steady")
	f("660.001", "700", "gappy", "steady") // between two samples of one chunk
	f("", "599.999", "ancient")
	f("", "-60.001")
	f("-60", "600", "ancient", "early", "gappy", "steady")
	f("4200", "17999.999", "steady")
	f("4200", "18000", "late", "steady")
	f("18000.001", "", "steady")
	f("700", "600")
}

func TestSeriesLimitCountsOnlyThoseListed(t *testing.T) {
	s := newSite(t)
	for i := range 100 {
		s.load(0, fmt.Sprintf(`m{gone="%d"} 1`, i))
	}
	s.load(time.Hour, `m{live="1"} 1`, `m{live="2"} 1`)
	s.expect(`series?match[]=m&start=60&limit=1`, `[{"__name__":"m","live":"1"}]`+truncated)
	s.expect(`series?match[]=m&start=60&limit=2`, `[{"__name__":"m","live":"1"},{"__name__":"m","live":"2"}]`)
}

// BenchmarkSeries lists 1,000 series from files, with and without reading their samples.
func BenchmarkSeries(b *testing.B) {
	db, store := tsdbtest.Open(b)
	for i := range 1000 {
		querytest.Load(b, db, 0, 15*time.Second, fmt.Sprintf(`m{i="%d"} %d+%dx1440`, i, i, i))
	}
	require.NoError(b, store.Compact(b.Context()))
	handler := httpkit.NewRouter(promapi.New(db, promapi.Options{}).Routes()).Handler
	for name, times := range map[string]string{"all-time": "", "within-a-window": "&start=8000&end=11600", "across-windows": "&start=6000&end=9600"} {
		b.Run(name, func(b *testing.B) {
			var rc fasthttp.RequestCtx
			for b.Loop() {
				rc.Request.SetRequestURI(`/api/v1/series?match[]=m` + times)
				rc.Response.Reset()
				handler(&rc)
			}
			require.Equal(b, 1000, bytes.Count(rc.Response.Body(), []byte("__name__")))
		})
	}
}
