package promengine

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/promengine/internal/window"
)

func (ev *evaluation) instantSelector(selector *parser.VectorSelector, function *window.Function, grid window.Grid) (*vector, error) {
	return ev.selectWindows(selector, selector, window.Call{Function: function, Grid: grid}, ev.lookback)
}

func (ev *evaluation) rangeSelector(node *parser.MatrixSelector, call window.Call) (*vector, error) {
	return ev.selectWindows(node, node.VectorSelector.(*parser.VectorSelector), call, node.Range)
}

// selectWindows returns a function of stored series. It reads no sample yet.
func (ev *evaluation) selectWindows(node parser.Node, selector *parser.VectorSelector, call window.Call, width time.Duration) (*vector, error) {
	if selector.Anchored || selector.Smoothed || !ev.place(&call, width, selector.OriginalOffset, selector.Timestamp) {
		return nil, errDeclined
	}
	ends := call.Ends()
	span := column.Span{From: ends.Start - call.Width + 1, To: ends.Last()}
	series, err := ev.db.Select(ev.ctx, span, selector.LabelMatchers...)
	if err != nil {
		return nil, err
	}
	v := &vector{
		grid:   call.Grid,
		labels: make([]labels.Labels, len(series)),
		stored: &selection{series: series, span: span, call: call, readsStarts: ev.startTimestamps && call.Function.ReadsStartTimes},
	}
	for i := range series {
		v.labels[i] = series[i].Labels
	}
	return ev.nameResult(v, call.Function, node)
}

// subquery returns a function of windows over the values of a subquery.
func (ev *evaluation) subquery(node *parser.SubqueryExpr, call window.Call, in *vector) (*vector, error) {
	if !ev.place(&call, node.Range, node.OriginalOffset, node.Timestamp) {
		return nil, errDeclined
	}
	v := in.then(subqueryCall{inner: in.grid, call: call})
	v.grid = call.Grid
	return ev.nameResult(v, call.Function, node)
}

// place sets where a call's windows lie, and reports whether it is modelled.
func (ev *evaluation) place(call *window.Call, width, offset time.Duration, at *int64) bool {
	call.Width, call.Offset = width.Milliseconds(), offset.Milliseconds()
	if at != nil {
		call.Offset += call.Grid.Start - *at
	}
	if width%time.Millisecond != 0 || offset%time.Millisecond != 0 {
		return false
	}
	// Nearly every @ is beneath a step-invariant node, and so has one step.
	return at == nil || call.Grid.Len == 1
}

// subqueryGrid returns the multiples of a subquery's step that its windows can
// hold, or no steps if the inside is best left to the engine.
func subqueryGrid(node *parser.SubqueryExpr, outer window.Grid) window.Grid {
	step := cmp.Or(node.Step, DefaultSubqueryStep).Milliseconds()
	if step <= 0 {
		return window.Grid{}
	}
	firstEnd, lastEnd := outer.Start, outer.Last()
	if node.Timestamp != nil {
		firstEnd, lastEnd = *node.Timestamp, *node.Timestamp
	}
	offset := node.OriginalOffset.Milliseconds()
	edge := firstEnd - offset - node.Range.Milliseconds()
	start := edge / step * step
	if start <= edge {
		start += step
	}
	// When a shifted subquery happens to start with its parent, the engine
	// places any @ inside it differently.
	if start == outer.Start && firstEnd-offset != outer.Start {
		return window.Grid{}
	}
	return window.NewGrid(start, lastEnd-offset, step)
}

// nameResult deals with the metric names of v, the result of a function of arg.
func (ev *evaluation) nameResult(v *vector, function *window.Function, arg parser.Node) (*vector, error) {
	if function.ExpectsCounter {
		check := &counterCheck{arg: arg, labels: v.labels, hasResult: make([]bool, len(v.labels))}
		ev.counterChecks = append(ev.counterChecks, check)
		v = v.then(observation{check.hasResult})
	}
	if function.KeepsName && !v.dropsName {
		return v, nil
	}
	return v, ev.dropName(v)
}

// counterCheck notes which series a rate was taken of. Prometheus remarks on
// those that are not named like a counter.
type counterCheck struct {
	arg       parser.Node
	labels    []labels.Labels
	hasResult []bool
}

var counterSuffixes = []string{"_total", "_sum", "_count", "_bucket"}

func (ev *evaluation) annotations() annotations.Annotations {
	var notes annotations.Annotations
	for _, check := range ev.counterChecks {
		previous := ""
		for i, ls := range check.labels {
			name := ls.Get(model.MetricNameLabel)
			if !check.hasResult[i] || name == previous || name == "" {
				continue
			}
			previous = name
			if !slices.ContainsFunc(counterSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }) {
				notes.Add(annotations.NewPossibleNonCounterInfo(name, check.arg.PositionRange()))
			}
		}
	}
	return notes
}
