package opentsdb

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/query/opentsdb/internal/expr"
)

// maxExpressions bounds the expressions of a request, and its outputs.
const maxExpressions = 1000

// exp answers /api/query/exp.
func (a *API) exp(ctx context.Context, rc *fasthttp.RequestCtx) error {
	var d decoder
	var req *expRequest
	if err := d.body(rc, func(root field) { req = d.expRequest(root) }); err != nil {
		return err
	}
	plan, err := planExp(req)
	if err != nil {
		return err
	}
	outcomes, err := a.evaluate(ctx, &plan.request)
	if err != nil {
		return err
	}
	for i, m := range req.metrics {
		plan.variables[m.id].Series = seriesOf(&plan.request, outcomes, i)
	}
	if err := plan.compute(ctx, expr.NewBudget(a.maxPoints(ctx))); err != nil {
		return err
	}
	tables, err := plan.tables(expr.NewBudget(a.maxPoints(ctx)))
	if err != nil {
		return err
	}
	(&expResponse{tables, req.text}).send(rc)
	return nil
}

// expPlan is a request whose references are all known to be sound.
type expPlan struct {
	request   request // a sub-query for each metric
	variables map[string]*variable
	steps     []*variable // the expressions, each after those it uses
	outputs   []expOutput
}

// variable is a metric or an expression.
type variable struct {
	expr.Operand
	nanIsNull bool

	formula          *expr.Formula // nil for a metric
	join             expr.Join
	entered, ordered bool
}

func planExp(r *expRequest) (*expPlan, error) {
	switch {
	case len(r.metrics) == 0:
		return nil, eval.Invalidf("Missing or empty metrics")
	case max(len(r.expressions), len(r.outputs)) > maxExpressions:
		return nil, eval.Limitf("A request may have at most %d expressions and as many outputs", maxExpressions)
	}
	p := &expPlan{
		request:   request{start: r.time.start, end: r.time.end, timezone: r.time.timezone, milliseconds: true},
		variables: map[string]*variable{},
	}
	for _, add := range []func(*expRequest) error{p.addMetrics, p.addExpressions, p.addOutputs} {
		if err := add(r); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *expPlan) declare(id string, fill *fillPolicy) (*variable, error) {
	if id == "" || p.variables[id] != nil {
		return nil, eval.Invalidf("Missing or duplicated metric or expression id: '%s'", id)
	}
	p.variables[id] = &variable{Operand: expr.Operand{Name: id, Fill: fill.value}, nanIsNull: fill.name == "null"}
	return p.variables[id], nil
}

func (p *expPlan) addMetrics(r *expRequest) error {
	filters := map[string]expFilter{"": {}}
	for _, f := range r.filters {
		if _, taken := filters[f.id]; taken {
			return eval.Invalidf("Missing or duplicated filter id: '%s'", f.id)
		}
		filters[f.id] = f
	}
	if len(r.metrics) > maxSubQueries {
		return errTooManySubQueries
	}
	for _, m := range r.metrics {
		filter, known := filters[m.filter]
		if !known {
			return eval.Invalidf("Unrecognized filter id %s in metric %s", m.filter, m.id)
		}
		v, err := p.declare(m.id, cmp.Or(m.fill, r.time.fill, &fillPolicy{"zero", 0}))
		if err != nil {
			return err
		}
		for _, tag := range filter.tags {
			v.QueryKeys = append(v.QueryKeys, tag.Key)
		}
		v.QueryKeys = sortedSet(v.QueryKeys)
		p.request.subQueries = append(p.request.subQueries, subQuery{
			aggregator: cmp.Or(m.aggregator, r.time.aggregator), metric: m.metric, shift: m.shift,
			filters: filter.tags, explicitTags: filter.explicitTags, downsample: r.time.downsample, rate: r.time.rate,
		})
	}
	return nil
}

func (p *expPlan) addExpressions(r *expRequest) error {
	for _, e := range r.expressions {
		v, err := p.declare(e.id, cmp.Or(e.fill, &fillPolicy{"nan", math.NaN()}))
		if err != nil {
			return err
		}
		if v.formula, err = expr.ParseFormula(e.text); err != nil {
			return err
		}
		v.join = e.join
	}
	for _, e := range r.expressions {
		if err := p.order(p.variables[e.id]); err != nil {
			return err
		}
	}
	return nil
}

// order adds v to the steps, after the expressions it uses.
func (p *expPlan) order(v *variable) error {
	switch {
	case v.formula == nil || v.ordered:
		return nil
	case v.entered:
		return eval.Invalidf("Circular reference found: %s", v.Name)
	}
	v.entered = true
	for _, name := range v.formula.Variables {
		input := p.variables[name]
		if input == nil {
			return eval.Invalidf("Expression [%s] was missing input %s", v.Name, name)
		}
		if err := p.order(input); err != nil {
			return err
		}
		v.QueryKeys = append(v.QueryKeys, input.QueryKeys...)
	}
	v.QueryKeys, v.ordered, p.steps = sortedSet(v.QueryKeys), true, append(p.steps, v)
	return nil
}

// addOutputs defaults to the expressions or, if there are none, the metrics.
func (p *expPlan) addOutputs(r *expRequest) error {
	p.outputs = r.outputs
	if len(p.outputs) == 0 {
		for _, e := range r.expressions {
			p.outputs = append(p.outputs, expOutput{id: e.id})
		}
	}
	if len(p.outputs) == 0 {
		for _, m := range r.metrics {
			p.outputs = append(p.outputs, expOutput{id: m.id})
		}
	}
	for _, o := range p.outputs {
		if p.variables[o.id] == nil {
			return eval.Invalidf("The output '%s' is neither a metric nor an expression", o.id)
		}
	}
	return nil
}

// compute gives every expression its series, once the metrics have theirs.
func (p *expPlan) compute(ctx context.Context, budget *expr.Budget) (err error) {
	for _, v := range p.steps {
		var operands []expr.Operand
		for _, name := range v.formula.Variables {
			operands = append(operands, p.variables[name].Operand)
		}
		if v.Series, err = v.join.Apply(ctx, operands, v.formula.Compute, budget); err != nil {
			return err
		}
	}
	return nil
}

func (p *expPlan) tables(budget *expr.Budget) (tables []expTable, err error) {
	for _, output := range p.outputs {
		v := p.variables[output.id]
		table := expTable{output, v, expr.Axis(v.Series)}
		if err := budget.Spend(max(len(table.times), 1) * len(v.Series)); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}

func sortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }
