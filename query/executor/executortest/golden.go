package executortest

import (
	"encoding/hex"
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update-wire", false, "rewrite testdata/wire.txt")

// Message is an example of a wire form.
type Message struct {
	Name  string
	Bytes []byte
}

// RequireGolden compares messages with those in testdata/wire.txt.
func RequireGolden(t *testing.T, messages ...Message) {
	const path = "testdata/wire.txt"
	var got strings.Builder
	for _, m := range messages {
		fmt.Fprintf(&got, "%s\n%s\n", m.Name, hex.Dump(m.Bytes))
	}
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(got.String()), 0o644))
	}
	want, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, string(want), got.String(), "a new wire form needs a new version in the language's name")
}
