package filter

import (
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore"
)

// Limits on one filter expression.
const (
	maxTextSize = 1 << 20
	maxDepth    = 64
	maxFilters  = 4096
	// maxRegexSize bounds each pattern's bytes, and maxRegexSteps the compiled
	// instructions of all patterns, which is the work for each byte matched.
	maxRegexSize  = 16 << 10
	maxRegexSteps = 20_000
)

// expression is a parsed filter.
type expression struct {
	root node
	// tested are the columns that are read whether they are selected or not.
	tested []colstore.Columns
	// counters are all that nodes remember from row to row. A scan starts them at zero.
	counters []*int64
}

type parser struct {
	lexer
	expression
	reversed                   bool
	forbidden                  Reach
	depth, filters, regexSteps int
}

// parse builds the nodes of a filter, for a scan in the given direction.
func parse(text string, reversed bool) (expression, error) {
	p := parser{lexer: lexer{text: text}, reversed: reversed}
	return p.parse()
}

func (p *parser) parse() (expression, error) {
	if len(p.text) > maxTextSize {
		p.fail(token{offset: maxTextSize}, "longer than %d bytes", maxTextSize)
	}
	if p.advance(); p.token.kind == endToken {
		p.root = keepAll{}
	} else if p.root = p.disjunction(); p.token.kind != endToken {
		p.fail(p.token, "expected AND, OR or the end, found %v", p.token)
	}
	return p.expression, p.err
}

func (p *parser) disjunction() node { return p.list("OR", p.conjunction, newOr) }
func (p *parser) conjunction() node { return p.list("AND", p.factor, newAnd) }

func (p *parser) list(keyword string, operand func() node, join func([]node) node) node {
	operands := []node{operand()}
	for p.accept(keyword) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return join(operands)
}

func (p *parser) factor() node {
	p.depth++
	defer func() { p.depth-- }()
	switch first := p.token; {
	case p.depth > maxDepth:
		p.fail(p.token, "nested more than %d deep", maxDepth)
		return keepAll{}
	case p.accept("SKIP"):
		return &skip{operand: p.factor()}
	case p.accept("WHILE"):
		p.checkReach(first, EarlierRows)
		return &while{operand: p.factor(), rejections: p.counter()}
	case p.accept("("):
		defer p.expect(")")
		return p.disjunction()
	}
	return p.call()
}

func (p *parser) call() node {
	name := p.advance()
	kind, known := catalog[name.text]
	switch p.filters++; {
	case name.kind != wordToken:
		p.fail(name, "expected a filter, found %v", name)
	case !known:
		p.fail(name, "unknown filter %v", name)
	case p.filters > maxFilters:
		p.fail(name, "more than %d filters", maxFilters)
	}
	p.checkReach(name, kind.reach)
	if p.expect("("); p.err != nil {
		return keepAll{}
	}
	args := arguments{parser: p, usage: name.text + "(" + kind.parameters + ")"}
	n := kind.build(&args)
	if !p.accept(")") {
		args.reject(p.token, `")"`)
	}
	return n
}

func (p *parser) counter() *int64 {
	p.counters = append(p.counters, new(int64))
	return p.counters[len(p.counters)-1]
}

// arguments reads those of one filter, in order. After an error it yields zero values.
type arguments struct {
	*parser
	usage string
	begun bool
}

func (a *arguments) reject(found token, expected string) {
	a.fail(found, "expected %s, found %v; the form is %s", expected, found, a.usage)
}

func (a *arguments) more() bool { return a.token.kind != endToken && !a.token.is(")") }

func (a *arguments) take() token {
	if a.begun && !a.accept(",") {
		a.reject(a.token, `"," and another argument`)
	}
	a.begun = true
	return a.advance()
}

func (a *arguments) quoted() token {
	t := a.take()
	if t.kind != quotedToken {
		a.reject(t, "text in single quotes")
	}
	return t
}

func (a *arguments) bytes() []byte { return []byte(a.quoted().text) }

func (a *arguments) integer() int64 {
	t := a.take()
	n, err := strconv.ParseInt(t.text, 10, 64)
	if t.kind != wordToken || err != nil || n < 0 {
		a.reject(t, "a whole number from 0 to 2^63-1")
	}
	return n
}

func (a *arguments) boolean() bool {
	t := a.take()
	value := strings.EqualFold(t.text, "true")
	if t.kind != wordToken || !value && !strings.EqualFold(t.text, "false") {
		a.reject(t, "true or false")
	}
	return value
}

func (a *arguments) chance() float64 {
	t := a.take()
	chance, err := strconv.ParseFloat(t.text, 64)
	if inRange := chance >= 0 && chance <= 1; err != nil || !inRange {
		a.reject(t, "a chance from 0 to 1")
	}
	return chance
}

func (a *arguments) column() columnName { return columnName{a.quoted().text, a.bytes()} }

// testedColumn is a column that is read even if it is not selected.
func (a *arguments) testedColumn() columnName {
	c := a.column()
	a.tested = append(a.tested, colstore.Column(c.family, c.qualifier))
	return c
}

// comparison reads an operator and a comparator.
func (a *arguments) comparison() predicate {
	symbol := a.take()
	op, known := operators[symbol.text]
	if symbol.kind != symbolToken || !known {
		a.reject(symbol, "one of < <= = != >= >")
	}
	comparator := a.quoted()
	if a.err != nil {
		return predicate{}
	}
	test, err := newComparison(op, comparator.text, &a.regexSteps)
	if err != nil {
		a.fail(comparator, "comparator %v: %v", comparator, err)
	}
	return test
}

// interval reads a lower and an upper bound, each with whether it is included.
// An empty bound leaves that side open.
func (a *arguments) interval() colstore.KeyRange {
	at := a.token
	low, hasLow, high, hasHigh := a.bytes(), a.boolean(), a.bytes(), a.boolean()
	if len(high) > 0 && string(low) > string(high) {
		a.fail(at, "the range from %.40q to %.40q runs backwards", low, high)
	}
	if len(low) > 0 && !hasLow {
		low = colstore.Row(low).End
	}
	if len(high) > 0 && hasHigh {
		high = colstore.Row(high).End
	}
	return colstore.KeyRange{Start: low, End: high}
}

// repeated reads one or more of something, up to the end of the arguments.
func repeated[T any](a *arguments, read func() T) []T {
	all := []T{read()}
	for a.more() {
		all = append(all, read())
	}
	return all
}
