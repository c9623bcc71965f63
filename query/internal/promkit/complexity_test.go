package promkit

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func check(query string) error { return new(Complexity).addText(query) }

func nested(depth int) string { return strings.Repeat("(", depth) + "1" + strings.Repeat(")", depth) }

func TestComplexity(t *testing.T) {
	brackets := strings.Repeat("(", 10_000)
	repeats := "(" + strings.Repeat("a", 600) + "){1000}"
	for _, query := range []string{
		nested(maxNesting),
		"1" + strings.Repeat("+(1)", maxOperators),
		`a{b="\"` + brackets + `"}`,
		"a # " + brackets,
		"a{" + strings.Repeat(`b!="c",`, 10_000) + "}",
		`a{b=~"(` + strings.Repeat(`web-00000\\.east\\.example\\.org|`, 10_000) + `)"}`,
		`a{b="` + repeats + `"}`,
		`"` + brackets, // for the parser to refuse
	} {
		require.NoError(t, check(query))
	}
	for query, want := range map[string]string{
		strings.Repeat("a", maxText+1):                             "more than 1048576 bytes",
		`a{b!~"` + repeats + `"}`:                                  "regular expressions have more than 500000",
		`a{b=~"` + strings.Replace(repeats, "{", `\x7b`, 1) + `"}`: "regular expressions have more than 500000",
		`a{b=~"` + strings.Repeat(`\\pL`, 10_000) + `"}`:           "regular expressions have more than 500000",
		"a{" + strings.Repeat(`b=~"c{1000}",`, 501) + "}":          "regular expressions have more than 500000",
		`label_replace(a,"b","","c",("` + repeats + `"))`:          "regular expressions have more than 500000",
		nested(maxNesting + 1):                                     "nested more than 1000",
		"# \"\n" + brackets:                                        "nested more than 1000",
		"a" + strings.Repeat(" or a{}", 10_000):                    "more than 5000 operators",
		strings.Repeat("-", 10_000) + "1":                          "more than 5000 operators",
		"a" + strings.Repeat("[1m:]", 10_000):                      "more than 5000 operators",
		"a[1" + strings.Repeat("+1", 10_000) + "]":                 "more than 5000 operators",
	} {
		require.ErrorContains(t, check(query), want, query[:20])
	}
}

// FuzzComplexity checks that no prefix hides deep nesting in a query that parses.
func FuzzComplexity(f *testing.F) {
	f.Add("a{b='('} + ")
	f.Add("# )\n")
	f.Fuzz(func(t *testing.T, prefix string) {
		query := prefix + "\n" + nested(maxNesting+1)
		if check(query) == nil {
			_, err := Parser.ParseExpr(query)
			require.Error(t, err)
		}
	})
}
