package remotewrite

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/prometheus/prometheus/prompb"
	writev2 "github.com/prometheus/prometheus/prompb/io/prometheus/write/v2"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

// An oddSender writes legal messages such as no usual sender does: with fields
// in any order, unknown fields, unpacked lists, and labels that end like a sample.
type oddSender struct {
	*rand.Rand
	version *version
	symbols writev2.SymbolsTable
}

func (o *oddSender) shuffled(fields ...[]byte) [][]byte {
	if o.IntN(4) == 0 {
		fields = append(fields, [][]byte{field(9, []byte("?")), {10 << 3, 0x80, 1}, {11<<3 | 5, 1, 2, 3, 4}}[o.IntN(3)])
	}
	if o.IntN(2) == 0 {
		o.Shuffle(len(fields), func(i, j int) { fields[i], fields[j] = fields[j], fields[i] })
	}
	return fields
}

func (o *oddSender) label(name, value string) []byte {
	if o.version == version1 {
		return field(1, o.shuffled(field(1, []byte(name)), field(2, []byte(value)))...)
	}
	n, v := protowire.AppendVarint(nil, uint64(o.symbols.Symbolize(name))), protowire.AppendVarint(nil, uint64(o.symbols.Symbolize(value)))
	return [][]byte{field(1, n, v), slices.Concat([]byte{1 << 3}, n, field(1, v))}[o.IntN(2)]
}

func (o *oddSender) entry() []byte {
	fields := [][]byte{o.label("__name__", "m")}
	if o.IntN(2) == 0 {
		fields = append(fields, o.label("a", []string{"b", "\x12\x07\x10abcdef", string(make([]byte, 200))}[o.IntN(3)]))
	}
	for range o.IntN(4) {
		t, v := []int64{0, -5, 1 << 34, now}[o.IntN(4)]+o.Int64N(100), float64(o.IntN(3))
		switch o.IntN(8) {
		case 0:
			fields = append(fields, field(protowire.Number(o.version.histogram>>3), marshal(new(writev2.FromIntHistogram(o.Int64N(2), t+200, custom)))))
		case 1:
			fields = append(fields, field(protowire.Number(o.version.exemplar>>3),
				o.shuffled(o.label("trace", "t"), marshal(&prompb.Exemplar{Value: v}), marshal(&prompb.Exemplar{Timestamp: t}))...))
		default:
			fields = append(fields, field(2, o.shuffled(
				marshal(&writev2.Sample{Value: v}), marshal(&writev2.Sample{Timestamp: t, StartTimestamp: o.Int64N(4) / 3}))...))
		}
	}
	return slices.Concat(o.shuffled(fields...)...)
}

func (o *oddSender) message() []byte {
	for i := range []int{0, 120, 17_000}[o.IntN(3)] { // for references of each length
		o.symbols.Symbolize(string(rune(i + 1000)))
	}
	var series []byte
	for range 1 + o.IntN(2*probeSize) {
		series = append(series, field(seriesField(o.version), o.entry())...)
	}
	if o.version == version1 {
		return series
	}
	return slices.Concat(o.shuffled(series, marshal(&writev2.Request{Symbols: o.symbols.Symbols()}))...)
}

func seriesField(v *version) protowire.Number {
	return map[*version]protowire.Number{version1: 1, version2: 5}[v]
}

func TestAnyLegalEncoding(t *testing.T) {
	inBothVersions(t, func(t *testing.T, v *version) {
		for seed := range uint64(20) {
			sender := oddSender{rand.New(rand.NewPCG(seed, 0)), v, writev2.NewSymbolTable()}
			if !matchesPrompb(t, v, sender.message()) {
				t.Errorf("seed %d: a legal message was refused", seed)
			}
		}
	})
}

var seedEntries = []prompb.TimeSeries{
	up, one(now, 0, "__name__", "up", "cluster", "c", "replica", "a"), one(1, 2, "a", ""),
	histograms("h", prompb.FromIntHistogram(now, exponential), prompb.FromFloatHistogram(1, custom.ToFloat(nil))),
	{Labels: up.Labels, Exemplars: []prompb.Exemplar{{Labels: pairs("trace", "a"), Value: 1, Timestamp: now}}},
}

func FuzzDecodeV1(f *testing.F) {
	f.Add(marshal(&prompb.WriteRequest{Timeseries: seedEntries, Metadata: []prompb.MetricMetadata{{MetricFamilyName: "up", Type: 2, Help: "Up."}}}))
	f.Add(field(1, marshal(&up), marshal(new(one(now+1, 2, "a", "\x12\x07\x10abcdef")))))
	fuzzAgainstPrompb(f, version1)
}

func FuzzDecodeV2(f *testing.F) {
	request := toV2(seedEntries...)
	describe(request, 0, writev2.Metadata_METRIC_TYPE_GAUGE, "Up.", "ratio")
	request.Timeseries[1].Samples[0].StartTimestamp = 5
	f.Add(marshal(request))
	fuzzAgainstPrompb(f, version2)
}

func fuzzAgainstPrompb(f *testing.F, v *version) {
	db := ingesttest.New(f).DB // never committed to; most inputs are not worth a database each
	f.Fuzz(func(t *testing.T, message []byte) {
		appender := db.Appender()
		defer appender.Close()
		if _, err := decodeBody(v, appender, nil, compress(message), fullRoom); err == nil && len(message) < 500 { // and so within the limits on labels
			matchesPrompb(t, v, message)
		}
	})
}

// FuzzOriginV1 holds the shortcut to the HA labels to the full decoder.
func FuzzOriginV1(f *testing.F) {
	f.Add(marshal(&seedEntries[1]))
	f.Fuzz(func(t *testing.T, data []byte) {
		got, content := originV1(data, "cluster", "replica")
		var entry, rest prompb.TimeSeries
		if entry.Unmarshal(data) != nil || !slices.Equal(marshal(&entry), data) {
			return
		}
		var want origin
		for _, l := range entry.Labels {
			if field := map[string]*[]byte{"cluster": &want.cluster, "replica": &want.replica}[l.Name]; field != nil {
				want.set(field, []byte(l.Value))
			}
		}
		if _, err := appendLabelsV1(nil, data); err == nil {
			require.Equal(t, want, got)
			require.NoError(t, rest.Unmarshal(content))
			require.Len(t, rest.Samples, len(entry.Samples))
		}
	})
}

func FuzzDecompress(f *testing.F) {
	f.Add(compress(encode(version1, up)))
	f.Add(zstd.EncodeTo(nil, marshal(&up)))
	f.Fuzz(func(t *testing.T, body []byte) {
		got, err := decompress(nil, body, fullRoom.message)
		if want, wantErr := snappy.DecodeStrict(nil, body); wantErr == nil && (err != nil || !slices.Equal(got, want)) {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	})
}

// matchesPrompb checks that the decoder stores what Prometheus's own finds in
// message, for new series and for known ones. It reports whether both took it;
// they differ in how much damage they notice.
func matchesPrompb(t *testing.T, v *version, message []byte) bool {
	t.Helper()
	backend := ingesttest.New(t)
	for pass := range 2 {
		appender := backend.DB.Appender()
		defer appender.Close()
		got, err := decodeBody(v, appender, nil, compress(message), fullRoom)
		if err != nil && pass > 0 {
			t.Fatalf("refused only the second time: %v", err)
		}
		if err != nil {
			return false
		}
		plain := ingesttest.New(t)
		want, ok := writePlainly(t, plain.DB, v, message)
		if !ok {
			return false
		}
		require.NoError(t, appender.Commit(t.Context()))
		require.Equal(t, want.written, got.written)
		require.Equal(t, want.refused, got.tally.Count(), got.tally)
		backend.Expect(plain.Samples()...)
		metadata, err := plain.DB.Metadata(t.Context(), "")
		require.NoError(t, err)
		backend.ExpectMetadata(metadata...)
	}
	return true
}
