package promengine

import (
	"context"
	"strings"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/tsdb/allowance"
)

// Prometheus's engine counts its values, but not what each series takes besides.
// That is reckoned here, before it is given any.
const (
	seriesBytes = 400 // its place in matrices, vectors and maps
	// The engine reserves a point for each step, up to this many, even for a
	// series that has only one.
	maxReservedPoints = 5000
	typicalValueBytes = 32 // of a stored label
	hugeLabel         = 1 << 32
)

// footprint is what one query's series take in Prometheus's engine.
type footprint struct {
	memory     *allowance.Allowance
	labelBytes int // that functions add to each
}

type footprintKey struct{}

// footprintOf returns the zero footprint, which has no limit, outside our Engine.
func footprintOf(ctx context.Context) footprint {
	f, _ := ctx.Value(footprintKey{}).(footprint)
	return f
}

func (f footprint) add(series int, steps int64) error {
	return f.memory.Spend(series * (seriesBytes + f.labelBytes + pointSize*int(min(steps, maxReservedPoints))))
}

// handOver readies what is left of a statement for Prometheus's engine, and
// returns the context to run that in.
func (ev *evaluation) handOver(statement *parser.EvalStmt) (context.Context, error) {
	stopWith(ev.ctx, statement.Expr)
	f := footprint{memory: ev.memory.allowance}
	for _, size := range madeLabels(nil, statement.Expr) {
		f.labelBytes = min(f.labelBytes+size, hugeLabel)
	}
	err := f.add(1, 1) // as that of vector(1)
	for i := 0; i < len(ev.substitutes) && err == nil; i++ {
		err = f.add(ev.substitutes[i].series, int64(ev.substitutes[i].steps))
	}
	return context.WithValue(ev.ctx, footprintKey{}, f), err
}

// madeLabels adds to sizes, by name, the bytes of the labels that functions
// within node make. Each level of nesting can multiply them.
func madeLabels(sizes map[string]int, node parser.Node) map[string]int {
	for child := range parser.ChildrenIter(node) {
		sizes = madeLabels(sizes, child)
	}
	call, ok := node.(*parser.Call)
	if !ok || call.Func.Name != "label_replace" && call.Func.Name != "label_join" {
		return sizes
	}
	text := func(arg int) string {
		if literal, ok := unwrap(call.Args[arg]).(*parser.StringLiteral); ok {
			return literal.Val
		}
		return ""
	}
	size := 0
	for source := 3; source < len(call.Args); source++ {
		value := max(sizes[text(source)], typicalValueBytes)
		if call.Func.Name == "label_replace" {
			size = replacedSize(text(2), value)
			break
		}
		size += len(text(2)) + value
	}
	if sizes == nil {
		sizes = map[string]int{}
	}
	sizes[text(1)] = min(max(sizes[text(1)], size), hugeLabel)
	return sizes
}

// replacedSize bounds what label_replace makes of a value of some size.
func replacedSize(replacement string, value int) int {
	return len(replacement) + strings.Count(replacement, "$")*value
}
