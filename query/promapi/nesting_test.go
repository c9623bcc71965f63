package promapi

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/query/internal/promkit"
)

func nested(depth int) string { return strings.Repeat("(", depth) + "1" + strings.Repeat(")", depth) }

func TestCheckNesting(t *testing.T) {
	brackets := strings.Repeat("(", 10_000)
	for _, query := range []string{
		nested(maxNesting),
		"1" + strings.Repeat("+(1)", maxOperators),
		`a{b="\"` + brackets + `"}`,
		"a # " + brackets,
		"a{" + strings.Repeat(`b!="c",`, 10_000) + "}",
		`"` + brackets, // for the parser to refuse
	} {
		require.NoError(t, checkNesting(query))
	}
	for query, want := range map[string]string{
		nested(maxNesting + 1):                     "nested more than 1000",
		"# \"\n" + brackets:                        "nested more than 1000",
		"a" + strings.Repeat(" or a{}", 10_000):    "more than 5000 operators",
		strings.Repeat("-", 10_000) + "1":          "more than 5000 operators",
		"a" + strings.Repeat("[1m:]", 10_000):      "more than 5000 operators",
		"a[1" + strings.Repeat("+1", 10_000) + "]": "more than 5000 operators",
	} {
		require.ErrorContains(t, checkNesting(query), want, query[:20])
	}
}

// FuzzCheckNesting checks that no prefix hides deep nesting in a query that parses.
func FuzzCheckNesting(f *testing.F) {
	f.Add("a{b='('} + ")
	f.Add("# )\n")
	f.Fuzz(func(t *testing.T, prefix string) {
		query := prefix + "\n" + nested(maxNesting+1)
		if checkNesting(query) == nil {
			_, err := promkit.Parser.ParseExpr(query)
			require.Error(t, err)
		}
	})
}
