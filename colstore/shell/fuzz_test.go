package shell

import (
	"regexp"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/filter"
	"github.com/halitedb/halite/internal/fuzzkit"
)

// FuzzCommands runs a script on a small table. Whatever it does, it prints no control
// character, and leaves tables that can be described, compacted and read.
func FuzzCommands(f *testing.F) {
	var seeds []string
	for _, text := range fuzzkit.Files(f, "testdata/*.txt") {
		for _, block := range regexp.MustCompile(`(?m)^> .*\n(?:\| .*\n)*`).FindAllString(text, -1) {
			seeds = append(seeds, strings.ReplaceAll(block[2:], "\n| ", "\n"))
		}
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, script string) {
		s := newFixture(t)
		s.ok("create 't', {NAME => 'f', VERSIONS => 3}, 'g', 'h'", "put 't', 'a', 'f:q', 'one', 1", `put 't', 'b', 'g:q', "\e"`)
		output, _ := s.try(t.Context(), strings.Split(script, "\n")...)
		require.False(t, strings.ContainsFunc(output, func(r rune) bool { return r != '\n' && unicode.IsControl(r) }), output)

		tables, err := s.svc.Tables(t.Context())
		require.NoError(t, err)
		s.ok("enable_all '.*'", "y")
		for _, table := range tables {
			name := filter.Quote([]byte(table))
			s.ok("describe "+name, "major_compact "+name, "scan "+name)
		}
	})
}
