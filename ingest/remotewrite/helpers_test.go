package remotewrite

import (
	"bytes"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

const now = 1717200000000

var (
	up       = one(now, 1, "__name__", "up")
	upSample = "up{} @1717200000000 1.0"
)

// A fixture is a Receiver on a real port, and a sender of one version.
type fixture struct {
	*ingesttest.Backend
	t       *testing.T
	url     string
	version *version
}

func start(t *testing.T, v *version) fixture { return serve(t, v, ingesttest.New(t), Options{}) }

func serve(t *testing.T, v *version, backend *ingesttest.Backend, opts Options) fixture {
	opts.Tables = service.Embed(backend.Store)
	return fixture{backend, t, httpkittest.Serve(t, New(backend.DB, backend.Refusals, opts).Routes()...) + path, v}
}

func inBothVersions(t *testing.T, test func(*testing.T, *version)) {
	t.Run("1.0", func(t *testing.T) { test(t, version1) })
	t.Run("2.0", func(t *testing.T) { test(t, version2) })
}

// post sends body and checks the answer's status and that its text holds want.
func (f fixture) post(body []byte, status int, want string, header ...string) ingesttest.Answer {
	f.t.Helper()
	if f.version == version2 {
		header = append([]string{"Content-Type", protobufType + ";proto=" + version2.message}, header...)
	}
	got := ingesttest.Post(f.t, f.url, bytes.NewReader(body), header...)
	if got.Status != status || !strings.Contains(got.Body, want) {
		f.t.Errorf("with %q: got %d %q, want %d %q", header, got.Status, got.Body, status, want)
	}
	return got
}

// send posts entries in the fixture's version, and checks the answer's status.
func (f fixture) send(status int, entries ...prompb.TimeSeries) ingesttest.Answer {
	f.t.Helper()
	return f.post(compress(encode(f.version, entries...)), status, "")
}

// expectWritten checks the written counts, which only 2.0 reports.
func (f fixture) expectWritten(answer ingesttest.Answer, samples, histograms, exemplars int) {
	f.t.Helper()
	for kind, n := range map[string]int{"Samples": samples, "Histograms": histograms, "Exemplars": exemplars} {
		want := strconv.Itoa(n)
		if f.version == version1 {
			want = ""
		}
		if got := answer.Header.Get("X-Prometheus-Remote-Write-" + kind + "-Written"); got != want {
			f.t.Errorf("%s written: got %q, want %q", kind, got, want)
		}
	}
}

// one returns an entry with one sample. Its labels are names and values.
func one(t int64, v float64, labels ...string) prompb.TimeSeries {
	return prompb.TimeSeries{Labels: pairs(labels...), Samples: []prompb.Sample{{Timestamp: t, Value: v}}}
}

func pairs(namesAndValues ...string) (labels []prompb.Label) {
	for pair := range slices.Chunk(namesAndValues, 2) {
		labels = append(labels, prompb.Label{Name: pair[0], Value: pair[1]})
	}
	return labels
}

func encode(v *version, entries ...prompb.TimeSeries) []byte {
	if v == version1 {
		return marshal(&prompb.WriteRequest{Timeseries: entries})
	}
	return marshal(toV2(entries...))
}

func toV2(entries ...prompb.TimeSeries) *writev2.Request {
	symbols := writev2.NewSymbolTable()
	refs := func(labels []prompb.Label) (refs []uint32) {
		for _, l := range labels {
			refs = append(refs, symbols.Symbolize(l.Name), symbols.Symbolize(l.Value))
		}
		return refs
	}
	var request writev2.Request
	for _, entry := range entries {
		series := writev2.TimeSeries{LabelsRefs: refs(entry.Labels), Histograms: make([]writev2.Histogram, len(entry.Histograms))}
		for _, s := range entry.Samples {
			series.Samples = append(series.Samples, writev2.Sample{Value: s.Value, Timestamp: s.Timestamp})
		}
		for i, h := range entry.Histograms {
			if err := series.Histograms[i].Unmarshal(marshal(&h)); err != nil {
				panic(err)
			}
			series.Histograms[i].Sum, series.Histograms[i].ZeroThreshold = h.Sum, h.ZeroThreshold // Marshal leaves out a -0
		}
		for _, e := range entry.Exemplars {
			series.Exemplars = append(series.Exemplars, writev2.Exemplar{LabelsRefs: refs(e.Labels), Value: e.Value, Timestamp: e.Timestamp})
		}
		request.Timeseries = append(request.Timeseries, series)
	}
	request.Symbols = symbols.Symbols()
	return &request
}

// describe gives one of a request's series metadata.
func describe(request *writev2.Request, series int, kind writev2.Metadata_MetricType, help, unit string) {
	ref := func(text string) uint32 {
		if !slices.Contains(request.Symbols, text) {
			request.Symbols = append(request.Symbols, text)
		}
		return uint32(slices.Index(request.Symbols, text))
	}
	request.Timeseries[series].Metadata = writev2.Metadata{Type: kind, HelpRef: ref(help), UnitRef: ref(unit)}
}

func marshal(m interface{ Marshal() ([]byte, error) }) []byte {
	data, err := m.Marshal()
	if err != nil {
		panic(err)
	}
	return data
}

func compress(message []byte) []byte { return snappy.Encode(nil, message) }

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}
