package promengine

import (
	"context"

	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
)

// source is what a kernel needs to read more of a series than its samples.
type source struct {
	stored *selection
	reader *tsdb.Reader
	starts []int64
}

func (s *source) UseReader(reader *tsdb.Reader) { s.reader = reader }

// declineStarts fails if start timestamps could change the series' result.
func (s *source) declineStarts(series int, samples *tsdb.Samples) (err error) {
	if !s.stored.readsStarts {
		return nil
	}
	if s.starts, err = s.reader.Starts(&s.stored.series[series], samples, s.starts[:0]); err == nil && len(s.starts) > 0 {
		return errStarts
	}
	return err
}

// kernel computes the rows of a vector, for one worker.
type kernel struct {
	source
	ctx        context.Context
	windows    *window.Evaluator // of stored samples
	transforms []transform
	evaluators []*window.Evaluator
	scratch    []float64
}

func newKernel(ctx context.Context, v *vector) *kernel {
	k := &kernel{ctx: ctx, transforms: make([]transform, len(v.stages))}
	if v.stored != nil {
		k.stored, k.windows = v.stored, k.newEvaluator(v.stored.call)
	}
	for i, s := range v.stages {
		k.transforms[i] = s.bind(k)
	}
	return k
}

// newEvaluator returns an evaluator that is closed with the kernel.
func (k *kernel) newEvaluator(call window.Call) *window.Evaluator {
	evaluator := window.NewEvaluator(k.ctx, call)
	k.evaluators = append(k.evaluators, evaluator)
	return evaluator
}

func (k *kernel) Apply(series int, samples *tsdb.Samples) (window.Row, bool, error) {
	if err := k.declineStarts(series, samples); err != nil {
		return window.Row{}, false, err
	}
	if samples.ToFloats(); len(samples.Kinds) > 0 {
		return window.Row{}, false, errHistograms
	}
	row, ok := k.transform(series, k.windows.Apply(samples.Times, samples.Values))
	return row, ok, nil
}

// applyToRow is Apply for a source row, which it leaves as it is.
func (k *kernel) applyToRow(series int, row window.Row) (window.Row, bool) {
	if len(k.transforms) > 0 {
		k.scratch = append(k.scratch[:0], row.Values...)
		row.Values = k.scratch
	}
	return k.transform(series, row)
}

func (k *kernel) transform(series int, row window.Row) (window.Row, bool) {
	for _, transform := range k.transforms {
		if row.IsEmpty() {
			break
		}
		row = transform(series, row)
	}
	return row, !row.IsEmpty()
}

func (k *kernel) Close() {
	for _, evaluator := range k.evaluators {
		evaluator.Close()
	}
}
