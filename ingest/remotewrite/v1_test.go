package remotewrite

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
	"github.com/halitedb/halite/tsdb"
)

func field(number protowire.Number, parts ...[]byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
}

// oddMessage returns a legal message such as no usual sender writes: fields in
// any order, unknown fields, and labels that end like a sample.
func oddMessage(rng *rand.Rand) (message []byte) {
	shuffled := func(fields ...[]byte) [][]byte {
		if rng.IntN(4) == 0 {
			fields = append(fields, [][]byte{field(9, []byte("?")), {10 << 3, 0x80, 1}, {11<<3 | 5, 1, 2, 3, 4}}[rng.IntN(3)])
		}
		if rng.IntN(2) == 0 {
			rng.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
		}
		return fields
	}
	label := func(name, value string) []byte {
		return field(1, shuffled(field(1, []byte(name)), field(2, []byte(value)))...)
	}
	for range 1 + rng.IntN(2*probeSize) {
		fields := [][]byte{label("__name__", "m")}
		if rng.IntN(2) == 0 {
			fields = append(fields, label("a", []string{"b", "\x12\x07\x10abcdef", string(make([]byte, 200))}[rng.IntN(3)]))
		}
		for range rng.IntN(4) {
			sample := prompb.Sample{Timestamp: []int64{0, -5, 1 << 34, now}[rng.IntN(4)] + rng.Int64N(100), Value: float64(rng.IntN(3))}
			fields = append(fields, field(2, shuffled(
				marshal(&prompb.Sample{Value: sample.Value}), marshal(&prompb.Sample{Timestamp: sample.Timestamp}))...))
		}
		message = append(message, field(1, shuffled(fields...)...)...)
	}
	return message
}

func TestAnyLegalEncoding(t *testing.T) {
	for seed := range uint64(30) {
		if !matchesPrompb(t, oddMessage(rand.New(rand.NewPCG(seed, 0)))) {
			t.Errorf("seed %d: a legal message was refused", seed)
		}
	}
}

func FuzzDecodeV1(f *testing.F) {
	f.Add(marshal(&prompb.WriteRequest{Timeseries: []prompb.TimeSeries{up, one(now, 0, "__name__", "up", "a", "b"), one(1, 2, "a", "")}}))
	f.Add(field(1, marshal(&up), marshal(new(one(now+1, 2, "a", "\x12\x07\x10abcdef")))))
	f.Fuzz(func(t *testing.T, message []byte) {
		if len(message) < 1000 { // and so within the limits on labels
			matchesPrompb(t, message)
		}
	})
}

func FuzzDecompress(f *testing.F) {
	f.Add(request(up))
	f.Add(zstd.EncodeTo(nil, marshal(&up)))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := decompress(nil, body)
		if want, wantErr := snappy.DecodeStrict(nil, body); wantErr == nil && (err != nil || !slices.Equal(got, want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// matchesPrompb checks that the decoder stores what Prometheus's own finds in
// message, for new series and for known ones. It reports whether both took it;
// they differ in how much damage they notice.
func matchesPrompb(t *testing.T, message []byte) bool {
	t.Helper()
	backend := ingesttest.New(t)
	for pass := range 2 {
		appender := backend.DB.Appender()
		defer appender.Close()
		w, err := decodeBody(appender, snappy.Encode(nil, message))
		if err != nil && pass > 0 {
			t.Fatalf("refused only the second time: %v", err)
		}
		var request prompb.WriteRequest
		if err != nil || request.Unmarshal(message) != nil {
			return false
		}
		if err := appender.Commit(t.Context()); err != nil {
			t.Fatal(err)
		}
		samples, stored, refused := plainDecode(&request)
		if w.stored != stored || w.tally.Count() != refused {
			t.Fatalf("stored %d and refused %v, want %d and %d", w.stored, w.tally, stored, refused)
		}
		backend.Expect(samples...)
	}
	return true
}

func plainDecode(request *prompb.WriteRequest) (samples []string, stored, refused int) {
	latest := map[string]string{}
	for _, entry := range request.Timeseries {
		refused += len(entry.Exemplars) + len(entry.Histograms)
		set, ok := map[string]string{}, true
		for _, l := range entry.Labels {
			if ok = ok && l.Name != ""; l.Value != "" {
				ok = ok && set[l.Name] == "" && utf8.ValidString(l.Name) && utf8.ValidString(l.Value)
				set[l.Name] = l.Value
			}
		}
		series := labels.FromMap(set)
		for _, s := range entry.Samples {
			if !ok || set[model.MetricNameLabel] == "" || s.Timestamp > time.Now().Add(48*time.Hour).UnixMilli() || s.Timestamp < tsdb.MinTime {
				refused++
				continue
			}
			stored++
			if key := fmt.Sprint(series, s.Timestamp); latest[key] == "" || !value.IsStaleNaN(s.Value) {
				latest[key] = ingesttest.Sample(series, s.Timestamp, column.FloatNumber(s.Value))
			}
		}
	}
	return slices.Collect(maps.Values(latest)), stored, refused
}

// BenchmarkDecode measures samples of known series from the compressed body up
// to the commit.
func BenchmarkDecode(b *testing.B) {
	var entries []prompb.TimeSeries
	for _, r := range ingesttest.Devops() {
		pairs := []string{"__name__", r.Metric}
		for _, tag := range r.Tags {
			pairs = append(pairs, tag[:]...)
		}
		entries = append(entries, one(r.Seconds*1000, float64(r.Value), pairs...))
	}
	message := marshal(&prompb.WriteRequest{Timeseries: entries})
	for _, codec := range []struct {
		name string
		body []byte
	}{{"snappy", snappy.Encode(nil, message)}, {"zstd", zstd.EncodeTo(nil, message)}} {
		b.Run(codec.name, func(b *testing.B) {
			db := ingesttest.New(b).DB
			decode := func() *tsdb.Appender {
				appender := db.Appender()
				if w, err := decodeBody(appender, codec.body); w.stored != len(entries) {
					b.Fatal(w.tally, err)
				}
				return appender
			}
			if err := decode().Commit(b.Context()); err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				decode().Close()
			}
			ingesttest.ReportPerSample(b)
		})
	}
}
