package promapi

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine"
	"github.com/halitedb/halite/tsdb/allowance"
)

// maxSubquerySteps bounds the passes over one series that Prometheus's engine
// makes without a look at its context. It is 115 days of seconds.
const maxSubquerySteps = 10_000_000

// checkSubqueries refuses a query before the engine allocates for all of a
// subquery's steps, which it does before it counts a sample.
func (a *API) checkSubqueries(ctx context.Context, q promql.Query) error {
	switch steps := subquerySteps(q); {
	case steps > float64(a.full.maxSamples):
		return errTooManySamples
	case steps > maxSubquerySteps:
		return fmt.Errorf("a subquery has more than %d steps: give it a longer step or a shorter range", maxSubquerySteps)
	case steps > float64(a.limits(ctx).maxSamples):
		return allowance.Exceeded(errTooManySamples)
	}
	return nil
}

// subquerySteps returns the most steps that any one subquery takes. A subquery
// covers its own range and, unless @ pins it, the time of what lies around it.
func subquerySteps(q promql.Query) (most float64) {
	if !strings.Contains(q.String(), ":") {
		return 0
	}
	var walk func(node parser.Node, millis float64)
	walk = func(node parser.Node, millis float64) {
		if sub, ok := node.(*parser.SubqueryExpr); ok {
			if sub.Timestamp != nil {
				millis = 0
			}
			millis += float64(sub.Range.Milliseconds())
			step := max(1, cmp.Or(sub.Step, promengine.DefaultSubqueryStep).Milliseconds())
			most = max(most, math.Floor(millis/float64(step)))
		}
		for child := range parser.ChildrenIter(node) {
			walk(child, millis)
		}
	}
	statement := q.Statement().(*parser.EvalStmt)
	walk(statement.Expr, float64(statement.End.UnixMilli())-float64(statement.Start.UnixMilli()))
	return most
}
