package promapi

import (
	"bufio"
	"io"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/query/internal/jsontext"
)

func encode(t *testing.T, value parser.Value, bufferSize int) string {
	var text strings.Builder
	e := newEncoder(bufio.NewWriterSize(&text, bufferSize))
	e.queryData(value, nil)
	require.NoError(t, e.Flush())
	return text.String()
}

func TestValues(t *testing.T) {
	f := func(value parser.Value, want string) {
		t.Helper()
		require.Equal(t, `{"resultType":"`+string(value.Type())+`","result":`+want+`}`, encode(t, value, 4096))
	}
	exponential := &histogram.FloatHistogram{
		Count: 10, Sum: 2.5, ZeroThreshold: 0.001, ZeroCount: 3,
		PositiveSpans: []histogram.Span{{Offset: 1, Length: 2}}, PositiveBuckets: []float64{0, 5},
		NegativeSpans: []histogram.Span{{Length: 1}}, NegativeBuckets: []float64{2},
	}
	custom := &histogram.FloatHistogram{
		Schema: histogram.CustomBucketsSchema, Count: 3, Sum: 9, CustomValues: []float64{1},
		PositiveSpans: []histogram.Span{{Length: 2}}, PositiveBuckets: []float64{1, 2},
	}
	f(promql.Scalar{T: 1500, V: 1e-7}, `[1.5,"0.0000001"]`)
	f(promql.String{T: 4000, V: `"`}, `[4,"\""]`)
	f(promql.Vector(nil), `[]`)
	f(promql.Matrix(nil), `[]`)
	f(promql.Vector{{T: 1500, F: 1e-7}, {Metric: labels.FromStrings("a", "1", "b.c", "\n"), T: -20, F: math.Inf(1)}},
		`[{"metric":{},"value":[1.500,"1e-07"]},{"metric":{"a":"1","b.c":"\n"},"value":[-0.020,"+Inf"]}]`)
	f(promql.Vector{{T: 1, H: exponential}},
		`[{"metric":{},"histogram":[0.001,{"count":"10","sum":"2.5","buckets":[[1,"-1","-0.5","2"],[3,"-0.001","0.001","3"],[0,"2","4","5"]]}]}]`)
	f(promql.Matrix{{Floats: []promql.FPoint{{T: 1000}}, Histograms: []promql.HPoint{{T: 2000, H: &histogram.FloatHistogram{}}, {T: 3000, H: custom}}}},
		`[{"metric":{},"values":[[1,"0"]],"histograms":[[2,{"count":"0","sum":"0"}],[3,{"count":"3","sum":"9","buckets":[[3,"-Inf","1","1"],[0,"1","+Inf","2"]]}]]}]`)
	f(promql.Matrix{{Floats: []promql.FPoint{{T: math.MinInt64}}}, {}},
		`[{"metric":{},"values":[[-9223372036854775.808,"0"]]},{"metric":{}}]`)
}

// Shared timestamps, repeated values and flushes must not show in the text.
func TestMatrixMatchesPointByPoint(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		matrix := make(promql.Matrix, 1+rng.IntN(5))
		var want []string
		for i := range matrix {
			var points []string
			p := promql.FPoint{T: -2000}
			for range 1 + rng.IntN(100) {
				p.T += 500 * (1 + rng.Int64N(2))
				p.F = []float64{p.F, p.F, -p.F, 0, math.NaN(), rng.Float64()}[rng.IntN(6)]
				matrix[i].Floats = append(matrix[i].Floats, p)
				points = append(points, `[`+string(appendTime(nil, p.T))+`,"`+string(jsontext.AppendFloat(nil, p.F))+`"]`)
			}
			want = append(want, `{"metric":{},"values":[`+strings.Join(points, ",")+`]}`)
		}
		require.Equal(t, `{"resultType":"matrix","result":[`+strings.Join(want, ",")+`]}`, encode(t, matrix, 16<<rng.IntN(8)), "seed %d", seed)
	}
}

func BenchmarkMatrix(b *testing.B) {
	const series, steps = 100, 720
	for name, value := range map[string]func() float64{
		"constant": func() float64 { return 1.0 / 3 },
		"whole":    func() float64 { return float64(rand.IntN(101)) },
		"decimal":  func() float64 { return float64(rand.IntN(100_000)) / 100 },
		"rate":     rand.Float64,
	} {
		matrix := make(promql.Matrix, series)
		for i := range matrix {
			matrix[i].Metric = labels.FromStrings("__name__", "cpu_usage_user", "hostname", "host_"+strconv.Itoa(i))
			for step := range int64(steps) {
				matrix[i].Floats = append(matrix[i].Floats, promql.FPoint{T: 1_700_000_000_000 + step*60_000, F: value()})
			}
		}
		b.Run(name, func(b *testing.B) {
			w := bufio.NewWriterSize(io.Discard, 64<<10)
			for b.Loop() {
				e := newEncoder(w)
				e.queryData(matrix, nil)
				require.NoError(b, e.Flush())
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*series*steps), "ns/point")
		})
	}
}
