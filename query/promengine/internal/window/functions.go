package window

import (
	"github.com/prometheus/prometheus/promql"
)

// Function computes one value from each window.
type Function struct {
	// KeepsName is set if the result is a sample of the series, name and all.
	KeepsName bool
	// ReadsStartTimes is set if start timestamps, which are not modelled here,
	// can change the result.
	ReadsStartTimes bool
	// ExpectsCounter is set if Prometheus remarks on names unlike a counter's.
	ExpectsCounter bool

	name      string
	seesStale bool
	// apply sets out[i] from the values in e.windows[i].
	apply func(e *Evaluator, values, out []float64)
}

// Name returns the name that a range function has in PromQL.
func (f *Function) Name() string { return f.name }

// The functions of an instant selector, whose window is the lookback.
var (
	// Latest is the selector itself. A stale marker at the end of a window is
	// Absent as it stands.
	Latest = &Function{name: "latest", KeepsName: true, seesStale: true, apply: lastOverTime}
	// Timestamp is timestamp() of the selector.
	Timestamp = &Function{name: "timestamp", seesStale: true, apply: latestTime}
)

// RangeFunction returns the named function of a range vector, or nil.
func RangeFunction(name string) *Function { return rangeFunctions[name] }

var rangeFunctions = named(map[string]*Function{
	"rate":     {ReadsStartTimes: true, ExpectsCounter: true, apply: rate},
	"increase": {ReadsStartTimes: true, ExpectsCounter: true, apply: increase},
	"delta":    {apply: delta},
	"irate":    {ReadsStartTimes: true, apply: irate},
	"idelta":   {apply: idelta},
	"resets":   {ReadsStartTimes: true, apply: resets},
	"changes":  {apply: changes},

	"first_over_time":    {KeepsName: true, apply: firstOverTime},
	"last_over_time":     {KeepsName: true, apply: lastOverTime},
	"count_over_time":    {apply: countOverTime},
	"present_over_time":  {apply: presentOverTime},
	"sum_over_time":      {apply: sumOverTime},
	"avg_over_time":      {apply: avgOverTime},
	"min_over_time":      {apply: minOverTime},
	"max_over_time":      {apply: maxOverTime},
	"quantile_over_time": {apply: quantileOverTime},
	"stddev_over_time":   {apply: stddevOverTime},
	"stdvar_over_time":   {apply: stdvarOverTime},
	"deriv":              {apply: deriv},
	"predict_linear":     {apply: predictLinear},

	"mad_over_time":         borrowed("mad_over_time"),
	"ts_of_first_over_time": borrowed("ts_of_first_over_time"),
	"ts_of_last_over_time":  borrowed("ts_of_last_over_time"),
	"ts_of_min_over_time":   borrowed("ts_of_min_over_time"),
	"ts_of_max_over_time":   borrowed("ts_of_max_over_time"),
})

func named(functions map[string]*Function) map[string]*Function {
	for name, f := range functions {
		f.name = name
	}
	return functions
}

// borrowed runs Prometheus's own code on each window. It suits the rarer functions
// that on floats neither fail nor annotate.
func borrowed(name string) *Function {
	return &Function{apply: func(e *Evaluator, values, out []float64) {
		e.applyPrometheus(name, values, out)
	}}
}

func (e *Evaluator) applyPrometheus(name string, values, out []float64) {
	points := resize(&e.points, len(values))
	for i, v := range values {
		points[i] = promql.FPoint{T: e.times[i], F: v}
	}
	function := promql.FunctionCalls[name]
	params := []promql.Vector{{{F: e.call.Param}}}
	samples := make(promql.Matrix, 1)
	helper := &promql.EvalNodeHelper{Out: make(promql.Vector, 0, 1)}
	for i, w := range e.windows {
		out[i] = Absent()
		if w.len() == 0 || e.abandons(w) {
			continue
		}
		samples[0].Floats, helper.Ts = points[w.lo:w.hi], e.call.Grid.Time(e.first+i)
		if result, _ := function(params, samples, nil, helper); len(result) > 0 {
			out[i] = result[0].F
		}
	}
}

// eachWindow sets out from the windows that hold at least minLen samples. It is
// small enough to be inlined together with f.
func (e *Evaluator) eachWindow(out []float64, minLen int, f func(w bounds) float64) {
	for i, w := range e.windows {
		v := Absent()
		if w.hi-w.lo >= minLen {
			v = f(w)
		}
		out[i] = v
	}
}

// scanWindows is eachWindow for an f that reads all of a window.
func (e *Evaluator) scanWindows(values, out []float64, f func(window []float64) float64) {
	for i, w := range e.windows {
		out[i] = Absent()
		if w.len() > 0 && !e.abandons(w) {
			out[i] = f(values[w.lo:w.hi])
		}
	}
}

func firstOverTime(e *Evaluator, values, out []float64) {
	e.eachWindow(out, 1, func(w bounds) float64 { return values[w.lo] })
}

func lastOverTime(e *Evaluator, values, out []float64) {
	e.eachWindow(out, 1, func(w bounds) float64 { return values[w.hi-1] })
}

func latestTime(e *Evaluator, values, out []float64) {
	e.eachWindow(out, 1, func(w bounds) float64 {
		if IsAbsent(values[w.hi-1]) {
			return Absent()
		}
		return seconds(e.times[w.hi-1])
	})
}

func countOverTime(e *Evaluator, _, out []float64) {
	e.eachWindow(out, 1, func(w bounds) float64 { return float64(w.len()) })
}

func presentOverTime(e *Evaluator, _, out []float64) {
	e.eachWindow(out, 1, func(bounds) float64 { return 1 })
}

func seconds(ms int64) float64 { return float64(ms) / 1000 }
