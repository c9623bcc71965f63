package expr

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

const maxCallSize = 64 << 10 // bytes

// Call is a function applied to its inputs or, at the leaves, a query.
type Call struct {
	query  string
	inputs []*Call
	step
}

// step is a function with its parameters read.
type step struct {
	apply func(ctx context.Context, inputs [][]Series, budget *Budget) ([]Series, error)
	shift int64 // how much earlier its inputs are read, in ms
}

// Query is a leaf of a Call.
type Query struct {
	Text string // in the m= syntax
	// Shift asks for the points of so many ms earlier, moved forward by as much.
	Shift int64
}

// Queries lists the leaves from left to right.
func (c *Call) Queries() (queries []Query) {
	if c.query != "" {
		return []Query{{Text: c.query}}
	}
	for _, input := range c.inputs {
		for _, q := range input.Queries() {
			queries = append(queries, Query{q.Text, q.Shift + c.shift})
		}
	}
	return queries
}

// Evaluate returns the series that c stands for. It calls next for the answer
// to each of Queries in turn.
func (c *Call) Evaluate(ctx context.Context, next func() []Series, budget *Budget) (_ []Series, err error) {
	if c.query != "" {
		return next(), nil
	}
	inputs := make([][]Series, len(c.inputs))
	for i, input := range c.inputs {
		if inputs[i], err = input.Evaluate(ctx, next, budget); err != nil {
			return nil, err
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return c.apply(ctx, inputs, budget)
}

var callStart = regexp.MustCompile(`^\s*(\w+)\s*\(`)

// ParseCall reads FUNCTION(ARGUMENT,...). An argument is a call, a query in the
// m= syntax, or a parameter. The queries are checked only when fetched.
func ParseCall(text string) (*Call, error) {
	if len(text) > maxCallSize {
		return nil, eval.Limitf("An expression may have at most %d bytes", maxCallSize)
	}
	call, rest, err := parseCall(text, 1)
	if err == nil && rest != "" {
		return nil, eval.Invalidf("Failed to parse %.200s: unexpected %.50s at the end", text, rest)
	}
	return call, err
}

func parseCall(text string, depth int) (call *Call, rest string, err error) {
	start := callStart.FindStringSubmatch(text)
	switch {
	case start == nil:
		return nil, "", eval.Invalidf("Failed to parse %.200s: expected FUNCTION(ARGUMENT,...)", text)
	case depth > maxDepth:
		return nil, "", errTooDeep
	}
	name := start[1]
	bind, known := functions[name]
	if !known {
		return nil, "", eval.Invalidf("Function %s has not been implemented. There are %s", name, strings.Join(slices.Sorted(maps.Keys(functions)), ", "))
	}
	call, rest = &Call{}, text[len(start[0]):]
	var parameters []string
	for more := true; more; more, rest = rest[0] == ',', rest[1:] {
		if rest, err = call.parseArgument(rest, depth, &parameters); err != nil {
			return nil, "", err
		}
		if rest == "" || rest[0] != ',' && rest[0] != ')' {
			return nil, "", eval.Invalidf("Failed to parse %.200s: expected , or ) after an argument of %s", text, name)
		}
	}
	if len(call.inputs) == 0 {
		return nil, "", eval.Invalidf("%s needs a query such as sum:METRIC, or a function, as its first argument", name)
	}
	if call.step, err = bind(len(call.inputs), parameters); err != nil {
		return nil, "", eval.Invalidf("%s: %v", name, err)
	}
	return call, strings.TrimSpace(rest), nil
}

func (c *Call) parseArgument(text string, depth int, parameters *[]string) (rest string, err error) {
	if callStart.MatchString(text) {
		var input *Call
		input, rest, err = parseCall(text, depth+1)
		c.inputs = append(c.inputs, input)
		return rest, err
	}
	text = strings.TrimSpace(text)
	if text != "" && (text[0] == '\'' || text[0] == '"') {
		quoted, rest, _ := strings.Cut(text[1:], text[:1])
		*parameters = append(*parameters, quoted)
		return strings.TrimSpace(rest), nil
	}
	end := argumentEnd(text)
	if argument := strings.TrimSpace(text[:end]); strings.Contains(argument, ":") {
		c.inputs = append(c.inputs, &Call{query: argument})
	} else {
		*parameters = append(*parameters, argument)
	}
	return text[end:], nil
}

// argumentEnd returns the index of the first comma or closing parenthesis outside
// braces. As in m=, a filter's type(...) ends only at ), or )}.
func argumentEnd(text string) int {
	inBraces, inFilter := false, false
	for i := range len(text) {
		switch c := text[i]; {
		case inFilter:
			inFilter = !strings.HasPrefix(text[i:], "),") && !strings.HasPrefix(text[i:], ")}")
		case inBraces:
			inBraces, inFilter = c != '}', c == '('
		case c == '{':
			inBraces = true
		case c == ',' || c == ')':
			return i
		}
	}
	return len(text)
}
