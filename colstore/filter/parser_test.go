package filter_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/internal/fuzzkit"
)

func TestLimits(t *testing.T) {
	svc := open(t, colstore.Options{})
	regex := func(pattern string) string { return "RowFilter(=, 'regexstring:" + pattern + "')" }
	for want, text := range map[string]string{
		"longer than 1048576 bytes": "PrefixFilter('" + strings.Repeat("a", 1<<20) + "')",
		"nested more than 64 deep":  strings.Repeat("(SKIP ", 100_000),
		"more than 4096 filters":    strings.Repeat("PageFilter(1) OR ", 4096) + "PageFilter(1)",
		"longer than 16384 bytes":   regex(strings.Repeat("a", 16385)),
		"more than 20000 steps":     strings.Repeat(regex("(abcdefgh){1000}")+" OR ", 3) + regex("a"),
	} {
		_, err := svc.Scan(t.Context(), "t", filtered(text))
		assert.ErrorIs(t, err, colstore.ErrInvalid, want)
		assert.ErrorContains(t, err, want)
	}
}

// FuzzFilter checks that any text is either run or refused as invalid, and that
// Quote turns the same text into a literal that means it.
func FuzzFilter(f *testing.F) {
	var seeds []string
	for _, text := range fuzzkit.Files(f, "testdata/*.txt") {
		for line := range strings.SplitSeq(text, "\n") {
			if part := caseSyntax.FindStringSubmatch(line); part != nil {
				seeds = append(seeds, part[2])
			}
		}
	}
	svc := open(f, colstore.Options{})
	put(f, svc, "a/f:a@2=new a/f:a@1=old a/g:city@1=Rome b/f:q@1=")
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		if err := visit(t, svc, "t", filtered(text), func(*colstore.Cell) {}); err != nil {
			require.ErrorIs(t, err, colstore.ErrInvalid)
		}
		if len(text) > 1000 {
			return
		}
		row := []byte("quoted")
		require.NoError(t, svc.Mutate(t.Context(), "t", colstore.NewMutation(row).Put("g", nil, []byte(text))))
		rows, err := svc.Get(t.Context(), "t", service.Read{Filter: "ValueFilter(=, " + filter.Quote([]byte("binary:"+text)) + ")"}, row)
		require.NoError(t, err)
		require.Len(t, rows[0], 1)
	})
}
