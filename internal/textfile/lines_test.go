package textfile

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

func FuzzLines(f *testing.F) {
	f.Add("a\r\nb\rc\n\n\r\r\ntoo long\nd")
	lineEnd := regexp.MustCompile("\r\n|\r|\n")
	f.Fuzz(func(t *testing.T, text string) {
		const limit = 2
		want := lineEnd.Split(text, -1)
		if want[len(want)-1] == "" {
			want = want[:len(want)-1]
		}
		for _, src := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			lines := NewLines(src, limit)
			lines.peek(len(text) % 3)
			for i, line := range want {
				require.True(t, lines.Next())
				require.Equal(t, []any{i + 1, line[:min(limit, len(line))], len(line) > limit}, []any{lines.Number, string(lines.Text), lines.TooLong})
			}
			require.False(t, lines.Next())
		}
	})
}
