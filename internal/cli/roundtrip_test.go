package cli

import (
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/exemplar"
	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/model/value"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/dump"
)

func pick[T any](rng *rand.Rand, items ...T) T { return items[rng.IntN(len(items))] }

func randomFloat(rng *rand.Rand) float64 {
	return math.Float64frombits(pick(rng, rng.Uint64(), rng.Uint64()|0x7ff<<52, rng.Uint64()>>12, 1<<63, value.StaleNaN,
		math.Float64bits(math.Inf(1)), math.Float64bits(float64(rng.IntN(1000))/100), math.Float64bits(float64(rng.Int64()>>rng.IntN(64)))))
}

func randomText(rng *rand.Rand) string {
	return pick(rng, "a", "end", "sys.cpu", "\x00\r\n", `"\u0041\`, "\ufeff\u2028", "😀 Zürich") + strconv.Itoa(rng.IntN(3))
}

func randomHistogram(rng *rand.Rand) tsdb.Histogram {
	a, b := rng.Int64N(1<<60), rng.Int64N(100)
	h := &histogram.Histogram{
		CounterResetHint: histogram.CounterResetHint(rng.IntN(4)), Count: uint64(a + b), Sum: rng.NormFloat64(),
		PositiveSpans: []histogram.Span{{Length: 1}, {Offset: 1, Length: 1}}, PositiveBuckets: []int64{a, b - a},
	}
	if rng.IntN(3) == 0 {
		h.Schema, h.CustomValues = histogram.CustomBucketsSchema, []float64{-1, rng.Float64(), 2}
	} else {
		h.Schema, h.ZeroThreshold, h.ZeroCount, h.Count = rng.Int32N(13)-4, rng.Float64(), 2, h.Count+5
		h.NegativeSpans, h.NegativeBuckets = []histogram.Span{{Offset: -rng.Int32N(9), Length: 1}}, []int64{3}
	}
	if rng.IntN(2) == 0 {
		return tsdb.Histogram{Float: h.ToFloat(nil)}
	}
	return tsdb.Histogram{Int: h}
}

func fillRandomly(t *testing.T, db *tsdb.DB, rng *rand.Rand) {
	a := db.Appender()
	defer a.Close()
	for range 20 {
		metric, other := []byte(randomText(rng)), []byte(randomText(rng))
		ref, err := a.Resolve(tsdb.Fingerprint{rng.Uint64(), rng.Uint64()}, []tsdb.Label{{Name: []byte("__name__"), Value: metric}, {Name: other, Value: other}})
		require.NoError(t, err)
		require.NoError(t, a.SetMetadata(metric, []byte(pick(rng, "counter", "gauge", "")), other, []byte(pick(rng, "", "bytes"))))
		base, spread := pick(rng, tsdb.MinTime, -86_400_001, int64(1.7e12)), pick[int64](rng, 10, 1e4, 3e8)
		for range pick(rng, 0, 1, 50, 50, 50, 3000) {
			at := base + rng.Int64N(spread)
			switch rng.IntN(4) {
			case 0:
				require.NoError(t, a.AppendHistogram(ref, at, randomHistogram(rng)))
			case 1:
				require.NoError(t, a.Append(ref, at, column.IntNumber(int64(rng.Uint64())>>rng.IntN(64))))
			default:
				require.NoError(t, a.Append(ref, at, column.FloatNumber(randomFloat(rng))))
			}
			a.AppendStart(ref, at, pick(rng, 0, at-rng.Int64N(1000)))
		}
		for range rng.IntN(4) {
			e := exemplar.Exemplar{Ts: base + rng.Int64N(spread), Value: randomFloat(rng), Labels: labels.FromStrings(randomText(rng), randomText(rng))}
			require.NoError(t, a.AppendExemplar(ref, e))
		}
	}
	require.NoError(t, a.Commit(t.Context()))
}

// contents describes a database without the help of the export format.
func contents(t *testing.T, db *tsdb.DB) map[string]string {
	metadata, err := db.Metadata(t.Context(), "")
	require.NoError(t, err)
	all := map[string]string{"metadata": fmt.Sprintf("%q", metadata)}
	series, err := db.Select(t.Context(), column.AllTime())
	require.NoError(t, err)
	reader, err := db.NewReader(column.AllTime())
	require.NoError(t, err)
	defer reader.Close()
	for _, s := range series {
		var text strings.Builder
		var samples tsdb.Samples
		require.NoError(t, reader.Read(&s, &samples))
		starts, err := reader.Starts(&s, &samples, nil)
		require.NoError(t, err)
		starts = append(starts, make([]int64, samples.Len())...)
		for i, at := range samples.Times {
			fmt.Fprintln(&text, at, samples.At(i), starts[i])
		}
		histograms, err := reader.Histograms(&s, &samples)
		require.NoError(t, err)
		for _, h := range histograms {
			fmt.Fprintf(&text, "%#v %#v\n", h.Int, h.Float)
		}
		exemplars, err := reader.Exemplars(&s)
		require.NoError(t, err)
		for _, e := range exemplars {
			fmt.Fprintln(&text, e.Ts, math.Float64bits(e.Value), e.Labels)
		}
		all[s.Labels.String()] = text.String()
	}
	return all
}

func TestRoundTripIsExact(t *testing.T) {
	for seed := range uint64(5) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			from, to := newFixture(t), newFixture(t)
			fillRandomly(t, from.db, rand.New(rand.NewPCG(seed, 0)))
			text, want := from.export(Selection{}), contents(t, from.db)
			for range 2 {
				to.mustLoad(text)
				require.Equal(t, want, contents(t, to.db))
			}
			require.Equal(t, text, to.export(Selection{}))
		})
	}
}

// BenchmarkMove times client and server together, on a day of 500 gauges with
// two decimals, scraped every 15 s.
func BenchmarkMove(b *testing.B) {
	const series, length = 500, 5760
	var text strings.Builder
	w, rng := dump.NewWriter(&text), rand.New(rand.NewPCG(1, 0))
	w.Header()
	for i := range series {
		var samples dump.Samples
		for j := range int64(length) {
			samples.Append(1767225600000+j*15000, column.FloatNumber(float64(rng.IntN(10000))/100))
		}
		w.Samples(labels.FromStrings("__name__", "cpu_usage", "host", strconv.Itoa(i)), &samples)
	}
	w.End()
	run := func(b *testing.B, move func()) {
		for b.Loop() {
			move()
		}
		b.ReportMetric(float64(b.N)*series*length/b.Elapsed().Seconds(), "samples/s")
	}
	b.Run("import", func(b *testing.B) { run(b, func() { newFixture(b).mustLoad(text.String()) }) })
	b.Run("export", func(b *testing.B) {
		f := newFixture(b)
		f.mustLoad(text.String())
		require.NoError(b, f.store.Flush(b.Context()))
		run(b, func() {
			require.NoError(b, Export(b.Context(), Env{Addr: f.addr, Stdout: io.Discard}, Selection{}, formatHalite, "-"))
		})
	})
}
