package e2e_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func printedBy(t *testing.T, dir, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command(program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

func TestAnotherModuleEmbedsTheDatabase(t *testing.T) {
	const halite = "github.com/halitedb/halite"
	checkout, err := filepath.Abs("..")
	require.NoError(t, err)
	module := t.TempDir()
	require.NoError(t, os.CopyFS(module, os.DirFS("testdata/embedder")))
	// Starting from our own requirements, it needs no network.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(checkout, name))
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(module, name), text, 0o600))
	}
	printedBy(t, module, "go", "mod", "edit", "-module=example.com/embedder", "-require="+halite+"@v0.0.0", "-replace="+halite+"="+checkout)
	require.Equal(t, "attic floor=3\n"+`{__name__="celsius", room="attic"} [1000] [21.5]`+"\n", printedBy(t, module, "go", "run", ".", "data"))
}

func TestBashCompletes(t *testing.T) {
	// This runs what the setup has registered, as bash does at a tab.
	const script = `eval "$("$0" completion -c bash)"
		[[ $(complete -p halite) =~ -C\ (.*)\ halite ]] && COMP_LINE=$1 eval "${BASH_REMATCH[1]}"`
	for line, want := range map[string][]string{
		"halite ver":                {"verify", "version"},
		"halite user token ":        {"add", "remove"},
		"halite serve --tls-c":      {"--tls-cert", "--tls-client-ca"},
		"halite query up --format ": {"table", "json", "csv"},
	} {
		offered := printedBy(t, t.TempDir(), harness.Need(t, "bash"), "-c", script, harness.Halite(t).Path, line)
		require.ElementsMatch(t, want, strings.Fields(offered), line)
	}
}
