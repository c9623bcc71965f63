package tabledump

import (
	"bytes"
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/internal/fuzzkit"
)

func FuzzRoundTrip(f *testing.F) {
	f.Add([]byte("row"), []byte("\x00\xff"), int64(-1), []byte("é\"\\u0041\r\n"))
	f.Fuzz(func(t *testing.T, row, qualifier []byte, timestamp int64, value []byte) {
		var text bytes.Buffer
		w, err := NewWriter(&text, "t", []Family{{"f", 1}})
		require.NoError(t, err)
		require.NoError(t, w.Write(&colstore.Cell{Row: row, Family: "f", Qualifier: qualifier, Timestamp: timestamp, Value: value}))
		require.NoError(t, w.Close())

		var r Reader
		var got []any
		for line := range bytes.Lines(text.Bytes()) {
			require.True(t, json.Valid(line))
			_, c, err := r.Next(line)
			if require.NoError(t, err); c != nil {
				got = append(got, string(c.Row), string(c.Qualifier), c.Timestamp, string(c.Value))
			}
		}
		require.NoError(t, r.Close())
		require.Equal(t, []any{string(row), string(qualifier), timestamp, string(value)}, got)
	})
}

func FuzzReader(f *testing.F) {
	fuzzkit.Text(f, fuzzkit.Files(f, "testdata/v1.jsonl"), func(t *testing.T, text string) {
		var r Reader
		for line := range bytes.Lines([]byte(text)) {
			if header, c, err := r.Next(line); c != nil {
				require.NoError(t, err)
				require.Nil(t, header)
			}
		}
	})
}
