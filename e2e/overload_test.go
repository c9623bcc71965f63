//go:build linux

package e2e_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/e2e/internal/harness"
)

var (
	overloadTime  = flag.Duration("overload-time", 3*time.Second, "how long TestOverload presses on the server")
	overloadKinds = flag.String("overload-kinds", "", "the kinds of load in TestOverload, with commas; empty means all")
)

const overloadMemory = 512 << 20

// A pressure is many clients that each send again as soon as they are answered.
type pressure struct {
	kind    string
	clients int
	send    func(ctx context.Context) error
}

func TestOverload(t *testing.T) {
	dir := t.TempDir()
	halite, peak := serveMeasured(t, dir)
	steady, tables := harness.NewLoad(100), halite.Tables()
	require.NoError(t, steady.Send(halite.Client, 2))
	require.NoError(t, tables.CreateTable(t.Context(), oneFamilyTable("t")))
	pressures := append(writePressures(t, halite.Address, tables), queryPressures(t, halite.Client, halite.Address)...)
	pressures = append(pressures, rowPressures(t, tables, halite.Gateway("thrift"))...)

	ctx, stop := context.WithTimeout(t.Context(), *overloadTime)
	defer stop()
	var clients sync.WaitGroup
	taken := map[string]*atomic.Int64{}
	for _, p := range pressures {
		if *overloadKinds != "" && !strings.Contains(","+*overloadKinds+",", ","+p.kind+",") {
			continue
		}
		count := new(atomic.Int64)
		taken[p.kind] = count
		for range p.clients {
			clients.Go(func() {
				for ctx.Err() == nil {
					if p.send(ctx) == nil {
						count.Add(1)
					} else {
						time.Sleep(100 * time.Millisecond)
					}
				}
			})
		}
	}
	// An ordinary sender gets through meanwhile, if need be by sending again as Prometheus does.
	var slowest time.Duration
	for first := true; first || ctx.Err() == nil; first = false {
		began, steps := time.Now(), steady.Steps()+1
		harness.Eventually(t, func() error { return steady.Send(halite.Client, steps) })
		slowest = max(slowest, time.Since(began))
	}
	loaded := peak()
	halite.Kill()
	clients.Wait()
	require.NotContains(t, halite.Output(), "level=ERROR")

	halite, peak = serveMeasured(t, dir)
	steady.Verify(halite.Client)
	for kind, count := range taken {
		t.Logf("%s: %d taken", kind, count.Load())
	}
	t.Logf("peak RSS %d MiB under load and %d MiB after kill -9; the slowest of %d ordinary rounds took %v", loaded>>20, peak()>>20, steady.Steps(), slowest)
	require.Less(t, max(loaded, peak()), overloadMemory*3/2)
}

// serveMeasured also returns a function that gives the server's peak RSS in bytes.
func serveMeasured(t *testing.T, dir string) (harness.Server, func() int) {
	cmd := harness.Halite(t, "serve", "--data", dir, "--listen", "127.0.0.1:0", "--thrift", "127.0.0.1:0", "--memory", fmt.Sprint(overloadMemory))
	return harness.StartServer(t, cmd), func() (kib int) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		require.NoError(t, err)
		_, line, _ := strings.Cut(string(status), "VmHWM:")
		_, err = fmt.Sscan(line, &kib)
		require.NoError(t, err)
		return kib << 10
	}
}

func writePressures(t *testing.T, address string, tables service.Service) []pressure {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	t.Cleanup(client.CloseIdleConnections)
	post := func(path, contentType, encoding string, body func() []byte) func(context.Context) error {
		return func(ctx context.Context) error {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://"+address+path, bytes.NewReader(body()))
			request.Header = http.Header{"Content-Type": {contentType}, "Content-Encoding": {encoding}}
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			if _, err = io.Copy(io.Discard, response.Body); response.StatusCode == http.StatusServiceUnavailable {
				return errors.New(response.Status)
			}
			return err
		}
	}
	same := func(body []byte) func() []byte { return func() []byte { return body } }
	// churn gives each copy of a text series of its own.
	var generation atomic.Int64
	const mark = "GENERATION"
	churn := func(text []byte) []byte {
		return bytes.ReplaceAll(text, []byte(mark), fmt.Appendf(nil, "%0*d", len(mark), generation.Add(1)))
	}
	message := func(series int) []byte {
		var request prompb.WriteRequest
		for i := range series {
			request.Timeseries = append(request.Timeseries, prompb.TimeSeries{
				Labels:  []prompb.Label{{Name: "__name__", Value: "churn"}, {Name: "id", Value: fmt.Sprint(i)}, {Name: "pod", Value: mark}},
				Samples: []prompb.Sample{{Timestamp: 1_700_000_000_000, Value: 1}},
			})
		}
		text, err := request.Marshal()
		require.NoError(t, err)
		return text
	}
	lines := func(format string, size int) (text []byte) {
		for i := 0; len(text) < size; i++ {
			text = fmt.Appendf(text, format, i)
		}
		return text
	}
	gzipped := func(text []byte) []byte {
		var packed bytes.Buffer
		w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
		_, _ = w.Write(text)
		require.NoError(t, w.Close())
		return packed.Bytes()
	}
	encoder, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest))
	require.NoError(t, err)

	const large = 30 << 20
	usual, huge := message(2000), message(large/80)
	points := fmt.Appendf(nil, "[%s{}]", lines(`{"metric":"json","timestamp":1700000000,"value":1,"tags":{"id":"%d"}},`, large))
	puts, history := lines("put line 1700000000 1 id=%d pod="+mark+"\n", 256<<10), lines("old 1600000000 1 id=%d\n", large)
	value := make([]byte, 1000)
	rows := func(n int) (mutations []*colstore.Mutation) {
		batch := generation.Add(1)
		for i := range n {
			mutations = append(mutations, colstore.NewMutation(fmt.Appendf(nil, "%d-%d", i, batch)).Put("f", nil, value))
		}
		return mutations
	}
	batch := rows(8000)
	const write, protobuf = "/api/v1/write", "application/x-protobuf"
	return []pressure{
		{"churn", 100, post(write, protobuf, "snappy", func() []byte { return snappy.Encode(nil, churn(usual)) })},
		{"large-write", 30, post(write, protobuf, "zstd", same(encoder.EncodeAll(huge, nil)))},
		{"large-put", 40, post("/api/put?details", "application/json", "identity", same(points))},
		{"bomb", 40, post("/api/put", "application/json", "gzip", same(bytes.Repeat(gzipped(make([]byte, 1<<20)), 1000)))},
		{"import", 20, post("/api/import", "text/x-opentsdb", "gzip", same(gzipped(history)))},
		{"table", 20, func(ctx context.Context) error { return tables.Mutate(ctx, "t", batch...) }},
		{"bulk-load", 8, func(ctx context.Context) error {
			loader, err := tables.Load(ctx, "t")
			if err != nil {
				return err
			}
			defer loader.Close()
			for range 20 {
				for _, m := range rows(4000) {
					if err := loader.Add(ctx, m); err != nil {
						return err
					}
				}
			}
			return loader.Commit(ctx)
		}},
		{"telnet", 100, converse(address, func(conn net.Conn) (err error) {
			for err == nil { // and never reads its errors
				_, err = conn.Write(churn(puts))
			}
			return err
		})},
		{"slow", 50, converse(address, func(conn net.Conn) error {
			_, _ = fmt.Fprintf(conn, "POST /api/put HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", len(points), points[:200<<10])
			_, err := io.Copy(io.Discard, conn)
			return err
		})},
	}
}

// queryPressures ask for nearly all that a query may hold, or for more.
func queryPressures(t *testing.T, halite *harness.Client, address string) []pressure {
	const series, at = 20_000, 1_700_000_000
	wide := make([]prompb.TimeSeries, series)
	for i := range wide {
		wide[i].Labels = []prompb.Label{{Name: "__name__", Value: "wide"}, {Name: "id", Value: fmt.Sprint(i)}}
		wide[i].Samples = []prompb.Sample{{Timestamp: at * 1000, Value: 1 / float64(i+1)}}
	}
	require.NoError(t, halite.RemoteWrite(wide))

	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1000}}
	t.Cleanup(client.CloseIdleConnections)
	get := func(uri string, pauseBeforeReading time.Duration) func(context.Context) error {
		return func(ctx context.Context) error {
			request, _ := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+address+uri, nil)
			response, err := client.Do(request)
			if err != nil {
				return err
			}
			defer response.Body.Close()
			select {
			case <-ctx.Done():
			case <-time.After(pauseBeforeReading):
			}
			if _, err = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusOK {
				return errors.New(response.Status)
			}
			return err
		}
	}
	over := func(steps int, query string) string {
		return fmt.Sprintf("/api/v1/query_range?start=%d&end=%d&step=1&query=%s", at, at+steps-1, url.QueryEscape(query))
	}
	return []pressure{
		{"many-values", 2, get(over(80, "wide"), 0)},
		{"prometheus-engine", 2, get(over(40, "abs(wide)")+"&stats=true", 0)},
		{"slow-reader", 2, get(over(40, "wide"), 2*time.Second)},
		{"many-series", 2, get(over(1, `count by (id) ({__name__=~"wide|churn|line|json"})`), 0)},
		{"opentsdb-query", 2, get(fmt.Sprintf("/api/query?start=%d&end=%d&m=sum:1s-sum-zero:wide%%7Bid=*%%7D", at, at+30), 0)},
		{"light-query", 20, get(over(4, `wide{id=~"1...."}`), 0)},
	}
}

// rowPressures get a row of 1 MiB many times over, in answers that are built whole.
func rowPressures(t *testing.T, tables service.Service, thriftAddress string) []pressure {
	require.NoError(t, tables.Mutate(t.Context(), "t", colstore.NewMutation([]byte("wide")).Put("f", nil, make([]byte, 1<<20))))
	get := func(times int) func(context.Context) error {
		return func(ctx context.Context) error {
			_, err := tables.Get(ctx, "t", service.Read{}, slices.Repeat([][]byte{[]byte("wide")}, times)...)
			return err
		}
	}
	require.NoError(t, get(30)(t.Context()))
	require.ErrorContains(t, get(100_000)(t.Context()), "the limit is 32 MiB; scan the rows instead")

	// getRows("t", 30 x "wide"), in Thrift's binary protocol.
	getRows := "\x80\x01\x00\x01\x00\x00\x00\x07getRows\x00\x00\x00\x01" + "\x0b\x00\x01\x00\x00\x00\x01t" +
		"\x0f\x00\x02\x0b\x00\x00\x00\x1e" + strings.Repeat("\x00\x00\x00\x04wide", 30) + "\x00"
	return []pressure{
		{"large-get", 20, get(30)},
		{"endless-get", 4, get(100_000)},
		{"thrift-get", 20, converse(thriftAddress, func(conn net.Conn) error {
			_, _ = io.WriteString(conn, getRows)
			time.Sleep(time.Second)
			_, err := io.CopyN(io.Discard, conn, 30<<20)
			return err
		})},
	}
}

func converse(address string, talk func(conn net.Conn) error) func(context.Context) error {
	return func(ctx context.Context) error {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return err
		}
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		return talk(conn)
	}
}
