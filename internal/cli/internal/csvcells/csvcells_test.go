package csvcells

import (
	"encoding/csv"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/internal/textfile"
)

func open(text string) (*Reader, error) {
	return NewReader(textfile.NewLines(strings.NewReader(text), 1<<20), Options{Families: []string{"f"}})
}

func FuzzReader(f *testing.F) {
	for _, seed := range []string{"id,a\nr,\"x\ny\"\n", "Title\n\nf:a\tHBASE_ROW_KEY\tHBASE_TS_KEY\n\"\tr\t5\n", "sep=;\n;id;a\n;r;1,5\n# end"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := open(text)
		if err != nil {
			return
		}
		require.NotEmpty(t, r.Layout())
		line := 0
		for row := range r.Rows {
			require.Greater(t, row.Line, line)
			if line = row.Line; row.Err == nil {
				require.NotEmpty(t, row.Row)
				require.NotEmpty(t, row.Changes)
			}
		}
	})
}

func FuzzValueStaysExact(f *testing.F) {
	for _, seed := range []string{" 007 ", "a\r\nb\rc\n\n", `"`, "a;b|c\td", "\n\ufeffx", "x\n# y,z", ";;\n;;0", "a;b\nc;d\ne;f\n", "if x {\n\ty\n\tz\n\tw\n}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		if value == "" || !utf8.ValidString(value) {
			return
		}
		var text strings.Builder
		require.NoError(t, csv.NewWriter(&text).WriteAll([][]string{{rowKey, "f:a"}, {"r", value}}))
		r, err := open(text.String())
		require.NoError(t, err)
		var got []string
		for row := range r.Rows {
			require.NoError(t, row.Err)
			got = append(got, string(row.Changes[0].Value))
		}
		require.Equal(t, []string{value}, got)
	})
}

func FuzzNoFormula(f *testing.F) {
	for _, seed := range []string{"=1+1", " @x", "-1+A1", "-1", "\t=1", "\n+x"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		var text strings.Builder
		w, c := NewWriter(&text, ','), &colstore.Cell{Row: []byte(value + "r"), Family: value, Value: []byte(value)}
		require.NoError(t, w.Plan(c))
		require.NoError(t, w.Write(c))
		require.NoError(t, w.Close())
		rows, err := csv.NewReader(strings.NewReader(text.String())).ReadAll()
		require.NoError(t, err)
		for _, cell := range append(rows[0], rows[1]...) {
			if _, notNumber := strconv.ParseFloat(cell, 64); notNumber != nil {
				require.NotRegexp(t, `^\s*[-+=@]`, cell)
			}
		}
	})
}
