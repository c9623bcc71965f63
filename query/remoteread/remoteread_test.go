package remoteread_test

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/query/remoteread"
	"github.com/halitedb/halite/tsdb"
)

const (
	asSamples = prompb.ReadRequest_SAMPLES
	asChunks  = prompb.ReadRequest_STREAMED_XOR_CHUNKS
)

func serve(t testing.TB, db *tsdb.DB, opts remoteread.Options) string {
	return httpkittest.Serve(t, remoteread.New(db, opts).Routes()...) + "/api/v1/read"
}

func newQuery(from, to int64, pattern string) *prompb.Query {
	return &prompb.Query{StartTimestampMs: from, EndTimestampMs: to, Matchers: []*prompb.LabelMatcher{{Type: prompb.LabelMatcher_RE, Name: "__name__", Value: pattern}}}
}

func everything() *prompb.Query { return newQuery(math.MinInt64, math.MaxInt64, ".+") }

func encode(t testing.TB, kind prompb.ReadRequest_ResponseType, queries ...*prompb.Query) []byte {
	const unknownType = 7
	message, err := (&prompb.ReadRequest{Queries: queries, AcceptedResponseTypes: []prompb.ReadRequest_ResponseType{unknownType, kind}}).Marshal()
	require.NoError(t, err)
	return snappy.Encode(nil, message)
}

func post(t testing.TB, url string, request []byte) (status int, header http.Header, body []byte) {
	resp, err := http.Post(url, "application/x-protobuf", bytes.NewReader(request))
	require.NoError(t, err)
	defer resp.Body.Close()
	require.False(t, resp.Uncompressed, "the answer came in gzip")
	body, err = io.ReadAll(resp.Body)
	require.NoError(t, err)
	return resp.StatusCode, resp.Header, body
}

// point is a sample in a form that compares exactly.
type point struct {
	query  int
	series string
	t      int64
	value  string
}

func floatText(v float64) string { return strconv.FormatUint(math.Float64bits(v), 16) }

// histogramText ignores the empty buckets and the reset hints that chunks add.
func histogramText(h *histogram.FloatHistogram, isFloat bool) string {
	return fmt.Sprint(h.String(), isFloat, h.CounterResetHint == histogram.GaugeType)
}

func readSamples(t *testing.T, url string, queries ...*prompb.Query) (points []point) {
	status, header, body := post(t, url, encode(t, asSamples, queries...))
	require.Equal(t, []any{200, "application/x-protobuf", "snappy"}, []any{status, header.Get("Content-Type"), header.Get("Content-Encoding")})
	message, err := snappy.Decode(nil, body)
	require.NoError(t, err)
	var response prompb.ReadResponse
	require.NoError(t, response.Unmarshal(message))
	require.Len(t, response.Results, len(queries))
	for i, result := range response.Results {
		for _, series := range result.Timeseries {
			name, start := series.Labels[0].Value, len(points)
			for _, s := range series.Samples {
				points = append(points, point{i, name, s.Timestamp, floatText(s.Value)})
			}
			for _, h := range series.Histograms {
				require.Contains(t, []prompb.Histogram_ResetHint{prompb.Histogram_UNKNOWN, prompb.Histogram_GAUGE}, h.ResetHint)
				points = append(points, point{i, name, h.Timestamp, histogramText(h.ToFloatHistogram(), h.IsFloatHistogram())})
			}
			if len(points) == start {
				points = append(points, point{query: i, series: name})
			}
			slices.SortFunc(points[start:], func(a, b point) int { return cmp.Compare(a.t, b.t) })
		}
	}
	return points
}

func readChunks(t *testing.T, url string, queries ...*prompb.Query) (points []point, frames int) {
	status, header, body := post(t, url, encode(t, asChunks, queries...))
	require.Equal(t, []any{200, "application/x-streamed-protobuf; proto=prometheus.ChunkedReadResponse"}, []any{status, header.Get("Content-Type")})
	for ; len(body) > 0; frames++ {
		size, n := binary.Uvarint(body)
		message := body[n+4:][:size]
		require.Equal(t, crc32.Checksum(message, crc32.MakeTable(crc32.Castagnoli)), binary.BigEndian.Uint32(body[n:]))
		body = body[n+4+len(message):]
		var frame prompb.ChunkedReadResponse
		require.NoError(t, frame.Unmarshal(message))
		require.Len(t, frame.ChunkedSeries, 1)
		require.NotEmpty(t, frame.ChunkedSeries[0].Chunks)
		for _, c := range frame.ChunkedSeries[0].Chunks {
			points = appendChunk(t, points, point{query: int(frame.QueryIndex), series: frame.ChunkedSeries[0].Labels[0].Value}, c)
		}
	}
	return points, frames
}

func appendChunk(t *testing.T, points []point, p point, c prompb.Chunk) []point {
	chunk, err := chunkenc.FromData(chunkenc.Encoding(c.Type), c.Data)
	require.NoError(t, err)
	it, first := chunk.Iterator(nil), len(points)
	for kind := it.Next(); kind != chunkenc.ValNone; kind = it.Next() {
		if p.t = it.AtT(); kind == chunkenc.ValFloat {
			_, v := it.At()
			p.value = floatText(v)
		} else {
			_, h := it.AtFloatHistogram(nil)
			p.value = histogramText(h, kind == chunkenc.ValFloatHistogram)
		}
		points = append(points, p)
	}
	require.NoError(t, it.Err())
	require.Equal(t, [2]int64{points[first].t, p.t}, [2]int64{c.MinTimeMs, c.MaxTimeMs})
	return points
}

// randomHistogram mostly grows with i, so that chunks are extended, recoded and cut.
func randomHistogram(rng *rand.Rand, i, kind int) *histogram.Histogram {
	buckets, count := 1+i/7%5, int64(i%50)
	h := &histogram.Histogram{
		Count: uint64(count) * uint64(buckets), Sum: rng.Float64(), CounterResetHint: histogram.CounterResetHint(rng.IntN(3)),
		PositiveSpans: []histogram.Span{{Length: uint32(buckets)}}, PositiveBuckets: append([]int64{count}, make([]int64, buckets-1)...),
	}
	switch kind % 3 {
	case 1:
		h.CounterResetHint = histogram.GaugeType
	case 2:
		h.Schema, h.CustomValues = histogram.CustomBucketsSchema, []float64{1, 2, 3, 4}
	}
	return h
}

// writeRandom stores runs of every kind of sample, with gaps of up to a year.
func writeRandom(t *testing.T, db *tsdb.DB, rng *rand.Rand, name string) (points []point) {
	odd := []float64{math.Float64frombits(value.StaleNaN), math.NaN(), math.Copysign(0, -1), math.Inf(1), 5e-324, 0}
	querytest.Write(t, db, name, func(app *tsdb.Appender, ref tsdb.Ref) {
		at := -rng.Int64N(1 << 36)
		for range 1 + rng.IntN(6) {
			at += rng.Int64N(1 << rng.IntN(36))
			kind := rng.IntN(9)
			for i := range 1 + rng.IntN(1<<rng.IntN(13)) {
				at += 1 + rng.Int64N(30_000)
				p := point{series: name, t: at}
				switch h := randomHistogram(rng, i, kind); {
				case kind < 3:
					p.value = histogramText(h.ToFloat(nil), false)
					require.NoError(t, app.AppendHistogram(ref, at, tsdb.Histogram{Int: h}))
				case kind < 6:
					p.value = histogramText(h.ToFloat(nil), true)
					require.NoError(t, app.AppendHistogram(ref, at, tsdb.Histogram{Float: h.ToFloat(nil)}))
				case kind == 6:
					p.value = floatText(float64(i))
					require.NoError(t, app.Append(ref, at, column.Number{Kind: column.Int, Bits: uint64(i)}))
				default:
					v := append(odd, rng.NormFloat64())[rng.IntN(len(odd)+1)]
					p.value = floatText(v)
					require.NoError(t, app.Append(ref, at, column.FloatNumber(v)))
				}
				points = append(points, p)
			}
		}
	})
	return points
}

func TestBothAnswersHoldWhatWasWritten(t *testing.T) {
	for seed := range uint64(querytest.Fewer(10, 4)) {
		rng := rand.New(rand.NewPCG(seed, 0))
		store := querytest.Open(t, nil)
		db := store.DB
		var all []point
		for _, name := range []string{"a", "b", "c", "d"} {
			all = append(all, writeRandom(t, db, rng, name)...)
			if rng.IntN(4) == 0 {
				require.NoError(t, store.Compact(t.Context()))
			}
		}
		from, to := all[rng.IntN(len(all))].t, all[rng.IntN(len(all))].t
		hinted := everything()
		hinted.Hints = &prompb.ReadHints{StartMs: from + 1, EndMs: from + 100_000}
		queries := []*prompb.Query{newQuery(min(from, to), max(from, to), "a|c|d"), newQuery(0, 1<<50, "none"), {EndTimestampMs: 1 << 50}, hinted, everything()}
		var want []point
		for i, keep := range []func(point) bool{
			0: func(p point) bool { return p.series != "b" && min(from, to) <= p.t && p.t <= max(from, to) },
			3: func(p point) bool { return from < p.t && p.t <= from+100_000 },
			4: func(point) bool { return true },
		} {
			for _, p := range all {
				if p.query = i; keep != nil && keep(p) {
					want = append(want, p)
				}
			}
		}
		url := serve(t, db, remoteread.Options{})
		require.Equal(t, want, readSamples(t, url, queries...), "seed %d", seed)
		got, _ := readChunks(t, url, queries...)
		require.Equal(t, want, got, "seed %d", seed)
	}
}

// openNoisy holds series of samples that do not compress, every 15 s.
func openNoisy(t testing.TB, series, samples int) *tsdb.DB {
	db := querytest.Open(t, nil).DB
	for i := range series {
		querytest.Write(t, db, "m"+strconv.Itoa(i), func(app *tsdb.Appender, ref tsdb.Ref) {
			for j := range int64(samples) {
				if err := app.Append(ref, j*15_000, column.FloatNumber(rand.NormFloat64())); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
	return db
}

func TestLongSeries(t *testing.T) {
	db := openNoisy(t, 1, 200_000)
	url, limited := serve(t, db, remoteread.Options{}), serve(t, db, remoteread.Options{MaxBytes: 1 << 20})
	points, frames := readChunks(t, limited, everything())
	require.Equal(t, [2]int{200_000, 2}, [2]int{len(points), frames})
	require.True(t, slices.Equal(points, readSamples(t, url, everything())))

	status, _, body := post(t, limited, encode(t, asSamples, everything()))
	require.Equal(t, 400, status)
	require.Contains(t, string(body), "exceeds the limit of 1048576 bytes")

	listing := everything()
	listing.Hints = &prompb.ReadHints{Func: "series"}
	require.Equal(t, []point{{series: "m0"}}, readSamples(t, limited, listing))

	status, _, _ = post(t, serve(t, db, remoteread.Options{Timeout: time.Nanosecond}), encode(t, asSamples, everything()))
	require.Equal(t, 503, status)
}

// The answer would take hundreds of gigabytes. Its start must arrive at once, and the server,
// whose shutdown waits for it, must give up when the client has left.
func TestStreamStopsWhenItsClientLeaves(t *testing.T) {
	url := serve(t, openNoisy(t, 10, 50_000), remoteread.Options{})
	resp, err := http.Post(url, "", bytes.NewReader(encode(t, asChunks, slices.Repeat([]*prompb.Query{newQuery(0, 1<<40, ".+")}, querytest.Fewer(100_000, 500))...)))
	require.NoError(t, err)
	_, err = io.CopyN(io.Discard, resp.Body, 5<<20)
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
}

func TestBadRequests(t *testing.T) {
	url := serve(t, openNoisy(t, 1, 1), remoteread.Options{})
	f := func(request []byte, want string) {
		t.Helper()
		status, _, body := post(t, url, request)
		require.Equal(t, 400, status)
		require.Contains(t, string(body), want)
	}
	f([]byte("plain text"), "the body is not a snappy block")
	f(snappy.Encode(nil, []byte("\x0a\x7f")), "the body is not a ReadRequest")
	f(binary.AppendUvarint(nil, 1<<31), "request body is too large")
	f(encode(t, 9, everything()), "accepts neither SAMPLES nor STREAMED_XOR_CHUNKS")
	f(encode(t, asChunks, everything(), newQuery(0, 1, "(")), `query 1: the matcher of label "__name__": error parsing regexp`)
	f(encode(t, asSamples, &prompb.Query{Matchers: []*prompb.LabelMatcher{{Type: 9, Name: "a"}}}), "unknown type 9")
}

func handle(tb testing.TB, handler httpkit.Handler, request []byte) (status int) {
	var rc fasthttp.RequestCtx
	rc.Request.SetBodyRaw(request)
	handler(&rc)
	require.NoError(tb, rc.Response.Write(bufio.NewWriter(io.Discard)))
	return rc.Response.StatusCode()
}

func FuzzRequest(f *testing.F) {
	for _, kind := range []prompb.ReadRequest_ResponseType{asSamples, asChunks} {
		message, err := snappy.Decode(nil, encode(f, kind, everything()))
		require.NoError(f, err)
		f.Add(message)
	}
	handler := remoteread.New(openNoisy(f, 2, 10), remoteread.Options{}).Routes()[0].Handler
	f.Fuzz(func(t *testing.T, message []byte) {
		require.Contains(t, []int{200, 400}, handle(t, handler, snappy.Encode(nil, message)))
	})
}

func BenchmarkRead(b *testing.B) {
	const series, samples = 100, 5000
	handler := remoteread.New(openNoisy(b, series, samples), remoteread.Options{}).Routes()[0].Handler
	for _, kind := range []prompb.ReadRequest_ResponseType{asSamples, asChunks} {
		b.Run(kind.String(), func(b *testing.B) {
			request := encode(b, kind, everything())
			for b.Loop() {
				require.Equal(b, 200, handle(b, handler, request))
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*series*samples), "ns/sample")
		})
	}
}
