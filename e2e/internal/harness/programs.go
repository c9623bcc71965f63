package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
)

const mainPackage = "github.com/halitedb/halite/cmd/halite"

var buildDir string

// Main runs a package's tests, and removes the binary that they built. Call it
// from TestMain.
func Main(m *testing.M) {
	var err error
	if buildDir, err = os.MkdirTemp("", "halite-e2e"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildDir)
	m.Run()
}

var build = sync.OnceValues(func() (string, error) {
	binary := filepath.Join(buildDir, "halite")
	if out, err := exec.Command("go", "build", "-buildvcs=false", "-o", binary, mainPackage).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, out)
	}
	// go test reuses a result until something that the test itself read has
	// changed, so read the binary's source directories.
	dirs, err := exec.Command("go", "list", "-buildvcs=false", "-deps", "-f", "{{with .Module}}{{if .Main}}{{$.Dir}}{{end}}{{end}}", mainPackage).Output()
	for dir := range strings.Lines(string(dirs)) {
		if err == nil {
			_, err = os.ReadDir(strings.TrimSpace(dir))
		}
	}
	return binary, err
})

// Halite returns a command that runs the binary built from this checkout.
func Halite(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	require.NotEmpty(t, buildDir, "TestMain must call harness.Main")
	binary, err := build()
	require.NoError(t, err)
	return exec.Command(binary, args...)
}

// Need returns the path of the first of a program's names that is installed.
// With none, the test is skipped, or fails if CI=true.
func Need(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	if os.Getenv("CI") == "true" {
		t.Fatalf("%s is not on PATH, and CI=true requires it", names[0])
	}
	t.Skipf("%s is not on PATH; install it to run this test", names[0])
	return ""
}

// listeningOn matches the line in which Prometheus and its exporters name their address.
const listeningOn = `msg="Listening on" .*?address=(\S+)\s`

// StartNodeExporter runs a real node exporter and returns its address.
func StartNodeExporter(t testing.TB, flags ...string) string {
	t.Helper()
	cmd := exec.Command(Need(t, "prometheus-node-exporter", "node_exporter"), append(flags, "--web.listen-address=127.0.0.1:0")...)
	return Launch(t, cmd).AwaitOutput(listeningOn)
}

// StartPrometheus runs a real Prometheus with the given YAML, and waits until it is ready.
func StartPrometheus(t testing.TB, config string, flags ...string) *Client {
	t.Helper()
	dir := t.TempDir()
	configFile := filepath.Join(dir, "prometheus.yml")
	require.NoError(t, os.WriteFile(configFile, []byte(config), 0o600))
	p := Launch(t, exec.Command(Need(t, "prometheus"), append(flags,
		"--config.file="+configFile, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:0")...))
	address := p.AwaitOutput(listeningOn)
	p.AwaitOutput(`(Server is ready to receive web requests)`)
	return NewClient(t, address)
}
