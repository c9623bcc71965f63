package window

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// prometheusValue evaluates one step of a call with Prometheus's own function.
func prometheusValue(name string, call Call, step int, times []int64, values []float64) float64 {
	end := call.Ends().Time(step)
	var points []promql.FPoint
	for i, t := range times {
		if end-call.Width < t && t <= end && !IsAbsent(values[i]) {
			points = append(points, promql.FPoint{T: t, F: values[i]})
		}
	}
	if len(points) == 0 {
		return Absent()
	}
	args := parser.Expressions{&parser.MatrixSelector{
		Range:          time.Duration(call.Width) * time.Millisecond,
		VectorSelector: &parser.VectorSelector{Offset: time.Duration(call.Offset) * time.Millisecond},
	}}
	result, _ := promql.FunctionCalls[name]([]promql.Vector{{{F: call.Param}}}, promql.Matrix{{Floats: points}}, args, &promql.EvalNodeHelper{Ts: call.Grid.Time(step)})
	if len(result) == 0 {
		return Absent()
	}
	return result[0].F
}

func randomTimes(rng *rand.Rand) []int64 {
	times, jitter := make([]int64, 1+rng.IntN(120)), 1+rng.Int64N(2)*rng.Int64N(3000)
	t := rng.Int64N(200_000) - 100_000
	for i := range times {
		t += 1000 + rng.Int64N(jitter)
		times[i] = t
	}
	return times
}

func randomValues(rng *rand.Rand, n int) []float64 {
	shapes := []func(previous float64) float64{
		func(v float64) float64 { return v + float64(rng.IntN(9)) },
		func(v float64) float64 { return v + float64(rng.IntN(5)-2) },
		func(v float64) float64 { return math.Mod(v+rng.Float64(), 7) },
		func(float64) float64 { return float64(rng.Int64N(1 << 51)) },
		func(float64) float64 { return rng.NormFloat64() * math.Pow(10, float64(rng.IntN(40)-20)) },
		func(float64) float64 { return 0.1 },
	}
	odd := []float64{Absent(), 0.3, math.NaN(), math.Inf(1), math.Inf(-1), math.MaxFloat64}
	next, oddities := shapes[rng.IntN(len(shapes))], rng.IntN(len(odd)+1)
	values, v := make([]float64, n), 0.0
	for i := range values {
		v = next(v)
		values[i] = v
		if oddities > 0 && rng.IntN(12) == 0 {
			values[i] = odd[rng.IntN(oddities)]
		}
	}
	return values
}

func TestFunctionsMatchPrometheusExactly(t *testing.T) {
	for name, function := range rangeFunctions {
		rng := rand.New(rand.NewPCG(1, 0))
		for range 60 {
			call := Call{
				Function: function,
				Param:    float64(rng.IntN(21)) / 20,
				Grid:     NewGrid(-50_000, 150_000, 1000*(2+rng.Int64N(20))),
				Offset:   rng.Int64N(3) * 1500,
				Width:    500 * (1 + rng.Int64N(100)),
			}
			e, times := NewEvaluator(t.Context(), call), randomTimes(rng)
			for range 5 {
				if rng.IntN(3) == 0 {
					times = randomTimes(rng)
				}
				values := randomValues(rng, len(times))
				row := e.Apply(slices.Clone(times), slices.Clone(values))
				for step := range call.Grid.Len {
					got, want := row.At(step), prometheusValue(name, call, step, times, values)
					if IsAbsent(got) != IsAbsent(want) || got != want && (!math.IsNaN(got) || !math.IsNaN(want)) {
						t.Fatalf("%s, step %d of %+v: got %v, want %v\n%v\n%v", name, step, call, got, want, times, values)
					}
				}
			}
			e.Close()
		}
	}
}

// scrapes returns three hours of a counter and a gauge, ten seconds apart.
func scrapes() (times []int64, counter, gauge []float64) {
	rng := rand.New(rand.NewPCG(1, 0))
	c, g := 1e6, 50.0
	for i := range int64(1080) {
		c, g = c+float64(rng.IntN(100)), g+float64(rng.IntN(5)-2)
		times, counter, gauge = append(times, i*10_000), append(counter, c), append(gauge, g)
	}
	return times, counter, gauge
}

func fiveMinutes(name string) *Evaluator {
	return NewEvaluator(context.Background(), Call{Function: rangeFunctions[name], Param: 0.95, Grid: NewGrid(0, 10_800_000, 60_000), Width: 300_000})
}

func TestApplyDoesNotAllocate(t *testing.T) {
	times, _, gauge := scrapes()
	for _, name := range []string{"rate", "avg_over_time", "max_over_time", "quantile_over_time", "changes", "deriv", "stddev_over_time"} {
		e := fiveMinutes(name)
		if n := testing.AllocsPerRun(5, func() { e.Apply(times, gauge) }); n > 0 {
			t.Errorf("%s allocates %v times a series", name, n)
		}
	}
}

func TestLongWindowsAreAbandoned(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	times, _, gauge := scrapes()
	for _, name := range []string{"quantile_over_time", "mad_over_time", "deriv", "stddev_over_time"} {
		e := NewEvaluator(ctx, Call{Function: rangeFunctions[name], Grid: NewGrid(9_000_000, 10_000_000, 1000), Width: 9_000_000})
		if row := e.Apply(times, gauge); !row.IsEmpty() {
			t.Errorf("%s went on after its context had ended", name)
		}
	}
}

func BenchmarkApply(b *testing.B) {
	times, counter, gauge := scrapes()
	later := slices.Clone(times)
	for i := range later {
		later[i] += 3_000
	}
	for _, c := range []struct {
		name, function string
		values         []float64
		otherTimes     []int64 // of every second series
	}{
		{"counter", "rate", counter, times},
		{"counter with own times", "rate", counter, later},
		{"gauge", "rate", gauge, times},
		{"gauge", "avg_over_time", gauge, times},
		{"gauge", "max_over_time", gauge, times},
		{"gauge", "quantile_over_time", gauge, times},
		{"gauge", "stddev_over_time", gauge, times},
		{"gauge", "predict_linear", gauge, times},
	} {
		b.Run(c.function+"/"+c.name, func(b *testing.B) {
			e := fiveMinutes(c.function)
			for b.Loop() {
				e.Apply(times, c.values)
				e.Apply(c.otherTimes, c.values)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(2*b.N*len(times)), "ns/sample")
		})
	}
}
