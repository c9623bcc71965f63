package dump_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/fuzzkit"
	"github.com/halitedb/halite/tsdb/dump"
)

func FuzzNoteReadsBack(f *testing.F) {
	seeds := []string{
		`{"annotation":{"series":{"__name__":"m"},"start":1,"end":2,"custom":{"é":"<😀>"}}}`,
		`{"name_meta":{"kind":"tagk","name":"a"}}`,
		`{"series_meta":{"series":{"__name__":"m"},"min":0.5}}`,
	}
	rewrite := func(line string) (string, bool) {
		record, err := new(dump.Decoder).Decode([]byte(line))
		if err != nil || record.Kind != dump.KindNote {
			return "", false
		}
		var out bytes.Buffer
		dump.NewWriter(&out).Note(record.Note)
		return out.String(), true
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, line string) {
		if first, ok := rewrite(line); ok {
			second, _ := rewrite(first)
			require.Equal(t, first, second)
		}
	})
}
