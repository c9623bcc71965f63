package promengine

import (
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"

	"github.com/halitedb/halite/query/promengine/internal/window"
)

func (ev *evaluation) unary(node *parser.UnaryExpr, in *vector) (*vector, error) {
	if in == nil || node.Op != parser.SUB {
		return nil, errDeclined
	}
	out := in.then(negation{})
	return out, ev.dropName(out)
}

// binary applies an operator. A scalar operand comes as nil.
func (ev *evaluation) binary(node *parser.BinaryExpr, left, right *vector) (*vector, error) {
	op := operatorOf(node).function()
	switch {
	case left == nil && right == nil:
		return nil, errDeclined
	case left == nil:
		return ev.withScalar(node, right, node.LHS)
	case right == nil:
		return ev.withScalar(node, left, node.RHS)
	case node.VectorMatching.Card == parser.CardOneToMany:
		return ev.join(node, swapped(op), right, left)
	}
	return ev.join(node, op, left, right)
}

func swapped(op func(l, r float64) float64) func(r, l float64) float64 {
	return func(r, l float64) float64 { return op(l, r) }
}

func (ev *evaluation) withScalar(node *parser.BinaryExpr, in *vector, scalarExpr parser.Expr) (*vector, error) {
	scalar, ok := constant(scalarExpr)
	if !ok {
		return nil, errDeclined
	}
	out := in.then(scalarOperation{operatorOf(node), scalar})
	if isFilter(node) {
		return out, nil
	}
	return out, ev.dropName(out)
}

// join applies an operator between each series of many and its match in one. It
// matches series once for all steps, and overwrites the rows of many.
func (ev *evaluation) join(node *parser.BinaryExpr, op func(many, one float64) float64, many, one *vector) (*vector, error) {
	if fill := node.VectorMatching.FillValues; fill.LHS != nil || fill.RHS != nil {
		return nil, errDeclined
	}
	if err := ev.collect(many); err != nil {
		return nil, err
	}
	if err := ev.collect(one); err != nil {
		return nil, err
	}
	pairs, err := matchSeries(node.VectorMatching, many.labels, one.labels)
	if err != nil {
		return nil, err
	}
	joined := ev.joinLabels(node, pairs, many.labels, one.labels)
	if mayRepeat(joined) {
		return nil, errDeclined
	}

	out := &vector{grid: many.grid, dropsName: node.ReturnBool}
	for i, p := range pairs {
		row, other := many.rows[p.many], one.rows[p.one]
		for j, v := range row.Values {
			if w := other.At(row.First + j); window.IsAbsent(v) || window.IsAbsent(w) {
				row.Values[j] = window.Absent()
			} else {
				row.Values[j] = op(v, w)
			}
		}
		out.add(joined[i], row)
	}
	return out, nil
}

type pair struct{ many, one int }

// matchSeries declines if a match is ambiguous, which is an error only at a step
// where the rivals both have a value.
func matchSeries(matching *parser.VectorMatching, many, one []labels.Labels) ([]pair, error) {
	on := newProjection(matching.On, matching.MatchingLabels)
	byKey := make(map[string]int, len(one))
	var key []byte
	for i, ls := range one {
		key = on.key(key, ls)
		byKey[string(key)] = i
	}
	if len(byKey) < len(one) {
		return nil, errDeclined
	}
	pairs, taken := make([]pair, 0, len(many)), make([]bool, len(one))
	for i, ls := range many {
		key = on.key(key, ls)
		match, ok := byKey[string(key)]
		if !ok {
			continue
		}
		if taken[match] && matching.Card == parser.CardOneToOne {
			return nil, errDeclined
		}
		pairs, taken[match] = append(pairs, pair{i, match}), true
	}
	return pairs, nil
}

func (ev *evaluation) joinLabels(node *parser.BinaryExpr, pairs []pair, many, one []labels.Labels) []labels.Labels {
	matching := node.VectorMatching
	// Between vectors, arithmetic drops the name at once even where removal is delayed.
	dropNow := !node.Op.IsComparisonOperator() || node.ReturnBool && !ev.keepsNames
	joined := make([]labels.Labels, len(pairs))
	b := labels.NewBuilder(labels.EmptyLabels())
	for i, p := range pairs {
		b.Reset(many[p.many])
		if dropNow {
			b.Del(nameLabels...)
		}
		switch {
		case matching.Card != parser.CardOneToOne:
			for _, name := range matching.Include {
				b.Set(name, one[p.one].Get(name))
			}
		case matching.On:
			b.Keep(matching.MatchingLabels...)
		default:
			b.Del(matching.MatchingLabels...)
		}
		joined[i] = b.Labels()
	}
	return joined
}
