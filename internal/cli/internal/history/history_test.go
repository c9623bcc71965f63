package history

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/golang/snappy"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/prompb"
	"github.com/prometheus/prometheus/tsdb/chunkenc"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/tsdb/dump"
)

var seriesLabels = []prompb.Label{{Name: "__name__", Value: "m"}}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func chunkFrame(times []int64) []byte {
	chunk := chunkenc.NewXORChunk()
	appender := must(chunk.Appender())
	for _, t := range times {
		appender.Append(0, t, 1)
	}
	message := must((&prompb.ChunkedReadResponse{ChunkedSeries: []*prompb.ChunkedSeries{
		{Labels: seriesLabels, Chunks: []prompb.Chunk{{Type: prompb.Chunk_XOR, Data: chunk.Bytes()}}},
	}}).Marshal())
	frame := binary.AppendUvarint(nil, uint64(len(message)))
	return append(binary.BigEndian.AppendUint32(frame, crc32.Checksum(message, castagnoli)), message...)
}

// fakeSource has one series. It streams whole chunks, newest first and breaking
// off now and then, or else gives a limited number of samples.
type fakeSource struct {
	times    []int64
	streams  bool
	requests atomic.Int64
}

func (s *fakeSource) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var request prompb.ReadRequest
	_ = request.Unmarshal(must(snappy.Decode(nil, must(io.ReadAll(r.Body)))))
	span := column.Span{From: request.Queries[0].StartTimestampMs, To: request.Queries[0].EndTimestampMs}
	var body []byte
	if n := s.requests.Add(1); s.streams {
		for times := range slices.Chunk(s.times, 7) {
			if span.Overlaps(column.Span{From: times[0], To: times[len(times)-1]}) {
				body = append(chunkFrame(times), body...)
			}
		}
		if n%5 == 0 && len(body) > 0 {
			body = body[:len(body)-1]
		}
		w.Header().Set("Content-Type", "application/x-streamed-protobuf; proto=prometheus.ChunkedReadResponse")
		_, _ = w.Write(body)
		return
	}
	series := &prompb.TimeSeries{Labels: seriesLabels}
	for _, t := range s.times {
		switch {
		case !span.Contains(t):
		case t%2 == 0:
			series.Samples = append(series.Samples, prompb.Sample{Timestamp: t})
		default:
			series.Histograms = append(series.Histograms, prompb.FromIntHistogram(t, &histogram.Histogram{}))
		}
	}
	if len(series.Samples)+len(series.Histograms) > 20 {
		http.Error(w, "exceeded sample limit (20)", http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/x-protobuf")
	_, _ = w.Write(snappy.Encode(nil, must((&prompb.ReadResponse{Results: []*prompb.QueryResult{{Timeseries: []*prompb.TimeSeries{series}}}}).Marshal())))
}

func TestCopyFindsEverySampleInFewRequests(t *testing.T) {
	for seed := range uint64(8) {
		rng := rand.New(rand.NewPCG(seed, 0))
		source := &fakeSource{streams: seed%2 == 0}
		for range 3 { // bursts that lie decades apart
			at := rng.Int64N(2e12) - 2e11
			for range 100 {
				at += 1 + rng.Int64N(300_000)
				source.times = append(source.times, at)
			}
		}
		slices.Sort(source.times)
		span, want := column.AllTime(), source.times
		if seed >= 4 {
			span, want = column.Span{From: want[10], To: want[250]}, want[10:251]
		}
		server := httptest.NewServer(source)
		t.Cleanup(server.Close)

		var got []int64
		require.NoError(t, Copy(t.Context(), must(client.New(server.URL, nil)), span, nil, func(column.Span) {},
			func(_ labels.Labels, samples *dump.Samples) error {
				got = append(got, samples.Times...)
				return nil
			}))
		slices.Sort(got)
		require.Equal(t, want, slices.Compact(got), "seed %d", seed)
		require.Less(t, source.requests.Load(), int64(250), "seed %d", seed)
	}
}

func TestAChunkCannotClaimBillionsOfBuckets(t *testing.T) {
	frame := "\n$1000A02A0000000\x12\x13\x18\x02\"\r0000X\xff\xff\xff\xff000000"
	require.ErrorContains(t, new(decoder).readFrame([]byte(frame)), "more buckets than it can hold")

	// Empty buckets are the cheapest that there are, at one bit each.
	chunk := chunkenc.NewHistogramChunk()
	h := &histogram.Histogram{ZeroThreshold: 0.3, Schema: 8, PositiveSpans: []histogram.Span{{Offset: -900, Length: 5000}}, PositiveBuckets: make([]int64, 5000)}
	_, _, _, err := must(chunk.Appender()).AppendHistogram(nil, 0, 1, h, true)
	require.NoError(t, err)
	require.NoError(t, checkLayout(chunk.Encoding(), chunk.Bytes()))
	require.Error(t, checkLayout(chunk.Encoding(), chunk.Bytes()[:600]))
}

func FuzzDecoder(f *testing.F) {
	frame := chunkFrame([]int64{1, 5, 50})
	f.Add(frame)
	f.Add(frame[1+crc32.Size:])
	f.Fuzz(func(t *testing.T, data []byte) {
		span := column.Span{From: 2, To: 10}
		fresh := func() *decoder {
			return &decoder{span: span, limit: 1 << 20, visit: func(series labels.Labels, samples *dump.Samples) error {
				require.False(t, slices.ContainsFunc(samples.Times, func(t int64) bool { return !span.Contains(t) }))
				dump.NewWriter(io.Discard).Samples(series, samples)
				return nil
			}}
		}
		_ = fresh().readChunks(bytes.NewReader(data))
		_ = fresh().readFrame(data)
		_ = fresh().readSamples(bytes.NewReader(snappy.Encode(nil, data)))
	})
}
