package expr

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

const maxFormulaSize = 4096 // bytes

// Formula is arithmetic on floats. A truth is 1 or 0.
type Formula struct {
	// Variables are the names it uses, each once, in order of appearance.
	Variables []string
	// Compute takes a value for each of Variables.
	Compute term
}

type term = func(variables []float64) float64

type operator struct {
	precedence int
	apply      func(a, b float64) float64
}

var operators = map[string]operator{
	"||": {1, func(a, b float64) float64 { return truth(isTrue(a) || isTrue(b)) }},
	"&&": {2, func(a, b float64) float64 { return truth(isTrue(a) && isTrue(b)) }},
	"==": {3, func(a, b float64) float64 { return truth(a == b) }},
	"!=": {3, func(a, b float64) float64 { return truth(a != b) }},
	"<":  {4, func(a, b float64) float64 { return truth(a < b) }},
	"<=": {4, func(a, b float64) float64 { return truth(a <= b) }},
	">":  {4, func(a, b float64) float64 { return truth(a > b) }},
	">=": {4, func(a, b float64) float64 { return truth(a >= b) }},
	"+":  {5, func(a, b float64) float64 { return a + b }},
	"-":  {5, func(a, b float64) float64 { return a - b }},
	"*":  {6, func(a, b float64) float64 { return a * b }},
	"/":  {6, func(a, b float64) float64 { return a / b }},
	"%":  {6, math.Mod},
}

// synonyms are the words that JEXL, OpenTSDB's formula language, has for symbols.
var synonyms = map[string]string{
	"or": "||", "and": "&&", "not": "!", "eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">=",
	"div": "/", "mod": "%", "true": "1", "false": "0",
}

var tokenPattern = regexp.MustCompile(`(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?|[\pL_][\pL\d_]*|[<>=!]=|&&|\|\||\S`)

func isTrue(v float64) bool { return v != 0 && !math.IsNaN(v) }

func truth(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

// ParseFormula reads text such as (a + b) / 2.
func ParseFormula(text string) (*Formula, error) {
	if len(text) > maxFormulaSize {
		return nil, eval.Limitf("An expression may have at most %d bytes", maxFormulaSize)
	}
	p := formulaParser{text: text, tokens: tokenPattern.FindAllString(text, -1)}
	compute := p.conditional(0)
	switch {
	case p.peek() != "":
		p.expected("an operator")
	case p.err == nil && len(p.variables) == 0:
		p.err = eval.Invalidf("The expression [%s] has no variables", text)
	}
	if p.err != nil {
		return nil, p.err
	}
	return &Formula{p.variables, compute}, nil
}

// formulaParser keeps the first error, and sees no more tokens after it.
type formulaParser struct {
	text              string
	tokens, variables []string
	err               error
}

func (p *formulaParser) conditional(depth int) term {
	condition := p.binary(1, depth)
	if !p.accept("?") {
		return condition
	}
	then := p.conditional(depth + 1)
	p.require(":")
	otherwise := p.conditional(depth + 1)
	return func(v []float64) float64 {
		if isTrue(condition(v)) {
			return then(v)
		}
		return otherwise(v)
	}
}

// binary reads operands joined by operators of at least the given precedence.
func (p *formulaParser) binary(precedence, depth int) term {
	result := p.operand(depth)
	for {
		op := operators[p.peek()]
		if op.precedence < precedence {
			return result
		}
		p.skip()
		left, right := result, p.binary(op.precedence+1, depth)
		result = func(v []float64) float64 { return op.apply(left(v), right(v)) }
	}
}

func (p *formulaParser) operand(depth int) term {
	switch {
	case depth > maxDepth:
		p.err = cmp.Or(p.err, errTooDeep)
		return nil
	case p.accept("("):
		inner := p.conditional(depth + 1)
		p.require(")")
		return inner
	case p.accept("-"):
		inner := p.operand(depth + 1)
		return func(v []float64) float64 { return -inner(v) }
	case p.accept("!"):
		inner := p.operand(depth + 1)
		return func(v []float64) float64 { return truth(!isTrue(inner(v))) }
	}
	token := p.peek()
	if first, _ := utf8.DecodeRuneInString(token); unicode.IsLetter(first) || first == '_' {
		p.skip()
		if !slices.Contains(p.variables, token) {
			p.variables = append(p.variables, token)
		}
		index := slices.Index(p.variables, token)
		return func(v []float64) float64 { return v[index] }
	}
	number, err := strconv.ParseFloat(token, 64)
	if err != nil {
		p.expected("a number, a variable or (")
		return nil
	}
	p.skip()
	return func([]float64) float64 { return number }
}

func (p *formulaParser) peek() string {
	if len(p.tokens) == 0 || p.err != nil {
		return ""
	}
	return cmp.Or(synonyms[p.tokens[0]], p.tokens[0])
}

func (p *formulaParser) skip() { p.tokens = p.tokens[1:] }

func (p *formulaParser) accept(token string) bool {
	found := p.peek() == token
	if found {
		p.skip()
	}
	return found
}

func (p *formulaParser) require(token string) {
	if !p.accept(token) {
		p.expected(token)
	}
}

func (p *formulaParser) expected(what string) {
	if p.err == nil {
		p.err = eval.Invalidf("Failed to parse [%s]: expected %s, found %s", p.text, what, cmp.Or(p.peek(), "the end"))
	}
}
