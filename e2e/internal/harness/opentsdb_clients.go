package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// StartCollectd runs a real collectd with the given configuration.
func StartCollectd(t testing.TB, config string) *Process {
	t.Helper()
	program, dir := Need(t, "collectd", "/usr/sbin/collectd"), t.TempDir()
	configFile := filepath.Join(dir, "collectd.conf")
	require.NoError(t, os.WriteFile(configFile, fmt.Appendf(nil, "BaseDir %q\n%s", dir, config), 0o600))
	return Launch(t, exec.Command(program, "-f", "-C", configFile))
}

// RunNode runs a script beside whose package.json `npm ci` has been run, and
// returns its output. Without that, the test is skipped, or fails if CI=true.
func RunNode(t testing.TB, script string, args ...string) string {
	t.Helper()
	node, dir := Need(t, "node"), filepath.Dir(script)
	if _, err := os.Stat(filepath.Join(dir, "node_modules")); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("run `npm ci` in e2e/%s to run this test", dir)
	}
	require.FileExists(t, script) // this also makes go test notice an edit
	cmd := exec.Command(node, append([]string{"--no-warnings", script}, args...)...)
	cmd.Env = []string{"NO_PROXY=*"}
	p := Launch(t, cmd)
	require.Zero(t, p.Wait(), "exit code")
	return p.Output()
}
