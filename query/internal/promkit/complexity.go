package promkit

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/prometheus/prometheus/util/strutil"

	"github.com/halitedb/halite/query/internal/regexsize"
	"github.com/halitedb/halite/tsdb/allowance"
)

const (
	maxText = 1 << 20 // bytes
	// Prometheus's parser takes time quadratic in the depth of the syntax tree, and
	// recurses as deep. Both parentheses and chains of operators make a tree deep.
	maxNesting   = 1000
	maxOperators = 5000
	// maxPatternSize has room for a dashboard's variable with 10,000 values chosen.
	maxPatternSize = 500_000

	treeBytes = 32 // of syntax tree and matchers, for each byte of text
)

var (
	errTooLong   = fmt.Errorf("the query or its selectors have more than %d bytes", maxText)
	errNesting   = fmt.Errorf("parentheses are nested more than %d deep", maxNesting)
	errOperators = fmt.Errorf("the query has more than %d operators", maxOperators)
	errPatterns  = fmt.Errorf("the regular expressions have more than %d bytes, with counted repetitions written out", maxPatternSize)
)

// Complexity adds up the PromQL of one request, and refuses in linear time what
// would cost too much to parse. It leaves every other fault to the parser.
type Complexity struct {
	// Memory, if set, pays for the parsing.
	Memory *allowance.Allowance

	text, patterns int
}

// ParseSelector counts a selector, and then parses it.
func (c *Complexity) ParseSelector(text string) ([]*labels.Matcher, error) {
	if err := c.addText(text); err != nil {
		return nil, err
	}
	return Parser.ParseMetricSelector(text)
}

// addText counts a query or a selector.
func (c *Complexity) addText(text string) error {
	if c.text += len(text); c.text > maxText {
		return errTooLong
	}
	var err error
	if len(text) > maxNesting || strings.Contains(text, "~") || strings.Contains(text, "label_replace") {
		err = c.addTokens(text)
	}
	return cmp.Or(err, c.Memory.Spend(len(text)*treeBytes))
}

func (c *Complexity) addTokens(text string) (err error) {
	var (
		item               parser.Item
		nesting, operators int
		inMatchers         bool
	)
	for lexer := parser.Lex(text); err == nil; {
		previous := item.Typ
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
		case parser.STRING: // outside matchers, any may be the pattern of a label_replace
			if !inMatchers || previous == parser.EQL_REGEX || previous == parser.NEQ_REGEX {
				pattern, _ := strutil.Unquote(item.Val)
				err = c.AddPattern(pattern)
			}
		default:
			if item.Typ.IsOperator() && !inMatchers {
				operators++
			}
		}
		switch {
		case nesting > maxNesting:
			return errNesting
		case operators > maxOperators:
			return errOperators
		}
	}
	return err
}

// AddPattern counts a regular expression.
func (c *Complexity) AddPattern(pattern string) error {
	// Measuring parses the pattern, so its plain length is paid for first.
	if len(pattern) > maxPatternSize {
		return errPatterns
	}
	if err := c.Memory.Spend(len(pattern) * regexsize.BytesEach); err != nil {
		return err
	}
	size := regexsize.Of(pattern, maxPatternSize-c.patterns)
	if c.patterns += size; c.patterns > maxPatternSize {
		return errPatterns
	}
	return c.Memory.Spend((size - len(pattern)) * regexsize.BytesEach)
}
