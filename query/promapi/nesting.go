package promapi

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/internal/promkit"
)

// Prometheus's parser takes time quadratic in the depth of the syntax tree, and
// recurses as deep. Both parentheses and chains of operators make a tree deep.
const (
	maxNesting   = 1000
	maxOperators = 5000
)

func parseExpr(query string) (parser.Expr, error) {
	if err := checkNesting(query); err != nil {
		return nil, err
	}
	return promkit.Parser.ParseExpr(query)
}

// checkNesting refuses, in linear time, a query too deep to parse. It leaves
// every other fault to the parser.
func checkNesting(query string) error {
	if len(query) <= maxNesting {
		return nil
	}
	var (
		item               parser.Item
		nesting, operators int
		inMatchers         bool
	)
	for lexer := parser.Lex(query); nesting <= maxNesting && operators <= maxOperators; {
		lexer.NextItem(&item)
		switch item.Typ {
		case parser.EOF, parser.ERROR:
			return nil
		case parser.LEFT_PAREN:
			nesting++
		case parser.RIGHT_PAREN:
			nesting--
		case parser.LEFT_BRACE, parser.RIGHT_BRACE:
			inMatchers = item.Typ == parser.LEFT_BRACE
		case parser.COLON: // of a subquery
			operators++
		default:
			if item.Typ.IsOperator() && !inMatchers {
				operators++
			}
		}
	}
	if nesting > maxNesting {
		return fmt.Errorf("parentheses are nested more than %d deep", maxNesting)
	}
	return fmt.Errorf("the query has more than %d operators", maxOperators)
}

const defaultSubqueryStep = time.Minute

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
			step := max(1, cmp.Or(sub.Step, defaultSubqueryStep).Milliseconds())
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
