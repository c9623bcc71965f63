package window

import (
	"slices"
	"time"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
)

// HistogramSource copies the sample at time t to dst and returns it, or nil if
// there is none.
type HistogramSource func(t int64, dst *histogram.FloatHistogram) *histogram.FloatHistogram

// ApplyToHistograms runs Prometheus's function of this name, which must yield
// histograms, on each window, and appends the results to dst. It asks for the
// samples in time order, holds one window of them, and reports false if a window
// draws an annotation or a sample is nil. times must not be empty.
func (e *Evaluator) ApplyToHistograms(dst []promql.HPoint, name string, times []int64, sampleAt HistogramSource) ([]promql.HPoint, bool) {
	if !equalTimes(e.times, times) {
		e.placeWindows(times)
	}
	function := promql.FunctionCalls[name]
	args := parser.Expressions{&parser.MatrixSelector{
		VectorSelector: &parser.VectorSelector{Offset: time.Duration(e.call.Offset) * time.Millisecond},
		Range:          time.Duration(e.call.Width) * time.Millisecond,
	}}
	samples := make(promql.Matrix, 1)
	helper := &promql.EvalNodeHelper{Out: make(promql.Vector, 0, 1)}

	var points []promql.HPoint
	var held bounds
	defer func() { e.recycle(points) }()
	for i, w := range e.windows {
		if w.len() == 0 || e.abandons(w) {
			continue
		}
		passed := min(w.lo, held.hi) - held.lo
		e.recycle(points[:passed])
		points = slices.Delete(points, 0, passed)
		for _, t := range times[max(w.lo, held.hi):w.hi] {
			h := sampleAt(t, e.spareHistogram())
			if h == nil {
				return dst, false
			}
			points = append(points, promql.HPoint{T: t, H: h})
		}
		held, samples[0].Histograms, helper.Ts = w, points, e.call.Grid.Time(e.first+i)
		result, notes := function(nil, samples, args, helper)
		if len(notes) > 0 {
			return dst, false
		}
		if len(result) > 0 {
			dst = append(dst, promql.HPoint{T: helper.Ts, H: result[0].H})
		}
	}
	return dst, true
}

func (e *Evaluator) recycle(points []promql.HPoint) {
	for _, p := range points {
		e.spare = append(e.spare, p.H)
	}
}

func (e *Evaluator) spareHistogram() *histogram.FloatHistogram {
	if len(e.spare) == 0 {
		return new(histogram.FloatHistogram)
	}
	h := e.spare[len(e.spare)-1]
	e.spare = e.spare[:len(e.spare)-1]
	return h
}
