package eval

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/tsdb"
)

// Evaluate answers q. An error that is the query's fault is an ErrInvalid or
// an ErrLimit.
func Evaluate(ctx context.Context, db *tsdb.DB, q *Query, budget *Budget) (Answer, error) {
	w, err := newWindow(q)
	if err != nil {
		return Answer{}, err
	}
	series, err := selectSeries(ctx, db, q, w.members)
	if err != nil || len(series) == 0 {
		return Answer{}, err
	}
	e := newEvaluation(db, q, budget, w, series)
	e.group()
	if err := e.checkFill(ctx); err != nil {
		return Answer{}, err
	}
	folds, err := e.aggregate(ctx)
	if err != nil {
		return Answer{}, err
	}
	return Answer{Results: e.results(folds), SamplesRead: e.samplesRead.Load()}, nil
}

// evaluation is the state of one query.
type evaluation struct {
	db          *tsdb.DB
	query       *Query
	budget      *Budget
	window      window
	gap         gapPolicy
	usesMargins bool

	series []tsdb.Series
	groups *executor.Groups
	sizes  []int   // by group
	ranks  []int32 // by series: its place in label order; nil if that does not matter
	member []bool  // by series: it has a point in window.members

	samplesRead atomic.Int64
}

func newEvaluation(db *tsdb.DB, q *Query, budget *Budget, w window, series []tsdb.Series) *evaluation {
	return &evaluation{
		db: db, query: q, budget: budget, window: w, gap: q.gapPolicy(), usesMargins: w.usesMargins(q),
		series: series, member: make([]bool, len(series)),
	}
}

func (e *evaluation) group() {
	e.groups = executor.GroupBy(len(e.series), e.groupKey())
	e.sizes = make([]int, len(e.groups.First))
	for _, group := range e.groups.Of {
		e.sizes[group]++
	}
	if e.query.Aggregator.ordered {
		order := e.where(everySeries)
		slices.SortFunc(order, func(a, b int) int { return labels.Compare(e.series[a].Labels, e.series[b].Labels) })
		e.ranks = make([]int32, len(order))
		for rank, series := range order {
			e.ranks[series] = int32(rank)
		}
	}
}

// groupKey returns the function that tells the query's groups apart.
func (e *evaluation) groupKey() func(dst []byte, series int) []byte {
	if e.query.Aggregator.ungrouped {
		return func(dst []byte, series int) []byte { return e.series[series].Labels.Bytes(dst) }
	}
	var keys []string
	for _, f := range e.query.Filters {
		if f.GroupBy {
			keys = append(keys, f.Key)
		}
	}
	return func(dst []byte, series int) []byte {
		for _, key := range keys {
			dst = append(append(dst, e.series[series].Labels.Get(key)...), 0xff) // never part of UTF-8
		}
		return dst
	}
}

func (e *evaluation) groupSize(series int) int { return e.sizes[e.groups.Of[series]] }

func (e *evaluation) rank(series int) int32 {
	if e.ranks == nil {
		return 0
	}
	return e.ranks[series]
}

func everySeries(int) bool { return true }

// where returns the indexes of the series that are wanted.
func (e *evaluation) where(wanted func(series int) bool) (indexes []int) {
	for i := range e.series {
		if wanted(i) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// aggregate returns the finished fold of each group, or nil if it has no member.
func (e *evaluation) aggregate(ctx context.Context) ([]*fold, error) {
	folds, err := e.fold(ctx, e.where(everySeries), nil)
	if err != nil {
		return nil, err
	}
	if err := e.refoldIrregular(ctx, folds); err != nil {
		return nil, err
	}
	for _, f := range folds {
		if f != nil && !f.finished {
			if err := cmp.Or(f.finish(), ctx.Err()); err != nil {
				return nil, err
			}
		}
	}
	return folds, nil
}

// fold reads some series near the range, and then further out those that had
// nothing there. times, if not nil, has those of each group.
func (e *evaluation) fold(ctx context.Context, subset []int, times []axis) ([]*fold, error) {
	for _, series := range subset {
		e.member[series] = false
	}
	folds, err := (&pass{e, e.window.near, subset, times}).run(ctx)
	missing := slices.DeleteFunc(subset, func(series int) bool { return e.member[series] })
	if err != nil || len(missing) == 0 {
		return folds, err
	}
	distant, err := (&pass{e, e.window.reach, missing, times}).run(ctx)
	for group, f := range distant {
		if folds[group] == nil {
			folds[group] = f
		} else if f != nil && err == nil {
			err = folds[group].Merge(f)
		}
	}
	return folds, err
}

// refoldIrregular replaces each irregular fold with one that knows its times.
func (e *evaluation) refoldIrregular(ctx context.Context, folds []*fold) error {
	again := e.where(func(series int) bool { return e.member[series] && folds[e.groups.Of[series]].irregular() })
	if len(again) == 0 {
		return nil
	}
	times := make([]axis, len(folds))
	for _, series := range again {
		group := e.groups.Of[series]
		times[group] = folds[group].shown
	}
	refolded, err := e.fold(ctx, again, times)
	for group, f := range refolded {
		if folds[group] != nil && folds[group].irregular() {
			folds[group].release()
			folds[group] = f
		}
	}
	return err
}

// pass is one run of the executor.
type pass struct {
	*evaluation
	span   column.Span
	subset []int  // the series to read, ascending
	times  []axis // by group: all its times of output, if they are known
}

func (p *pass) run(ctx context.Context) ([]*fold, error) {
	plan := executor.Plan[curve, *fold]{
		Series: p.series, Span: p.span, Groups: p.groups,
		NewKernel: func() executor.Kernel[curve] { return newKernel(p) },
		NewFold: func(group int) *fold {
			if p.times != nil {
				return p.newFold(p.sizes[group], p.times[group])
			}
			return p.newFold(p.sizes[group], nil)
		},
	}
	if p.query.travels() {
		plan.Recipe = p
	}
	if len(p.subset) < len(p.series) {
		plan.Series = make([]tsdb.Series, len(p.subset))
		plan.Groups = &executor.Groups{Of: make([]int32, len(p.subset)), First: p.groups.First}
		for i, series := range p.subset {
			plan.Series[i], plan.Groups.Of[i] = p.series[series], p.groups.Of[series]
		}
	}
	return executor.Run(ctx, p.db, plan)
}
