package promengine

import (
	"context"

	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
)

// kernel computes the rows of a vector, for one worker.
type kernel struct {
	ctx        context.Context
	source     *window.Evaluator // of stored samples
	transforms []transform
	evaluators []*window.Evaluator
	scratch    []float64
}

func newKernel(ctx context.Context, v *vector) *kernel {
	k := &kernel{ctx: ctx, transforms: make([]transform, len(v.transforms))}
	if v.stored != nil {
		k.source = k.newEvaluator(v.stored.call)
	}
	for i, newTransform := range v.transforms {
		k.transforms[i] = newTransform(k)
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
	if !toFloats(samples) {
		return window.Row{}, false, errHistograms
	}
	row, ok := k.transform(series, k.source.Apply(samples.Times, samples.Values))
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
