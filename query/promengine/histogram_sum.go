package promengine

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/promengine/internal/native"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
)

// sumHistograms evaluates sum(rate(h[w])) or sum(increase(h[w])), which is how
// nearly every query of native histograms begins. in is the node's operand. A
// vector cannot hold the result, so it comes in the form that the engine takes.
func (ev *evaluation) sumHistograms(node *parser.AggregateExpr, in *vector) (promql.Matrix, error) {
	call, ok := unwrap(node.Expr).(*parser.Call)
	if node.Op != parser.SUM || !ok || call.Func.Name != "rate" && call.Func.Name != "increase" {
		return nil, errDeclined
	}
	if _, ok := call.Args[0].(*parser.MatrixSelector); !ok || in.grid != in.stored.call.Grid {
		return nil, errDeclined
	}
	by := newProjection(!node.Without, node.Grouping)
	folds, err := executor.Run(ev.ctx, ev.db, executor.Plan[[]promql.HPoint, *histogramFold]{
		Series: in.stored.series,
		Span:   in.stored.span,
		Groups: by.group(in.labels),
		NewKernel: func() executor.Kernel[[]promql.HPoint] {
			return &histogramKernel{
				source:    source{stored: in.stored},
				function:  call.Func.Name,
				evaluator: window.NewEvaluator(ev.ctx, in.stored.call),
				samples:   sampleIterator{ctx: ev.ctx},
			}
		},
		NewFold: func(int) *histogramFold {
			return &histogramFold{in: in, memory: ev.memory, sums: map[int64]*native.Sum{}}
		},
	})
	if err != nil {
		return nil, err
	}
	folds = slices.DeleteFunc(folds, func(f *histogramFold) bool { return f == nil })
	slices.SortFunc(folds, func(a, b *histogramFold) int { return in.compare(a.leader, b.leader) })

	result := make(promql.Matrix, len(folds))
	builder := labels.NewBuilder(labels.EmptyLabels())
	for i, fold := range folds {
		result[i] = promql.Series{Metric: by.apply(builder, in.labels[fold.leader]), DropName: in.dropsName}
		if result[i].Histograms, err = fold.finish(); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// histogramKernel applies a range function to series of nothing but histograms.
type histogramKernel struct {
	source
	function  string
	evaluator *window.Evaluator
	samples   sampleIterator
	times     []int64
	out       []promql.HPoint
}

func (k *histogramKernel) Apply(series int, samples *tsdb.Samples) ([]promql.HPoint, bool, error) {
	if err := k.declineStarts(series, samples); err != nil {
		return nil, false, err
	}
	k.times = k.times[:0]
	for i, t := range samples.Times {
		if kind := samples.Kind(i); kind == column.Empty {
			k.times = append(k.times, t)
		} else if kind == column.Int || !window.IsAbsent(samples.Values[i]) {
			return nil, false, errDeclined
		}
	}
	if len(k.times) == 0 {
		return nil, false, nil
	}
	k.samples.reader, k.samples.series, k.samples.samples = k.reader, &k.stored.series[series], *samples
	k.samples.rewind(nil)
	var ok bool
	if k.out, ok = k.evaluator.ApplyToHistograms(k.out[:0], k.function, k.times, k.sampleAt); !ok {
		return nil, false, cmp.Or(k.samples.err, errDeclined)
	}
	return k.out, len(k.out) > 0, nil
}

func (k *histogramKernel) sampleAt(t int64, dst *histogram.FloatHistogram) *histogram.FloatHistogram {
	if k.samples.Seek(t) == chunkenc.ValNone || k.samples.AtT() != t {
		return nil
	}
	_, h := k.samples.AtFloatHistogram(dst)
	return h
}

func (k *histogramKernel) Close() { k.evaluator.Close() }

// histogramFold is the sum of one group at each step that it has reached.
type histogramFold struct {
	in     *vector
	memory *memory
	leader int                   // the series that the engine would meet first
	sums   map[int64]*native.Sum // by time
}

func (f *histogramFold) admit(series int) {
	if len(f.sums) == 0 || f.in.compare(series, f.leader) < 0 {
		f.leader = series
	}
}

func (f *histogramFold) Add(series int, points []promql.HPoint) error {
	f.admit(series)
	held := 0
	for _, p := range points {
		switch sum := f.sums[p.T]; {
		case math.Abs(p.H.Sum) >= hugeToSum && isFinite(p.H.Sum), p.H.Count >= hugeToSum:
			return errDeclined
		case sum == nil:
			f.sums[p.T] = native.NewSum(p.H)
			held += p.H.Size() / pointSize
		case !sum.Add(p.H):
			return errDeclined
		}
	}
	return f.memory.count(held)
}

func (f *histogramFold) Merge(later *histogramFold) error {
	f.admit(later.leader)
	freed := 0
	for t, other := range later.sums {
		sum := f.sums[t]
		if sum == nil {
			f.sums[t] = other
			continue
		}
		if !sum.Merge(other) {
			return errDeclined
		}
		freed += other.FirstSize / pointSize
	}
	return f.memory.count(-freed)
}

func (f *histogramFold) finish() ([]promql.HPoint, error) {
	points := make([]promql.HPoint, len(f.sums))
	for i, t := range slices.Sorted(maps.Keys(f.sums)) {
		h, err := f.sums[t].Finish()
		if err != nil {
			return nil, err
		}
		points[i] = promql.HPoint{T: t, H: h}
	}
	return points, nil
}
