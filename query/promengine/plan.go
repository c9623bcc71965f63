package promengine

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/storage"

	"github.com/halitedb/halite/query/promengine/internal/window"
	"github.com/halitedb/halite/tsdb"
)

var (
	// errDeclined leaves a node to Prometheus's engine. Whoever returns it has
	// not changed the meaning of the node's operands.
	errDeclined   = errors.New("left to Prometheus's engine")
	errHistograms = fmt.Errorf("native histograms are %w", errDeclined)
	errStarts     = fmt.Errorf("start timestamps are %w", errDeclined)
)

// evaluation is the state of one execution of a query.
type evaluation struct {
	ctx             context.Context
	db              *tsdb.DB
	memory          *memory
	lookback        time.Duration
	keepsNames      bool // until the end of the query
	startTimestamps bool

	counterChecks []*counterCheck
	substitutes   []shape
	pattern       *regexp.Regexp // the last one compiled
}

// shape is the size of a value that was put in place of an expression.
type shape struct{ series, steps int }

// plan returns the vector that the expression in slot has on a grid. It returns
// nil if Prometheus's engine must evaluate the expression, and has then
// substituted what it could further down.
func (ev *evaluation) plan(slot *parser.Expr, grid window.Grid) (*vector, error) {
	if grid.Len <= 0 || grid.Len > window.MaxSteps {
		return nil, nil
	}
	if err := ev.ctx.Err(); err != nil {
		return nil, err
	}
	switch node := (*slot).(type) {
	case *parser.VectorSelector:
		return unlessDeclined(ev.instantSelector(node, window.Latest, grid))
	case *parser.ParenExpr:
		return ev.plan(&node.Expr, grid)
	case *parser.StepInvariantExpr:
		v, err := ev.plan(&node.Expr, window.Grid{Start: grid.Start, Step: grid.Step, Len: 1})
		if v == nil || grid.Len == 1 {
			return v, err
		}
		return v.repeated(grid), nil
	case *parser.SubqueryExpr:
		return ev.planNode(subqueryGrid(node, grid), nil, &node.Expr)
	case *parser.UnaryExpr:
		return ev.planNode(grid, func(in []*vector) (*vector, error) { return ev.unary(node, in[0]) }, &node.Expr)
	case *parser.BinaryExpr:
		if node.Op.IsSetOperator() {
			return ev.planNode(grid, func(in []*vector) (*vector, error) { return ev.setOperation(node, in[0], in[1]) }, &node.LHS, &node.RHS)
		}
		if operatorOf(node).function() == nil {
			return ev.planNode(grid, nil, &node.LHS, &node.RHS)
		}
		return ev.planNode(grid, func(in []*vector) (*vector, error) { return ev.binary(node, in[0], in[1]) }, &node.LHS, &node.RHS)
	case *parser.AggregateExpr:
		return ev.planAggregate(slot, node, grid)
	case *parser.Call:
		return ev.planCall(node, grid)
	}
	return nil, nil
}

// planNode plans the operands of a node, and applies the node's operation to
// them. Operands that are not vectors come to it as nil.
func (ev *evaluation) planNode(grid window.Grid, operation func([]*vector) (*vector, error), slots ...*parser.Expr) (*vector, error) {
	operands := make([]*vector, len(slots))
	for i, slot := range slots {
		if operation == nil && isSelector(*slot) {
			continue // it would not be substituted
		}
		var err error
		if operands[i], err = ev.plan(slot, grid); err != nil {
			return nil, err
		}
		if operands[i] == nil && *slot != nil && (*slot).Type() == parser.ValueTypeVector {
			operation = nil
		}
	}
	if operation != nil {
		if v, err := operation(operands); !errors.Is(err, errDeclined) {
			return v, err
		}
	}
	for i, v := range operands {
		if err := ev.substitute(slots[i], v); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

func (ev *evaluation) planAggregate(slot *parser.Expr, node *parser.AggregateExpr, grid window.Grid) (*vector, error) {
	return ev.planNode(grid, func(in []*vector) (*vector, error) {
		v, err := ev.aggregate(node, in[1])
		if !errors.Is(err, errHistograms) {
			return v, err
		}
		return nil, ev.substituteHistogramRates(slot, in[1])
	}, &node.Param, &node.Expr)
}

func (ev *evaluation) planCall(call *parser.Call, grid window.Grid) (*vector, error) {
	if function := window.RangeFunction(call.Func.Name); function != nil {
		if param, ok := rangeParam(call); ok {
			return ev.planRangeCall(call, window.Call{Function: function, Param: param, Grid: grid})
		}
	}
	var operation func([]*vector) (*vector, error)
	switch call.Func.Name {
	case "info":
		// It takes its times from the selectors beneath it, so they must stay.
		return nil, nil
	case "timestamp":
		// With an @, the engine has its own idea of the selector's offset.
		if selector, ok := call.Args[0].(*parser.VectorSelector); ok && selector.Timestamp == nil {
			return unlessDeclined(ev.instantSelector(selector, window.Timestamp, grid))
		}
	case "label_replace":
		operation = func(in []*vector) (*vector, error) { return ev.labelReplace(call, in[0]) }
	case "histogram_quantile":
		operation = func(in []*vector) (*vector, error) { return ev.histogramQuantile(call, in[1]) }
	default:
		if mathFunctions[call.Func.Name] != nil {
			operation = func(in []*vector) (*vector, error) { return ev.applyMath(call, in[0]) }
		}
	}
	slots := make([]*parser.Expr, len(call.Args))
	for i := range slots {
		slots[i] = &call.Args[i]
	}
	return ev.planNode(grid, operation, slots...)
}

// rangeParam returns the scalar argument of a range function, or 0 if it has
// none. It fails unless that is a constant that draws no warning.
func rangeParam(call *parser.Call) (float64, bool) {
	i := slices.Index(call.Func.ArgTypes, parser.ValueTypeScalar)
	switch {
	case i < 0:
		return 0, true
	case call.Func.Name == "quantile_over_time":
		return constantQuantile(call.Args[i])
	}
	return constant(call.Args[i])
}

func (ev *evaluation) planRangeCall(call *parser.Call, windows window.Call) (*vector, error) {
	switch arg := call.Args[slices.Index(call.Func.ArgTypes, parser.ValueTypeMatrix)].(type) {
	case *parser.MatrixSelector:
		return unlessDeclined(ev.rangeSelector(arg, windows))
	case *parser.SubqueryExpr:
		return ev.planNode(subqueryGrid(arg, windows.Grid), func(in []*vector) (*vector, error) {
			return ev.subquery(arg, windows, in[0])
		}, &arg.Expr)
	}
	return nil, nil
}

func unlessDeclined(v *vector, err error) (*vector, error) {
	if errors.Is(err, errDeclined) {
		return nil, nil
	}
	return v, err
}

// substitute replaces the expression in slot by its value, v, which may be nil.
func (ev *evaluation) substitute(slot *parser.Expr, v *vector) error {
	// Some functions look at a selector itself, and the engine reads one about
	// as fast as it would read the substitute.
	if v == nil || isSelector(*slot) {
		return nil
	}
	err := ev.collect(v)
	if err == nil {
		ev.replace(slot, ev.matrix(v), v.grid)
	} else if errors.Is(err, errHistograms) {
		err = ev.substituteHistogramRates(slot, v)
	}
	_, err = unlessDeclined(nil, err)
	return err
}

// replace puts a value in place of the expression in slot.
//
// The engine takes only nodes of its own, so the value goes in as a selector
// whose series are already there. last_over_time of one millisecond reads them
// with no lookback, and alone passes on that a name is still to be dropped.
func (ev *evaluation) replace(slot *parser.Expr, value promql.Matrix, grid window.Grid) {
	selector := &parser.VectorSelector{Series: make([]storage.Series, len(value))}
	for i, series := range value {
		series.DropName = series.DropName && ev.keepsNames
		selector.Series[i] = promql.NewStorageSeries(series)
	}
	*slot = &parser.Call{
		Func:     parser.Functions["last_over_time"],
		Args:     parser.Expressions{&parser.MatrixSelector{VectorSelector: selector, Range: time.Millisecond}},
		PosRange: (*slot).PositionRange(),
	}
	ev.substitutes = append(ev.substitutes, shape{len(value), grid.Len})
}

func isSelector(expr parser.Expr) bool {
	_, ok := unwrap(expr).(*parser.VectorSelector)
	return ok
}

// unwrap strips the nodes that do not change a value.
func unwrap(expr parser.Expr) parser.Expr {
	switch node := expr.(type) {
	case *parser.ParenExpr:
		return unwrap(node.Expr)
	case *parser.StepInvariantExpr:
		return unwrap(node.Expr)
	}
	return expr
}
