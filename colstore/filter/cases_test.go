package filter_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/colstore/service"
)

// A file of cases has lines of these kinds, in which \xNN stands for a byte:
//
//	put ROW/FAMILY:QUALIFIER@TIME=VALUE ...
//	[OPTION ... |] FILTER => rows ROW ...
//	[OPTION ... |] FILTER => cells CELL ...
//	[OPTION ... |] FILTER => error PART OF THE MESSAGE
var (
	cellSyntax = regexp.MustCompile(`^(.+)/(.+):(.*)@(\d+)=(.*)$`)
	caseSyntax = regexp.MustCompile(`^(?:(.*) \| )?(.*) => (rows|cells|error) ?(.*)$`)
)

func TestCases(t *testing.T) {
	files, err := filepath.Glob("testdata/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			require.NoError(t, err)
			svc := open(t, colstore.Options{})
			for line := range strings.SplitSeq(string(text), "\n") {
				if cells, isPut := strings.CutPrefix(line, "put "); isPut {
					put(t, svc, cells)
				} else if line != "" && line[0] != '#' {
					runCase(t, svc, line)
				}
			}
		})
	}
}

func put(t testing.TB, svc service.Service, cells string) {
	for _, text := range strings.Fields(cells) {
		part := cellSyntax.FindStringSubmatch(text)
		m := colstore.NewMutation(unescape(t, part[1])).PutAt(part[2], unescape(t, part[3]), int64(number(t, part[4])), unescape(t, part[5]))
		require.NoError(t, svc.Mutate(t.Context(), "t", m))
	}
}

func runCase(t *testing.T, svc service.Service, line string) {
	part := caseSyntax.FindStringSubmatch(line)
	require.NotNil(t, part, line)
	scan, form, want := filtered(string(unescape(t, part[2]))), part[3], part[4]
	for _, option := range strings.Fields(part[1]) {
		setOption(t, &scan, option)
	}
	var got []string
	err := visit(t, svc, "t", scan, func(c *colstore.Cell) {
		if row, _, _ := strings.Cut(show(c), "/"); form == "cells" {
			got = append(got, show(c))
		} else if len(got) == 0 || got[len(got)-1] != row {
			got = append(got, row)
		}
	})
	if form == "error" {
		assert.ErrorIs(t, err, colstore.ErrInvalid, line)
		assert.ErrorContains(t, err, want, line)
	} else if assert.NoError(t, err, line) {
		assert.Equal(t, want, strings.Join(got, " "), line)
	}
}

func setOption(t *testing.T, scan *service.Scan, option string) {
	switch name, value, _ := strings.Cut(option, "="); name {
	case "reversed":
		scan.Reversed = true
	case "versions":
		scan.Versions = number(t, value)
	case "limit":
		scan.Limit = number(t, value)
	case "until":
		scan.Times = &column.Span{To: int64(number(t, value))}
	case "column":
		scan.Columns = append(scan.Columns, service.ParseColumns([]byte(value)))
	case "row":
		scan.Ranges = append(scan.Ranges, colstore.Row([]byte(value)))
	default:
		t.Fatal("unknown option", option)
	}
}

func number(t testing.TB, text string) int {
	n, err := strconv.Atoi(text)
	require.NoError(t, err)
	return n
}

func unescape(t testing.TB, text string) []byte {
	plain, err := strconv.Unquote(`"` + text + `"`)
	require.NoError(t, err, text)
	return []byte(plain)
}
