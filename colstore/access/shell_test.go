package access_test

import (
	"flag"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/shell"
)

var update = flag.Bool("update", false, "rewrite the output in testdata")

// In a transcript, "USER> " starts a line that the user types into a shell, which
// reaches the guard over the network. What it prints follows.
func TestTranscripts(t *testing.T) {
	input := regexp.MustCompile(`(?m)^(?:\n?#.*|([\w@]+)> (.*))\n`)
	files := must(filepath.Glob("testdata/*.txt"))
	require.NotEmpty(t, files)
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			w, want := newWorld(t), string(must(os.ReadFile(file)))
			var output strings.Builder
			for _, match := range input.FindAllStringSubmatch(want, -1) {
				output.WriteString(match[0])
				if user, line := match[1], match[2]; user != "" {
					sh := shell.New(w.as(user), shell.Options{Stdout: &output, Stderr: &output, Now: now})
					_ = sh.RunScript(t.Context(), func() (next string, _ error) { // the error is in the output
						if next, line = line, ""; next == "" {
							return "", io.EOF
						}
						return next, nil
					})
				}
			}
			got := strings.ReplaceAll(output.String(), "Took 0.0000 seconds\n", "")
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(got), 0o644))
				return
			}
			require.Equal(t, want, got)
		})
	}
}
