package server

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
	queryadmission "github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/query/opentsdb"
	"github.com/halitedb/halite/query/promapi"
	"github.com/halitedb/halite/query/remoteread"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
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

const (
	smallMemory  = 4 << 20
	smallRefusal = "more than the 4194304 bytes of memory"
)

// smallServer serves a database to queries that may take smallMemory.
type smallServer struct {
	*testing.T
	db      *tsdb.DB
	compact func(context.Context) error
	base    string
}

func serveSmall(t *testing.T, db *tsdb.DB, compact func(context.Context) error) smallServer {
	gate := queryadmission.New(queryadmission.Options{Memory: smallMemory})
	return smallServer{t, db, compact, httpkittest.Serve(t, slices.Concat(
		promapi.New(db, promapi.Options{Gate: gate}).Routes(), opentsdb.New(db, opentsdb.Options{Gate: gate}).Routes(),
	)...)}
}

// onOneAndThreeNodes runs a test on a database of its own, and on a node of a cluster that holds none of it.
func onOneAndThreeNodes(t *testing.T, test func(smallServer)) {
	t.Run("one", func(t *testing.T) {
		db, store := tsdbtest.Open(t)
		test(serveSmall(t, db, store.Compact))
	})
	t.Run("three", func(t *testing.T) {
		c := tsdbtest.OpenCluster(t, 3, tsdb.Options{})
		c.MoveHome(c.Nodes[1])
		for bucket := range c.DBs[0].AllBuckets().All() {
			c.MoveBucket(bucket, c.Nodes[1+bucket%2])
		}
		for _, db := range c.DBs[1:] {
			opentsdb.New(db, opentsdb.Options{}) // to answer the first
		}
		test(serveSmall(t, c.DBs[0], c.Compact))
	})
}

func (s smallServer) expect(method, path, body string, status int, text string) {
	s.Helper()
	expectOf(s.T, method, s.base+path, body, status, text)
}

// write gives add the series metric{h=host}, which has a sample at second 1,000,000,000.
func (s smallServer) write(metric, host string, add func(*tsdb.Appender, tsdb.Ref)) labels.Labels {
	app := s.db.Appender()
	defer app.Close()
	ref, err := app.Resolve(tsdb.FingerprintOf(tsdb.DoorImport, []byte(metric+" "+host)), []tsdb.Label{
		{Name: []byte("__name__"), Value: []byte(metric)}, {Name: []byte("h"), Value: []byte(host)},
	})
	require.NoError(s, err)
	require.NoError(s, app.Append(ref, 1e12, column.IntNumber(1)))
	if add != nil {
		add(app, ref)
	}
	require.NoError(s, app.Commit(s.Context()))
	return labels.FromStrings("__name__", metric, "h", host)
}

func (s smallServer) put(note tsdb.Note) { require.NoError(s, s.db.PutNotes(s.Context(), note)) }

func (s smallServer) tsuids(sets ...labels.Labels) []string {
	tsuids, err := s.db.TSUIDs(s.Context(), sets)
	require.NoError(s, err)
	return tsuids
}

func repeated(item string, n int) string { return strings.Repeat(item+",", n-1) + item }

func TestNotesStayWithinTheMemoryOfARequest(t *testing.T) {
	db, store := tsdbtest.Open(t)
	s := serveSmall(t, db, store.Compact)
	long := tsdb.Text{Notes: strings.Repeat("n", 100_000)}
	for i := range int64(20) {
		s.put(&tsdb.Annotation{Start: 1e12 + i*1000, Text: long})
		s.put(&tsdb.SeriesMeta{Series: s.write("m", fmt.Sprint(i), nil)})
		s.put(&tsdb.SeriesMeta{Series: s.write("long", fmt.Sprint(i), nil), Text: long})
	}
	s.put(&tsdb.NameMeta{Kind: tsdb.MetricName, Name: "m", Text: long})
	s.put(&tsdb.Annotation{Series: labels.FromStrings("__name__", "m", "h", "1"), Start: 1e12, Text: long})

	s.expect("GET", "/api/annotations?start_time=1000000000", "", 413, smallRefusal)
	s.expect("GET", "/api/annotations?start_time=1000000018", "", 200, long.Notes)
	for _, metric := range []string{"m", "long"} {
		s.expect("GET", "/api/uid/tsmeta?m="+metric, "", 413, smallRefusal)
		s.expect("GET", "/api/uid/tsmeta?m="+metric+"{h=1}", "", 200, long.Notes)
	}
	queries := func(n int) string {
		return `{"start":1000000000,"queries":[` + repeated(`{"aggregator":"sum","metric":"m"}`, n) + "]}"
	}
	s.expect("POST", "/api/query", queries(50), 413, smallRefusal)
	s.expect("POST", "/api/query", queries(2), 200, long.Notes)

	// Only an answer that is built whole holds the global annotations once for each result.
	const globals = "/api/query?start=1000000000&end=1000000001&global_annotations&m=none:long"
	s.expect("GET", globals, "", 200, long.Notes)
	conn, err := net.Dial("tcp", strings.TrimPrefix(s.base, "http://"))
	require.NoError(t, err)
	defer conn.Close()
	fmt.Fprintf(conn, "GET %s HTTP/1.0\r\n\r\n", globals)
	answer, err := io.ReadAll(conn)
	require.NoError(t, err)
	assert.True(t, bytes.Contains(answer, []byte(smallRefusal)), "%.200s", answer)

	// An edit that is refused stores nothing.
	const edit = `{"startTime":1000000000,"description":"edited"}`
	s.expect("POST", "/api/annotation/bulk", "["+repeated(edit, 50)+"]", 413, smallRefusal)
	s.expect("GET", "/api/annotation?start_time=1000000000", "", 200, `"description":""`)
	s.expect("POST", "/api/annotation/bulk", "["+repeated(edit, 2)+"]", 200, "edited")
	s.expect("POST", "/api/annotation/bulk", `[{"startTime":5,"notes":"`+long.Notes+`"},`+repeated(`{"startTime":5,"endTime":6}`, 50)+"]", 413, smallRefusal)
	s.expect("GET", "/api/annotation?start_time=5", "", 404, "")
	s.put(&tsdb.NameMeta{Kind: tsdb.TagValue, Name: "v", Text: long})
	var tags []string
	for i := range 20 {
		tags = append(tags, fmt.Sprintf("k%d=v", i))
	}
	wide := "/api/uid/tsmeta?m=wide{" + strings.Join(tags, ",") + "}"
	s.expect("POST", wide+"&create=true", "", 413, smallRefusal)
	s.expect("GET", wide, "", 404, "")

	// What is too much to list can still be deleted.
	short := make([]tsdb.Note, 10_000)
	for i := range short {
		short[i] = &tsdb.Annotation{Start: 11e11 + int64(i)}
	}
	require.NoError(t, db.PutNotes(t.Context(), short...))
	s.expect("DELETE", "/api/annotation/bulk?start_time=1000000000&global", "", 200, `"totalDeleted":10020`)
	s.expect("GET", "/api/annotations?start_time=1000000000", "", 200, "[]")
}

func TestLongNamesStayWithinTheMemoryOfARequest(t *testing.T) {
	onOneAndThreeNodes(t, func(s smallServer) {
		var sets []labels.Labels
		for i := range 100 {
			sets = append(sets, s.write("m", fmt.Sprintf("%03d", i)+strings.Repeat("v.", 8000), nil))
		}
		s.expect("GET", "/api/suggest?type=tagv&max=100", "", 413, smallRefusal) // from the index
		s.expect("GET", "/api/search/lookup?m=m&limit=0", "", 413, smallRefusal)
		tsuids := s.tsuids(sets...)
		s.expect("GET", "/api/suggest?type=tagv&max=100", "", 413, smallRefusal) // from the UIDs
		s.expect("GET", "/api/suggest?type=tagv", "", 200, `"024v.`)

		many := repeated(`"`+tsuids[0]+`"`, 500)
		s.expect("POST", "/api/query/last", `{"tsuids":[`+many+"]}", 413, smallRefusal)
		s.expect("POST", "/api/query", `{"start":1,"queries":[{"aggregator":"sum","tsuids":[`+many+"]}]}", 413, smallRefusal)
		s.expect("DELETE", "/api/annotation/bulk", `{"startTime":1,"tsuids":[`+many+"]}", 413, smallRefusal)
		s.expect("POST", "/api/annotation/bulk", "["+repeated(`{"startTime":1,"tsuid":"`+tsuids[0]+`"}`, 500)+"]", 413, smallRefusal)

		before := allocated()
		s.expect("GET", "/api/query/last?tsuids="+strings.Join(tsuids[:10], ","), "", 200, tsuids[9])
		assert.Less(s, allocated()-before, uint64(8*smallMemory), "no regular expression is made of them")
	})
}

// writeBulky stores 8 MB of metadata, and as much in the exemplars of each of two
// series: spread{h="1"} has three at a time, and heap{h="1"} all at once.
func (s smallServer) writeBulky() {
	text := strings.Repeat("x", 4000)
	for metric, atOnce := range map[string]int{"spread": 3, "heap": 2000} {
		s.write(metric, "1", func(app *tsdb.Appender, ref tsdb.Ref) {
			for i := range 2000 {
				require.NoError(s, app.AppendExemplar(ref, exemplar.Exemplar{Ts: 1e12 + int64(i/atOnce), Value: float64(i), Labels: labels.FromStrings("t", text)}))
				require.NoError(s, app.SetMetadata(fmt.Appendf(nil, "m%04d", i), nil, []byte(text), nil))
			}
		})
	}
}

func TestMetadataAndExemplarsStayWithinTheMemoryOfARequest(t *testing.T) {
	onOneAndThreeNodes(t, func(s smallServer) {
		s.writeBulky()
		s.expect("GET", "/api/v1/metadata", "", 422, smallRefusal)
		s.expect("GET", "/api/v1/metadata?limit=200", "", 200, `}],"m0199":[{"type":"unknown","help":"xx`)
		before := allocated()
		s.expect("GET", "/api/v1/metadata?limit=1", "", 200, "m0000")
		assert.Less(s, allocated()-before, uint64(6<<20), "the rest is not read")

		s.expect("GET", "/api/v1/query_exemplars?query=spread", "", 422, smallRefusal)
		s.expect("GET", "/api/v1/query_exemplars?query=heap", "", 422, smallRefusal)
		s.expect("GET", "/api/v1/query_exemplars?query=spread&end=1000000000.1", "", 200, `"value":"302"`)
	})
}

// export reads one through a pipe, which keeps it from running ahead. It returns the
// last line, and the most memory that was in use at the start of each 2 MiB.
func (s smallServer) export(parameters string) (last string, held int64) {
	inUse := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.GC() // empties the pools
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	client, server := net.Pipe()
	defer client.Close()
	go func() { _ = httpkit.NewServer(httpkit.NewRouter(export.New(s.db).Routes()).Handler).ServeConn(server) }()
	before := inUse()
	fmt.Fprintf(client, "GET %s?%s HTTP/1.1\r\nHost: test\r\n\r\n", export.Path, parameters)
	resp, err := http.ReadResponse(bufio.NewReader(client), nil)
	require.NoError(s, err)
	defer resp.Body.Close()
	buf := make([]byte, 2<<20)
	_, err = io.ReadFull(resp.Body, buf[:1000])
	for err == nil {
		held = max(held, inUse()-before-int64(len(buf)))
		var n int
		n, err = io.ReadFull(resp.Body, buf)
		last = string(buf[max(0, n-100):n])
	}
	return last, held
}

func TestExportsHoldFewExemplarsAndLittleMetadata(t *testing.T) {
	onOneAndThreeNodes(t, func(s smallServer) {
		text := strings.Repeat("x", 4000)
		s.write("m", "1", func(app *tsdb.Appender, ref tsdb.Ref) {
			for i := range 5000 {
				require.NoError(s, app.AppendExemplar(ref, exemplar.Exemplar{Ts: 1e12 + int64(i/3), Value: float64(i), Labels: labels.FromStrings("t", text)}))
				require.NoError(s, app.SetMetadata(fmt.Append(nil, "m", i), nil, []byte(text), nil))
			}
		})
		// Neither a flush nor the filling of the block cache may pass for the export's memory.
		require.NoError(s, s.compact(s.Context()))
		s.export("")
		last, held := s.export("")
		assert.Contains(s, last, `{"end":{"samples":1,"exemplars":5000,"metadata":5000}}`)
		assert.Less(s, held, int64(14<<20), "of 20 MB of each")
	})
}

func TestExportsListEachSeriesOnce(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	s := smallServer{T: t, db: db}
	for i := range 500 {
		s.write("m", fmt.Sprintf("%01000d", i), nil)
	}
	last, held := s.export(strings.Repeat("match[]=m&", 1000))
	assert.Contains(t, last, `{"end":{"samples":500,`)
	assert.Less(t, held, int64(6<<20))
}

// Otherwise those that wait would starve the one whose turn it is.
func TestAQueryThatWaitsForATurnHoldsOnlyItsBody(t *testing.T) {
	db, _ := tsdbtest.Open(t)
	s := smallServer{T: t, db: db}
	s.write("m", "1", nil)
	gate, budget := queryadmission.New(queryadmission.Options{Memory: smallMemory}), httpkit.NewBudget(64<<20)
	var parsed atomic.Bool
	routes := opentsdb.New(db, opentsdb.Options{Gate: gate, Now: func() time.Time { parsed.Store(true); return time.Now() }}).Routes()
	s.base = httpkittest.ServeWithin(t, budget, routes...)
	body := `{"start":1000000000,"end":1000010000,"queries":[{"aggregator":"sum","metric":"m","downsample":"1s-sum-zero"}]}` + strings.Repeat(" ", 100_000)

	release, released := takeTurn(t.Context(), t, gate), atomic.Bool{}
	go func() {
		defer release()
		defer released.Store(true)
		assert.Eventually(t, func() bool { return parsed.Load() && budget.Used() < int64(httpkit.WorkPerByte*len(body)) }, 10*time.Second, time.Millisecond)
	}()
	s.expect("POST", "/api/query", body, 200, "dps")
	require.True(t, released.Load(), "it is heavy enough to wait")
}
