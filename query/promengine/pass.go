package promengine

import (
	"errors"
	"runtime"
	"slices"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/promengine/internal/native"
	"github.com/halitedb/halite/query/promengine/internal/window"
)

// purpose is what a pass makes of a vector's series.
type purpose int

const (
	collecting purpose = iota
	reducing
	summingHistograms
)

// pass streams a vector into folds, once. Its folds share it.
type pass struct {
	*evaluation
	in      *vector
	purpose purpose
	op      parser.ItemType // the aggregation, if reducing
	added   []bool          // by series: it gave its group something; nil if collecting
}

func (ev *evaluation) newPass(in *vector, purpose purpose) *pass {
	p := &pass{evaluation: ev, in: in, purpose: purpose}
	if purpose != collecting {
		p.added = make([]bool, in.len())
	}
	return p
}

// rows returns a copy of each series' row, or nil if it has no value.
func (p *pass) rows() ([]*rowCopy, error) {
	copies := make([]rowCopy, p.in.len())
	return foldRows(p, nil, func(series int) *rowCopy {
		copies[series] = rowCopy{pass: p}
		return &copies[series]
	})
}

// cells returns the aggregate of each group, or nil if it has no value.
func (p *pass) cells(groups *executor.Groups) ([]*groupFold, error) {
	reducer := reducers[p.op]
	return foldRows(p, groups, func(int) *groupFold { return &groupFold{pass: p, reducer: reducer} })
}

// histograms returns the sum of the rates of each group, or nil if it has none.
func (p *pass) histograms(groups *executor.Groups) ([]*histogramFold, error) {
	stored := p.in.stored
	return executor.Run(p.ctx, p.db, executor.Plan[[]promql.HPoint, *histogramFold]{
		Series: stored.series,
		Span:   stored.span,
		Groups: groups,
		NewKernel: func() executor.Kernel[[]promql.HPoint] {
			return &histogramKernel{
				source:    source{stored: stored},
				evaluator: window.NewEvaluator(p.ctx, stored.call),
				samples:   sampleIterator{ctx: p.ctx},
			}
		},
		NewFold: func(int) *histogramFold { return &histogramFold{pass: p, sums: map[int64]*native.Sum{}} },
		Recipe:  p,
	})
}

// stepBytes is the scratch of a kernel for one step of one function.
const stepBytes = 32

// foldRows streams the vector's rows into one fold a group, as executor.Run does.
func foldRows[F executor.Fold[window.Row, F]](p *pass, groups *executor.Groups, newFold func(group int) F) ([]F, error) {
	v := p.in
	scratch := scratchSteps(v.stages) * stepBytes
	if v.stored != nil {
		scratch = (scratch + v.stored.call.Grid.Len*stepBytes) * min(v.len(), runtime.GOMAXPROCS(0))
	}
	defer p.memory.allowance.Refund(scratch)
	if err := p.memory.allowance.Spend(scratch); err != nil {
		return nil, err
	}
	if v.stored == nil {
		k := newKernel(p.ctx, v)
		defer k.Close()
		return executor.FoldComputed(p.ctx, len(v.rows), groups, newFold, func(series int) (window.Row, bool) {
			return k.applyToRow(series, v.rows[series])
		})
	}
	if v.stored.unfit != nil {
		return nil, v.stored.unfit
	}
	folds, err := executor.Run(p.ctx, p.db, executor.Plan[window.Row, F]{
		Series:    v.stored.series,
		Span:      v.stored.span,
		Groups:    groups,
		NewKernel: func() executor.Kernel[window.Row] { return newKernel(p.ctx, v) },
		NewFold:   newFold,
		Recipe:    p,
	})
	if errors.Is(err, errHistograms) || errors.Is(err, errStarts) {
		v.stored.unfit = err
	}
	return folds, err
}

// leaders returns, for each group that was given something, the series of it that
// Prometheus's engine would meet first, in the order that it would meet them.
func (p *pass) leaders(groups *executor.Groups) []int {
	leaders := slices.Repeat([]int{-1}, len(groups.First))
	for series, group := range groups.Of {
		if leader := &leaders[group]; p.added[series] && (*leader < 0 || p.in.compare(series, *leader) < 0) {
			*leader = series
			if len(leaders) == 1 {
				break // with no groups to order, any member will do
			}
		}
	}
	leaders = slices.DeleteFunc(leaders, func(series int) bool { return series < 0 })
	slices.SortFunc(leaders, p.in.compare)
	return leaders
}
