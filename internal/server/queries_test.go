package server

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/internal/portmux"
	queryadmission "github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/opentsdb"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/tsdb/allowance"
)

func expect(t *testing.T, url string, status int, text string) {
	t.Helper()
	expectOf(t, http.MethodGet, url, "", status, text)
}

func expectOf(t *testing.T, method, url, body string, status int, text string) {
	t.Helper()
	req, err := http.NewRequest(method, url, strings.NewReader(body))
	require.NoError(t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(t, err)
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	require.NoError(t, err)
	require.Equal(t, status, resp.StatusCode, "%s %.200s: %.300s", method, url, answer)
	require.True(t, strings.Contains(string(answer), text), "%s %.200s: no %.100q in %.300s", method, url, text, answer)
}

// openWithSeries returns a server of 256 MiB and its URL. Metric w has 100
// series of one point, now; gone has one of those, and 100 that ended at ended.
func openWithSeries(t *testing.T, ended int64) (*server, string) {
	opts := Options{DataDir: "unused", Listen: "unused", Memory: 256 << 20}
	require.NoError(t, opts.complete())
	s := newProcess(opts).newServer()
	require.NoError(t, s.open(t.Context(), storage.NewMemory()))
	t.Cleanup(func() { require.NoError(t, s.close()) })
	var points []string
	add := func(metric string, at int64, host int) {
		points = append(points, fmt.Sprintf(`{"metric":%q,"timestamp":%d,"value":1,"tags":{"h":"%d"}}`, metric, at, host))
	}
	now := time.Now().Unix()
	add("gone", now, 100)
	for host := range 100 {
		add("w", now, host)
		add("gone", ended, host)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	mux := portmux.Serve(listener.(*net.TCPListener), portmux.Options{HTTP: s.serveHTTP, Telnet: s.serveTelnet, Logger: s.opts.Logger})
	t.Cleanup(func() { mux.Shutdown(time.Second) })
	base := "http://" + listener.Addr().String()
	resp, err := http.Post(base+"/api/put", "application/json", strings.NewReader("["+strings.Join(points, ",")+"]"))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	require.Equal(t, 204, resp.StatusCode)
	return s, base
}

// allocated returns the bytes that the process has taken so far, freed or not.
func allocated() uint64 {
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return m.TotalAlloc
}

const tooManySamples = "query processing would load too many samples into memory in query execution"

func TestQueryLimitsFollowMemory(t *testing.T) {
	ended := time.Now().Unix()/7200*7200 - 86400 // at the start of one of the index's windows
	_, base := openWithSeries(t, ended)
	before := allocated()
	expect(t, base+"/api/query?start=11d-ago&m=p99:1s-sum-zero:w", 413, "more than 375809 points")
	expect(t, base+"/api/query?start=3d-ago&m=p99:1s-sum-zero:w", 413, "more than 24051776 bytes")
	expect(t, base+"/api/v1/query?query=count_over_time(vector(1)[500d:1s])", 422, tooManySamples)
	expect(t, base+"/api/v1/query?query=sum_over_time(sum_over_time(w[1s:1s])[500d:100d])", 422, tooManySamples)
	expect(t, base+"/api/v1/query_range?query=sum_over_time(w[1s:1s])&start=0&end=4e7&step=1e7", 422, tooManySamples)
	require.Less(t, allocated()-before, uint64(10<<20), "refused up front")

	expect(t, base+"/api/v1/query_range?query=sum_over_time(w[1s:1s]@0)&start=0&end=4e7&step=1e7", 200, "success")
	expect(t, base+"/api/v1/query?query=count_over_time(vector(1)[1d:1s])", 200, `"86400"`)
	expect(t, fmt.Sprint(base, "/api/query?m=p99:1s-sum-zero:gone&start=", ended+3600), 200, "dps")
	expect(t, base+"/api/v1/status/flags", 200, `"939523"`)
}

func TestOnlyHeavyQueriesWaitForATurn(t *testing.T) {
	s, _ := openWithSeries(t, time.Now().Unix())
	gate := queryadmission.New(queryadmission.Options{Memory: 8 << 20})
	serve := func(timeout time.Duration) string {
		return httpkittest.Serve(t, slices.Concat(
			promapi.New(s.db, promapi.Options{Gate: gate, Timeout: timeout}).Routes(),
			opentsdb.New(s.db, opentsdb.Options{Gate: gate, Timeout: timeout}).Routes(),
		)...)
	}
	hasty, patient := serve(100*time.Millisecond), serve(10*time.Second)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for _, heavy := range []string{
		"/api/v1/query?query=count_over_time(vector(1)[3h:1s])",
		"/api/v1/query?query=(w%20or%20vector(1))[4m:1s]%20offset%20-4m",
		"/api/query?start=3h-ago&m=sum:1s-sum-zero:w",
		"/api/query/gexp?start=3h-ago&exp=scale(sum:1s-sum-zero:w,2)",
	} {
		release := takeTurn(ctx, t, gate) // so the last query gave its turn back
		expect(t, patient+"/api/v1/query?query=sum(w)", 200, "success")
		expect(t, patient+"/api/query?start=1h-ago&m=sum:w", 200, "dps")
		expect(t, patient+"/api/v1/query?query=w[500d:1s]", 422, tooManySamples)
		expect(t, hasty+heavy, 503, "")
		time.AfterFunc(50*time.Millisecond, release)
		expect(t, patient+heavy, 200, "")

		resp, err := http.Get(patient + heavy) // a client that leaves
		require.NoError(t, err)
		require.NoError(t, resp.Body.Close())
	}
	takeTurn(ctx, t, gate)()
}

// takeTurn waits for a gate's turn, and keeps it until release is called.
func takeTurn(ctx context.Context, t *testing.T, gate *queryadmission.Gate) (release func()) {
	taken, released := make(chan error, 2), make(chan struct{})
	go func() {
		taken <- gate.Run(ctx, new(fasthttp.RequestCtx), time.Hour, func(ctx context.Context) error {
			if gate.IsLight(ctx) {
				return allowance.ErrExceeded
			}
			taken <- nil
			<-released
			return nil
		})
	}()
	require.NoError(t, <-taken)
	return func() { close(released) }
}
