package remotewrite

import (
	"bytes"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
	"github.com/halitedb/halite/tsdb"
)

var (
	stale = math.Float64frombits(value.StaleNaN)

	exponential = &histogram.Histogram{
		Schema: 3, Count: 9, Sum: 1.5, ZeroThreshold: 1e-9, ZeroCount: 1, CounterResetHint: histogram.GaugeType,
		PositiveSpans: []histogram.Span{{Offset: -2, Length: 1}, {Offset: 3, Length: 1}}, PositiveBuckets: []int64{4, -3},
		NegativeSpans: []histogram.Span{{Length: 1}}, NegativeBuckets: []int64{3},
	}
	custom = &histogram.Histogram{
		Schema: histogram.CustomBucketsSchema, Count: 3, Sum: 7, CustomValues: []float64{0.1, 5},
		PositiveSpans: []histogram.Span{{Offset: 1, Length: 2}}, PositiveBuckets: []int64{2, -1},
	}
)

const staleText = "NaN(0x7ff0000000000002)"

func histograms(metric string, hs ...prompb.Histogram) prompb.TimeSeries {
	return prompb.TimeSeries{Labels: pairs("__name__", metric), Histograms: hs}
}

func TestSpellingsOfOneSeries(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f := start(t, v)
		f.send(204,
			one(-1, 1, "__name__", "a.b", "x", "北\n\x00", "y z", "2"),
			one(0, 0, "__name__", "a.b", "empty", "", "x", "北\n\x00", "y z", "2"),
		)
		f.Expect(`a.b{x="北\n\x00", "y z"="2"} @-1 1.0`, `a.b{x="北\n\x00", "y z"="2"} @0 0.0`)
	})
}

func TestSeriesMadeOfTheSameSymbolsStayApart(t *testing.T) {
	f := start(t, version2)
	var want []string
	for i, tags := range [][]string{
		{}, {"a", "b"}, {"b", "a"}, {"a", "b", "b", "a"}, {"a", "a", "b", "b"}, {"a", "b", "c", "d"}, {"a", "d", "c", "b"}, {"m", "__name__"},
	} {
		f.send(204, one(int64(i), 1, append(tags, "__name__", "m")...))
		want = append(want, "m"+labels.FromStrings(tags...).String()+" @"+string(rune('0'+i))+" 1.0")
	}
	f.Expect(want...)
}

func TestSymbolNumbersDoNotMatter(t *testing.T) {
	f := start(t, version2)
	a, b := one(now, 1, "__name__", "a", "x", "1"), one(now, 2, "y", "2", "__name__", "b")
	f.send(204, a, b)
	f.send(204, b, a)
	f.Expect(`a{x="1"} @1717200000000 1.0`, `b{y="2"} @1717200000000 2.0`)
	require.EqualValues(t, 2, f.DB.Stats().ActiveSeries, "each series has one fingerprint")
}

func TestBadSeriesCostOnlyThemselves(t *testing.T) {
	withExemplar := func(labels ...string) prompb.TimeSeries {
		return prompb.TimeSeries{Labels: pairs("__name__", "m", "job", "a"), Exemplars: []prompb.Exemplar{{Labels: pairs(labels...), Timestamp: now}}}
	}
	withHistogram := func(h prompb.Histogram) prompb.TimeSeries {
		return prompb.TimeSeries{Labels: pairs("__name__", "m", "job", "a"), Histograms: []prompb.Histogram{h}}
	}
	inBothVersions(t, func(t *testing.T, v *version) {
		for name, bad := range map[string]prompb.TimeSeries{
			"empty name":       one(now, 1, "__name__", "m", "job", "a", "", "b"),
			"invalid UTF-8":    one(now, 1, "__name__", "m", "job", "a", "x", "\xff"),
			"no metric":        one(now, 1, "job", "a"),
			"empty metric":     one(now, 1, "__name__", "", "job", "a"),
			"too long":         one(now, 1, "__name__", "m", "job", "a", "x", strings.Repeat("x", 1<<20)),
			"far ahead":        one(time.Now().UnixMicro(), 1, "__name__", "m", "job", "a"),
			"wrong count":      withHistogram(prompb.Histogram{Count: &prompb.Histogram_CountInt{CountInt: 1}}),
			"unknown schema":   withHistogram(prompb.Histogram{Schema: 60}),
			"huge histogram":   withHistogram(prompb.Histogram{CustomValues: make([]float64, 1<<17)}),
			"exemplar repeats": withExemplar("a", "1", "a", "2"),
			"huge exemplar":    withExemplar("a", strings.Repeat("x", 1<<20)),
		} {
			t.Run(name, func(t *testing.T) {
				f := start(t, v)
				got := f.post(compress(encode(v, bad, up, bad)), 400, "stored 1, refused 2\n2 refused (")
				if !strings.Contains(got.Body, `job="a"`) || len(got.Body) > 1024 {
					t.Errorf("the answer should name the series within 1 KiB: %s", got.Body)
				}
				f.expectWritten(got, 1, 0, 0)
				f.AfterCrash().Expect(upSample)
				require.Equal(t, []int{2}, slices.Collect(maps.Values(f.Refused())))
			})
		}
	})
}

func TestNativeHistograms(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		f, m := start(t, v), labels.FromStrings("__name__", "m")
		fine := &histogram.Histogram{Schema: 9, Count: 3, PositiveSpans: []histogram.Span{{Offset: 1, Length: 2}}, PositiveBuckets: []int64{1, 1}}
		lowered := &histogram.Histogram{Schema: 8, Count: 3, PositiveSpans: []histogram.Span{{Offset: 1, Length: 1}}, PositiveBuckets: []int64{3}}
		for range 2 { // a retry changes nothing
			f.expectWritten(f.send(204, one(0, 1, "__name__", "m"), histograms("m",
				prompb.FromIntHistogram(1, custom), prompb.FromIntHistogram(2, exponential), prompb.FromFloatHistogram(3, custom.ToFloat(nil)),
				prompb.FromIntHistogram(4, fine), prompb.FromIntHistogram(5, &histogram.Histogram{Sum: stale}),
			)), 1, 5, 0)
			f.AfterCrash().Expect("m{} @0 1.0", "m{} @5 "+staleText,
				ingesttest.Histogram(m, 1, tsdb.Histogram{Int: custom}), ingesttest.Histogram(m, 2, tsdb.Histogram{Int: exponential}),
				ingesttest.Histogram(m, 3, tsdb.Histogram{Float: custom.ToFloat(nil)}), ingesttest.Histogram(m, 4, tsdb.Histogram{Int: lowered}))
		}
	})
}

func TestStartTimestamps(t *testing.T) {
	f := start(t, version2)
	request := toV2(up, one(now+1, 2, "__name__", "up"), histograms("h", prompb.FromIntHistogram(now, custom)))
	request.Timeseries[0].Samples[0].StartTimestamp = 5
	request.Timeseries[1].XXX_unrecognized = []byte{6 << 3, 9} // a draft's created_timestamp
	request.Timeseries[2].Histograms[0].StartTimestamp = 7
	f.expectWritten(f.post(compress(marshal(request)), 204, ""), 2, 1, 0)
	f.AfterCrash().Expect(upSample, "up{} @1717200000000 since 5", "up{} @1717200000001 2.0",
		ingesttest.Histogram(labels.FromStrings("__name__", "h"), now, tsdb.Histogram{Int: custom}), "h{} @1717200000000 since 7")
}

func TestMetadataV1(t *testing.T) {
	f := start(t, version1)
	send := func(status int, metadata ...prompb.MetricMetadata) {
		t.Helper()
		f.post(compress(marshal(&prompb.WriteRequest{Metadata: metadata})), status, "")
	}
	send(204, prompb.MetricMetadata{MetricFamilyName: "jobs_count", Type: prompb.MetricMetadata_SUMMARY, Help: "Old.", Unit: "seconds"})
	send(400, prompb.MetricMetadata{MetricFamilyName: "bad", Help: "\xff"}, prompb.MetricMetadata{MetricFamilyName: "jobs_count", Help: "New."})
	f.AfterCrash().ExpectMetadata(tsdb.Metadata{Metric: "jobs_count", Type: "summary", Help: "New.", Unit: "seconds"})
}

func TestMetadataV2IsKeptByFamily(t *testing.T) {
	f := start(t, version2)
	entries, kinds := []prompb.TimeSeries{histograms("native_count", prompb.FromIntHistogram(now, custom))}, []writev2.Metadata_MetricType{3}
	for kind, metrics := range [][]string{
		1: {"c_total"}, 2: {"g_count"}, 3: {"h_bucket", "h_sum", "h_count"}, 4: {"gh_bucket", "gh_gsum", "gh_gcount"},
		5: {"s", "s_sum", "s_count"}, 6: {"build_info"}, 99: {"newer"},
	} {
		for _, metric := range metrics {
			entries, kinds = append(entries, one(now, 1, "__name__", metric)), append(kinds, writev2.Metadata_MetricType(kind))
		}
	}
	request := toV2(append(entries, up)...)
	for i, kind := range kinds {
		describe(request, i, kind, "Help.", "bytes")
	}
	f.post(compress(marshal(request)), 204, "")
	f.send(204, entries...) // blank metadata erases nothing

	var want []tsdb.Metadata
	for _, family := range [][2]string{
		{"build_info", "info"}, {"c_total", "counter"}, {"g_count", "gauge"}, {"gh", "gaugehistogram"},
		{"h", "histogram"}, {"native_count", "histogram"}, {"newer", "unknown"}, {"s", "summary"},
	} {
		want = append(want, tsdb.Metadata{Metric: family[0], Type: family[1], Help: "Help.", Unit: "bytes"})
	}
	f.AfterCrash().ExpectMetadata(want...)
}

func TestMediaTypes(t *testing.T) {
	f, body := start(t, version1), compress(encode(version1, up))
	f.post(body, 415, "application/json", "Content-Type", "application/json")
	f.post(body, 415, "gzip", "Content-Encoding", "gzip")
	f.post(body, 415, "deflate", "Content-Encoding", "deflate")
	f.Expect()

	f.post(body, 204, "", "Content-Type", `Application/X-Protobuf ; proto="prometheus.WriteRequest"`, "X-Prometheus-Remote-Write-Version", "2.0.0")
	f.post(compress(encode(version2, one(1, 2, "__name__", "up"))), 204, "",
		"Content-Type", `application/x-protobuf; proto="io.prometheus.write.v2.Request"`, "X-Prometheus-Remote-Write-Version", "0.1.0")
	f.Expect(upSample, "up{} @1 2.0")
}

func TestOlderVmagentAsksForZstd(t *testing.T) {
	f := start(t, version1)
	for query, status := range map[string]int{"?get_vm_proto_version=1": 200, "": 405} {
		response, err := http.Get(f.url + query)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, status, response.StatusCode)
	}
	f.url += "?get_vm_proto_version=1"
	require.Equal(t, "1", f.post(nil, 200, "").Body)
	f.send(204, up) // data is never taken for the question
	f.Expect(upSample)
}

func TestBodiesThatCannotBeExpanded(t *testing.T) {
	f := start(t, version2)
	message, huge := encode(version2, up), make([]byte, ingest.MaxBodySize+1)
	f.expectWritten(f.post(message, 400, "neither a snappy block nor a zstd frame"), 0, 0, 0)
	f.post([]byte("\xff\xff\xff\xff\x0f claims 4 GiB"), 400, "neither")
	f.post(zstd.EncodeTo(nil, message)[:20], 400, "zstd")
	f.expectWritten(f.post(compress(huge), 413, "limit"), 0, 0, 0)
	f.post(zstd.EncodeTo(nil, huge), 413, "limit")
	f.post(compress(bytes.Repeat(field(4), maxSymbols+1)), 413, "symbols")
	f.Expect()
}

func TestTooManySamples(t *testing.T) {
	message := field(1, marshal(&prompb.TimeSeries{Labels: up.Labels}), bytes.Repeat(field(2), maxSamples+3))
	a, err := decodeBody(version1, ingesttest.New(t).DB.Appender(), nil, compress(message), fullRoom)
	if err != nil || a.written.samples != maxSamples || a.tally.Count() != 3 {
		t.Errorf("stored %d and refused %v: %v", a.written, a.tally, err)
	}
}

func TestReferencesExpandOnlySoFar(t *testing.T) {
	const size = 1 << 20
	request := toV2(one(now, 1, "__name__", "m", "x", strings.Repeat("x", size)))
	request.Timeseries = slices.Repeat(request.Timeseries, 2*maxExpansion/size)
	start(t, version2).post(compress(marshal(request)), 400, "bytes of text")
}

// References let a small message stand for far more than its sender was given memory for.
func TestDecodingStopsSoonAfterItsRoom(t *testing.T) {
	long := strings.Repeat("x", tsdb.MaxExemplarLabelBytes-1)
	traced := up
	traced.Exemplars = slices.Repeat([]prompb.Exemplar{{Labels: pairs("t", long), Timestamp: now}}, 1000)
	for name, entries := range map[string][]prompb.TimeSeries{
		"exemplars":  {traced},
		"new series": slices.Repeat([]prompb.TimeSeries{one(now, 1, "__name__", "m", "x", long)}, probeSize),
	} {
		appender, small := ingesttest.New(t).DB.Appender(), room{ingest.MaxBodySize, 64 << 10}
		_, err := decodeBody(version2, appender, nil, compress(encode(version2, entries...)), small)
		require.ErrorIs(t, err, errNoRoom, name)
		require.Less(t, appender.Size(), 2*small.samples, name)
	}
}
