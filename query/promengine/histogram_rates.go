package promengine

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/prometheus/prometheus/model/histogram"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/tsdb/chunkenc"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/promengine/internal/native"
	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
	"github.com/halitedb/halite/tsdb/wire"
)

// histogramRates evaluates rate(h[w]) or increase(h[w]), or a sum of one: nearly
// every query of native histograms begins so. in has the series that turned out
// to hold them. A vector cannot hold the result, so it has the engine's form.
func (ev *evaluation) histogramRates(expr parser.Expr, in *vector) (promql.Matrix, error) {
	expr, by := unwrap(expr), projection{} // every series by itself
	if sum, ok := expr.(*parser.AggregateExpr); ok && sum.Op == parser.SUM {
		expr, by = unwrap(sum.Expr), newProjection(!sum.Without, sum.Grouping)
	}
	call, ok := expr.(*parser.Call)
	if !ok || call.Func.Name != "rate" && call.Func.Name != "increase" {
		return nil, errDeclined
	}
	if _, ok := call.Args[0].(*parser.MatrixSelector); !ok || in.grid != in.stored.call.Grid {
		return nil, errDeclined
	}
	before := ev.memory.left.Load()
	sums, err := ev.sumHistogramRates(by, in)
	if err != nil {
		_ = ev.memory.count(int(ev.memory.left.Load() - before)) // gives back
	}
	if errors.Is(err, errTooManySamples) || errors.Is(err, allowance.ErrExceeded) {
		err = errDeclined // the engine drops the buckets where it has no use for them
	}
	return sums, err
}

func (ev *evaluation) substituteHistogramRates(slot *parser.Expr, in *vector) error {
	rates, err := ev.histogramRates(*slot, in)
	if err == nil {
		ev.replace(slot, rates, in.grid)
	}
	return err
}

// quantileOfRates is histogram_quantile of what histogramRates evaluates.
func (ev *evaluation) quantileOfRates(q float64, arg parser.Expr, in *vector) (*vector, error) {
	rates, err := ev.histogramRates(arg, in)
	if err != nil {
		return nil, err
	}
	out := &vector{grid: in.grid}
	for _, series := range rates {
		points := series.Histograms
		row, err := ev.newRow(in.grid.StepsBefore(points[0].T), in.grid.StepsBefore(points[len(points)-1].T)+1)
		if err = cmp.Or(err, ev.ctx.Err()); err != nil {
			return nil, err
		}
		for _, p := range points {
			quantile, notes := promql.HistogramQuantile(q, p.H, "", arg.PositionRange())
			if len(notes) > 0 {
				return nil, errDeclined
			}
			row.Values[in.grid.StepsBefore(p.T)-row.First] = quantile
		}
		out.add(series.Metric, row)
	}
	return out, ev.dropName(out)
}

func (ev *evaluation) sumHistogramRates(by projection, in *vector) (promql.Matrix, error) {
	p, groups := ev.newPass(in, summingHistograms), by.group(in.labels)
	folds, err := p.histograms(groups)
	if err != nil {
		return nil, err
	}
	leaders := p.leaders(groups)
	result := make(promql.Matrix, len(leaders))
	builder := labels.NewBuilder(labels.EmptyLabels())
	for i, leader := range leaders {
		result[i] = promql.Series{Metric: by.apply(builder, in.labels[leader]), DropName: in.dropsName}
		if result[i].Histograms, err = folds[groups.Of[leader]].finish(); err != nil {
			return nil, err
		}
	}
	return result, nil
}

// histogramKernel applies a range function to series of nothing but histograms.
type histogramKernel struct {
	source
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
	if k.out, ok = k.evaluator.ApplyToHistograms(k.out[:0], k.stored.call.Function.Name(), k.times, k.sampleAt); !ok {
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
	*pass
	sums map[int64]*native.Sum // by time
}

func (f *histogramFold) Add(series int, points []promql.HPoint) error {
	f.added[series] = true
	held := 0
	for _, p := range points {
		switch sum := f.sums[p.T]; {
		case math.Abs(p.H.Sum) >= hugeToSum && window.IsFinite(p.H.Sum), p.H.Count >= hugeToSum:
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

func (f *histogramFold) AppendTo(dst []byte) []byte {
	return wire.AppendList(dst, slices.Sorted(maps.Keys(f.sums)), func(dst []byte, t int64) []byte {
		return f.sums[t].AppendTo(binary.AppendVarint(dst, t))
	})
}

func (f *histogramFold) Decode(d *wire.Decoder) error {
	for n := d.Len(); n > 0 && d.Err() == nil; n-- {
		t, sum := d.Varint(), native.DecodeSum(d)
		f.sums[t] = sum
		if err := f.memory.count(sum.FirstSize / pointSize); err != nil {
			return err
		}
	}
	if len(f.sums) == 0 {
		d.Fail()
	}
	return nil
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
