package eval

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/query/internal/regexsize"
)

// maxRegexpSize bounds a regexp filter's bytes, and also its elements once
// counted repetitions are written out.
const maxRegexpSize = 16 << 10

// Filter is a condition on the value of one tag. No series without the tag meets it.
type Filter struct {
	Type, Key, Text string
	// GroupBy gives each value of the tag its own result.
	GroupBy bool
}

// ShorthandFilter reads the value of a key=value pair: type(text), or a glob,
// or a list of values.
func ShorthandFilter(key, value string, groupBy bool) (Filter, error) {
	f := Filter{Type: "literal_or", Key: key, Text: value, GroupBy: groupBy}
	if name, rest, found := strings.Cut(value, "("); found {
		f.Type = strings.ToLower(name)
		if f.Text, found = strings.CutSuffix(rest, ")"); !found {
			return f, Invalidf("Filter must end with a ')': %s", value)
		}
	} else if strings.Contains(value, "*") {
		f.Type = "iwildcard"
	}
	return f, nil
}

// filterTypes says how each type's text becomes an anchored regular expression.
var filterTypes = map[string]struct {
	pattern             func(text string) (string, error)
	ignoreCase, negated bool
}{
	"literal_or":      {pattern: literalsPattern},
	"iliteral_or":     {pattern: literalsPattern, ignoreCase: true},
	"not_literal_or":  {pattern: literalsPattern, negated: true},
	"not_iliteral_or": {pattern: literalsPattern, ignoreCase: true, negated: true},
	"wildcard":        {pattern: globPattern},
	"iwildcard":       {pattern: globPattern, ignoreCase: true},
	"regexp":          {pattern: searchPattern},
}

// appendMatchers adds to dst the matchers that together mean f.
func (f Filter) appendMatchers(dst []*labels.Matcher) ([]*labels.Matcher, error) {
	kind, known := filterTypes[f.Type]
	switch {
	case !known:
		return nil, Invalidf("Could not find a tag value filter of the type: %q", f.Type)
	case f.Key == "":
		return nil, Invalidf("Missing the tagk of a %s filter", f.Type)
	case f.Text == "":
		return nil, Invalidf("The %s filter on %q is empty", f.Type, f.Key)
	case !utf8.ValidString(f.Text):
		return nil, Invalidf("The %s filter on %q is not UTF-8", f.Type, f.Key)
	case f.Type == "literal_or" && !strings.Contains(f.Text, "|"):
		return append(dst, labels.MustNewMatcher(labels.MatchEqual, f.Key, f.Text)), nil
	case f.Text == "*" && strings.HasSuffix(f.Type, "wildcard"):
		return append(dst, hasKey(f.Key)), nil
	}
	pattern, err := kind.pattern(f.Text)
	if err != nil {
		return nil, err
	}
	if kind.ignoreCase {
		pattern = "(?i:" + pattern + ")"
	}
	op := labels.MatchRegexp
	if kind.negated {
		op = labels.MatchNotRegexp
	}
	m, err := labels.NewMatcher(op, f.Key, pattern)
	if err != nil {
		return nil, Invalidf("Invalid %s filter on %q: %v", f.Type, f.Key, err)
	}
	if m.Matches("") {
		dst = append(dst, hasKey(f.Key))
	}
	return append(dst, m), nil
}

func hasKey(key string) *labels.Matcher { return labels.MustNewMatcher(labels.MatchNotEqual, key, "") }

func literalsPattern(text string) (string, error) {
	values := slices.DeleteFunc(strings.Split(text, "|"), func(v string) bool { return v == "" })
	if len(values) == 0 {
		return "", Invalidf("Filter must contain more than just a pipe")
	}
	return quoteAndJoin(values, "|"), nil
}

func globPattern(text string) (string, error) {
	if !strings.Contains(text, "*") {
		return "", Invalidf("Filter must contain an asterisk: %s", text)
	}
	if len(text) > maxRegexpSize {
		return "", Limitf("A wildcard filter may have at most %d bytes", maxRegexpSize)
	}
	return quoteAndJoin(strings.Split(text, "*"), ".*"), nil
}

func quoteAndJoin(literals []string, separator string) string {
	for i, literal := range literals {
		literals[i] = regexp.QuoteMeta(literal)
	}
	return strings.Join(literals, separator)
}

func searchPattern(text string) (string, error) {
	if regexsize.Of(text, maxRegexpSize) > maxRegexpSize {
		return "", Limitf("A regexp filter may have at most %d bytes, with counted repetitions written out", maxRegexpSize)
	}
	re, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return "", Invalidf("Invalid regexp filter (the syntax is RE2's, without look-around or back-references): %v", err)
	}
	return ".*(?:" + re.String() + ").*", nil
}

// compiledBytes is about the memory of f's matchers.
func (f Filter) compiledBytes() int {
	if f.Type == "regexp" {
		return min(regexsize.Of(f.Text, maxRegexpSize), maxRegexpSize) * regexsize.BytesEach
	}
	return len(f.Text) * regexsize.BytesEach
}
