package promengine

import (
	"context"
	"slices"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/annotations"
)

// Prometheus's engine looks at its context only between the series of a range
// function, yet one series can take steps times window: hours. All that its loop
// over the steps calls is the function, from a table that every engine of the
// process shares, with the call's arguments. So the functions in that table are
// wrapped, and a query's context travels just past the end of those arguments,
// where the engine never looks. Calls without one behave as before.
func init() {
	for name, function := range parser.Functions {
		if call := promql.FunctionCalls[name]; call != nil && takesRange(function) {
			promql.FunctionCalls[name] = stoppable(call)
		}
	}
}

// stopSignal is the hidden argument. It is never evaluated.
type stopSignal struct {
	parser.Expr
	ctx context.Context
}

func takesRange(function *parser.Function) bool {
	return slices.Contains(function.ArgTypes, parser.ValueTypeMatrix)
}

func stoppable(call promql.FunctionCall) promql.FunctionCall {
	return func(vectors []promql.Vector, matrix promql.Matrix, args parser.Expressions, helper *promql.EvalNodeHelper) (promql.Vector, annotations.Annotations) {
		if n := len(args); n < cap(args) {
			if signal, ok := args[:n+1][n].(*stopSignal); ok && signal.ctx.Err() != nil {
				panic(signal.ctx.Err()) // the engine's own way to fail: it recovers, and returns the error
			}
		}
		return call(vectors, matrix, args, helper)
	}
}

// stopWith makes the range functions within node fail once ctx has ended.
func stopWith(ctx context.Context, node parser.Node) {
	if call, ok := node.(*parser.Call); ok && takesRange(call.Func) {
		call.Args = append(slices.Clip(call.Args), &stopSignal{ctx: ctx})[:len(call.Args)]
	}
	for child := range parser.ChildrenIter(node) {
		stopWith(ctx, child)
	}
}
