package promengine

import (
	"math"

	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
)

var arithmetic = map[parser.ItemType]func(l, r float64) float64{
	parser.ADD:   func(l, r float64) float64 { return l + r },
	parser.SUB:   func(l, r float64) float64 { return l - r },
	parser.MUL:   func(l, r float64) float64 { return l * r },
	parser.DIV:   func(l, r float64) float64 { return l / r },
	parser.MOD:   math.Mod,
	parser.POW:   math.Pow,
	parser.ATAN2: math.Atan2,
}

var comparisons = map[parser.ItemType]func(l, r float64) bool{
	parser.EQLC: func(l, r float64) bool { return l == r },
	parser.NEQ:  func(l, r float64) bool { return l != r },
	parser.GTR:  func(l, r float64) bool { return l > r },
	parser.LSS:  func(l, r float64) bool { return l < r },
	parser.GTE:  func(l, r float64) bool { return l >= r },
	parser.LTE:  func(l, r float64) bool { return l <= r },
}

// isFilter reports whether a node passes on or drops the samples of a vector.
func isFilter(node *parser.BinaryExpr) bool {
	return node.Op.IsComparisonOperator() && !node.ReturnBool
}

// operator is a binary operator, with all that decides what it does to two values.
type operator struct {
	op           parser.ItemType
	returnBool   bool
	scalarOnLeft bool
}

func operatorOf(node *parser.BinaryExpr) operator {
	return operator{node.Op, node.ReturnBool, node.LHS.Type() == parser.ValueTypeScalar}
}

// function returns nil for set operators and those of histograms. A filter
// yields Absent, or its leftmost vector's value.
func (o operator) function() func(l, r float64) float64 {
	holds := comparisons[o.op]
	if holds == nil {
		return arithmetic[o.op]
	}
	returnBool, keepRight := o.returnBool, o.scalarOnLeft
	return func(l, r float64) float64 {
		switch ok := holds(l, r); {
		case returnBool && ok:
			return 1
		case returnBool:
			return 0
		case !ok:
			return window.Absent()
		case keepRight:
			return r
		}
		return l
	}
}

// constant returns the value of an expression of number literals.
func constant(expr parser.Expr) (float64, bool) {
	switch node := unwrap(expr).(type) {
	case *parser.NumberLiteral:
		return node.Val, true
	case *parser.BinaryExpr:
		if l, ok := constant(node.LHS); ok {
			op := operatorOf(node).function()
			if r, ok := constant(node.RHS); ok && op != nil {
				return op(l, r), true
			}
		}
	}
	return 0, false
}

// constantQuantile is constant for a quantile that draws no warning.
func constantQuantile(expr parser.Expr) (float64, bool) {
	q, ok := constant(expr)
	return q, ok && 0 <= q && q <= 1
}
