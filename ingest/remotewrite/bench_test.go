package remotewrite

import (
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

func devops(more ...string) (entries []prompb.TimeSeries) {
	for _, r := range ingesttest.Devops() {
		labels := []string{"__name__", r.Metric}
		for _, tag := range r.Tags {
			labels = append(labels, tag[:]...)
		}
		entries = append(entries, one(r.Seconds*1000, float64(r.Value), append(labels, more...)...))
	}
	return entries
}

// BenchmarkDecode measures samples of known series from the compressed body up
// to the commit. In 2.0, every entry has metadata.
func BenchmarkDecode(b *testing.B) {
	native := devops()
	for i := range native {
		native[i].Samples, native[i].Histograms = nil, []prompb.Histogram{prompb.FromIntHistogram(now, exponential)}
	}
	ha := Options{ReplicaLabel: "replica"}
	for _, v := range []*version{version1, version2} {
		name, message := "1.0", func(entries []prompb.TimeSeries) []byte { return encode(v, entries...) }
		if v == version2 {
			name, message = "2.0", func(entries []prompb.TimeSeries) []byte {
				request := toV2(entries...)
				for i := range entries {
					describe(request, i, writev2.Metadata_METRIC_TYPE_GAUGE, "The share of CPU time.", "")
				}
				return marshal(request)
			}
		}
		run := func(kind string, opts Options, first, body []byte) {
			b.Run(name+"/"+kind, func(b *testing.B) { benchmarkDecode(b, v, opts, first, body) })
		}
		plain, packed, histograms := compress(message(devops())), zstd.EncodeTo(nil, message(devops())), compress(message(native))
		leader, standby := compress(message(devops("cluster", "eu", "replica", "a"))), compress(message(devops("cluster", "eu", "replica", "b")))
		run("snappy", Options{}, plain, plain)
		run("zstd", Options{}, packed, packed)
		run("histograms", Options{}, histograms, histograms)
		run("leader", ha, leader, leader)
		run("standby", ha, leader, standby)
	}
}

func benchmarkDecode(b *testing.B, v *version, opts Options, first, body []byte) {
	backend, samples := ingesttest.New(b), len(ingesttest.Devops())
	opts.Tables = service.Embed(backend.Store)
	r := New(backend.DB, backend.Refusals, opts)
	appender := backend.DB.Appender()
	if _, err := decodeBody(v, appender, r.newPoll(), first, fullRoom); err != nil || appender.Commit(b.Context()) != nil {
		b.Fatal("cannot store the first request: ", err)
	}
	b.ReportAllocs()
	for b.Loop() {
		appender := backend.DB.Appender()
		if a, err := decodeBody(v, appender, r.newPoll(), body, fullRoom); a.written.total() != samples {
			b.Fatal(a.tally, err)
		}
		appender.Close()
	}
	ingesttest.ReportPerSample(b)
}
