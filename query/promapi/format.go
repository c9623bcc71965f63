package promapi

import (
	"context"
	"errors"

	"github.com/prometheus/prometheus/promql/parser"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/promkit"
)

// maxFormatWork bounds a query's bytes times its depth squared. Prometheus's
// formatter prints each level anew for every level above, and cannot be stopped.
const maxFormatWork = 1e9

func formatQuery(_ context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	text := f.Text("query")
	expr, err := f.ParseQuery(text)
	if f.Check("query", err); f.Err() != nil {
		return answer{}, f.Err()
	}
	if levels := float64(depth(expr)); float64(len(text))*levels*levels > maxFormatWork {
		return answer{}, promkit.InvalidParameter("query", errors.New("the query is too long and too deeply nested to format"))
	}
	return valueAnswer(expr.Pretty(0)), nil
}

func depth(node parser.Node) (below int) {
	for child := range parser.ChildrenIter(node) {
		below = max(below, depth(child))
	}
	return below + 1
}
