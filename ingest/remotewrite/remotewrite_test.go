package remotewrite

import (
	"bytes"
	"errors"
	"maps"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

const now = 1717200000000

type fixture struct {
	*ingesttest.Backend
	t   *testing.T
	url string
}

func start(t *testing.T) fixture {
	backend := ingesttest.New(t)
	return fixture{backend, t, httpkittest.Serve(t, New(backend.DB, backend.Refusals, Options{}).Routes()...) + "/api/v1/write"}
}

// post sends body and checks the answer's status and that its text holds want.
func (f fixture) post(body []byte, status int, want string, header ...string) ingesttest.Answer {
	f.t.Helper()
	got := ingesttest.Post(f.t, f.url, bytes.NewReader(body), header...)
	if got.Status != status || !strings.Contains(got.Body, want) {
		f.t.Errorf("with %q: got %d %q, want %d %q", header, got.Status, got.Body, status, want)
	}
	return got
}

// one returns an entry with one sample. Its labels are names and values.
func one(t int64, v float64, labels ...string) prompb.TimeSeries {
	entry := prompb.TimeSeries{Samples: []prompb.Sample{{Timestamp: t, Value: v}}}
	for pair := range slices.Chunk(labels, 2) {
		entry.Labels = append(entry.Labels, prompb.Label{Name: pair[0], Value: pair[1]})
	}
	return entry
}

func marshal(m interface{ Marshal() ([]byte, error) }) []byte {
	data, err := m.Marshal()
	if err != nil {
		panic(err)
	}
	return data
}

func request(entries ...prompb.TimeSeries) []byte {
	return snappy.Encode(nil, marshal(&prompb.WriteRequest{Timeseries: entries}))
}

var (
	up       = one(now, 1, "__name__", "up")
	upSample = "up{} @1717200000000 1.0"
)

func TestValuesAndTimesAreKeptExactly(t *testing.T) {
	f := start(t)
	entry := one(0, 0, "__name__", "m")
	for i, v := range []float64{0, 2.33, math.Inf(1), 2.964393875e-314, math.Float64frombits(value.StaleNaN)} {
		entry.Samples = append(entry.Samples, prompb.Sample{Timestamp: now - int64(i), Value: v})
	}
	for range 2 { // a retry changes nothing
		f.post(request(entry, one(-1, -1, "__name__", "m")), 204, "")
		f.AfterCrash().Expect("m{} @-1 -1.0", "m{} @0 0.0", "m{} @1717200000000 0.0", "m{} @1717199999999 2.33", "m{} @1717199999998 +Inf",
			"m{} @1717199999997 2.964393875e-314", "m{} @1717199999996 NaN(0x7ff0000000000002)")
	}
}

func TestSpellingsOfOneSeries(t *testing.T) {
	f := start(t)
	f.post(request(
		one(1, 1, "__name__", "a.b", "x", "北\n\x00", "y z", "2"),
		one(2, 2, "y z", "2", "x", "北\n\x00", "__name__", "a.b"),
		one(2, 3, "__name__", "a.b", "empty", "", "x", "北\n\x00", "y z", "2"),
	), 204, "")
	f.Expect(`a.b{x="北\n\x00", "y z"="2"} @1 1.0`, `a.b{x="北\n\x00", "y z"="2"} @2 3.0`)
}

func TestBadSeriesCostOnlyThemselves(t *testing.T) {
	for name, bad := range map[string]prompb.TimeSeries{
		"repeated name": one(now, 1, "__name__", "m", "job", "a", "job", "b"),
		"empty name":    one(now, 1, "__name__", "m", "job", "a", "", "b"),
		"invalid UTF-8": one(now, 1, "__name__", "m", "job", "a", "x", "\xff"),
		"no metric":     one(now, 1, "job", "a"),
		"empty metric":  one(now, 1, "__name__", "", "job", "a"),
		"too long":      one(now, 1, "__name__", "m", "job", "a", "x", strings.Repeat("x", 1<<20)),
		"far ahead":     one(time.Now().UnixMicro(), 1, "__name__", "m", "job", "a"),
	} {
		t.Run(name, func(t *testing.T) {
			f := start(t)
			got := f.post(request(bad, up, bad), 400, "stored 1, refused 2\n2 refused (")
			if !strings.Contains(got.Body, `job="a"`) || len(got.Body) > 1024 {
				t.Errorf("the answer should name the series within 1 KiB: %s", got.Body)
			}
			f.AfterCrash().Expect(upSample)
			if got := slices.Collect(maps.Values(f.Refused())); !slices.Equal(got, []int{2}) {
				t.Errorf("refusals are %v", f.Refused())
			}
		})
	}
}

func TestHistogramsAndExemplarsAreRefusedByName(t *testing.T) {
	f := start(t)
	entry := up
	entry.Exemplars = []prompb.Exemplar{{Value: 1, Timestamp: now}}
	entry.Histograms = []prompb.Histogram{{Timestamp: now}, {Timestamp: now + 1}}
	for range 2 {
		f.post(request(entry), 400, "1 refused (exemplar): exemplars are not supported; for example {__name__=\"up\"}\n"+
			"2 refused (native_histogram): native histograms are not supported")
	}
	f.Expect(upSample)
}

func TestRequestsWithoutSamples(t *testing.T) {
	f := start(t)
	f.post(nil, 204, "")
	f.post(request(), 204, "")
	f.post(request(prompb.TimeSeries{Labels: up.Labels}), 204, "")
	f.post(snappy.Encode(nil, marshal(&prompb.WriteRequest{Metadata: []prompb.MetricMetadata{{MetricFamilyName: "up"}}})), 204, "")
	f.Expect()
	if got := f.Refused(); len(got) > 0 {
		t.Errorf("refusals are %v", got)
	}
}

func TestMediaTypes(t *testing.T) {
	f := start(t)
	f.post(request(up), 415, "application/json", "Content-Type", "application/json")
	f.post(request(up), 415, "gzip", "Content-Encoding", "gzip")
	v2 := snappy.Encode(nil, marshal(&writev2.Request{
		Symbols:    []string{"", "__name__", "up"},
		Timeseries: []writev2.TimeSeries{{LabelsRefs: []uint32{1, 2}, Samples: []writev2.Sample{{Value: 1}}}},
	}))
	f.post(v2, 415, "send remote write 1.0", "Content-Type", "application/x-protobuf;proto=io.prometheus.write.v2.Request")
	f.post(v2, 400, "looks like remote write 2.0", "Content-Type", "application/x-protobuf")
	f.Expect()

	f.post(request(up), 204, "", "Content-Type", `Application/X-Protobuf ; proto="prometheus.WriteRequest"`,
		"X-Prometheus-Remote-Write-Version", "2.0.0")
	f.Expect(upSample)
}

func TestEitherCodecUnderEitherName(t *testing.T) {
	packed := zstd.EncodeTo(nil, marshal(&prompb.WriteRequest{Timeseries: []prompb.TimeSeries{up}}))
	for _, body := range [][]byte{request(up), packed} {
		for _, encoding := range []string{"snappy", "zstd"} {
			f := start(t)
			f.post(body, 204, "", "Content-Encoding", encoding)
			f.Expect(upSample)
		}
	}
}

func TestBrokenBodiesStoreNothing(t *testing.T) {
	f := start(t)
	message := marshal(&prompb.WriteRequest{Timeseries: slices.Repeat([]prompb.TimeSeries{one(now, 1, "__name__", "m")}, 3*probeSize)})
	f.post(snappy.Encode(nil, message[:len(message)-3]), 400, "not a prometheus.WriteRequest")
	f.post(message, 400, "neither a snappy block nor a zstd frame")
	f.post([]byte("\xff\xff\xff\xff\x0f claims 4 GiB"), 400, "neither")
	f.post(zstd.EncodeTo(nil, message)[:20], 400, "zstd")

	huge := make([]byte, ingest.MaxBodySize+1)
	f.post(snappy.Encode(nil, huge), 413, "limit")
	f.post(zstd.EncodeTo(nil, huge), 413, "limit")

	f.post(request(up), 204, "")
	f.Expect(upSample)
}

func TestTooManySamples(t *testing.T) {
	f := start(t)
	message := field(1, marshal(&prompb.TimeSeries{Labels: up.Labels}), bytes.Repeat(field(2), maxSamples+3))
	w, err := decodeBody(f.DB.Appender(), snappy.Encode(nil, message))
	if err != nil || w.stored != maxSamples || w.tally.Count() != 3 {
		t.Errorf("stored %d and refused %v: %v", w.stored, w.tally, err)
	}
}

func TestFailedSyncOutranksBadData(t *testing.T) {
	f := start(t)
	f.OnSync(func() error { return errors.New("disk on fire") })
	if got := f.post(request(up, one(now, 1)), http.StatusServiceUnavailable, "disk on fire"); got.Header.Get("Retry-After") == "" {
		t.Error("no Retry-After")
	}
}
