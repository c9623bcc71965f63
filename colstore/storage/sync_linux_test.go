package storage

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const tracedDirVariable = "STORAGE_TEST_TRACED_DIR"

// No test can cut a real disk's power, and a kill loses nothing that the kernel
// holds. So this one runs itself under strace, and requires the system calls by
// which Dir keeps the contract that Memory models.
func TestDirMakesTheRealSyncsInOrder(t *testing.T) {
	if root := os.Getenv(tracedDirVariable); root != "" {
		useDir(t, filepath.Join(root, "data"))
		return
	}
	if _, err := exec.LookPath("strace"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("strace is not on PATH; install it to run this test")
	}
	root, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	cmd := exec.Command("strace", "-f", "-y", "-qq", "-e", "signal=none", "-e", "trace=/^(mkdir|rename|p?write|f(data)?sync)",
		os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), tracedDirVariable+"="+root)
	trace, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", trace)

	// Each call on a path under root, with the last such path that it names.
	call := regexp.MustCompile(`(mkdir|rename|write|fsync|fdatasync)\w*\(.*` + regexp.QuoteMeta(root) + `([^">]*)`)
	var calls []string
	for _, match := range call.FindAllStringSubmatch(string(trace), -1) {
		calls = append(calls, match[1]+" root"+match[2])
	}
	require.Equal(t, `mkdir root/data
fsync root
fsync root/data
write root/data/file.halite-partial
fsync root/data/file.halite-partial
rename root/data/file
fsync root/data
fsync root/data
write root/data/log
write root/data/log
write root/data/log
fdatasync root/data/log`, strings.Join(calls, "\n"))
}

func useDir(t *testing.T, path string) {
	dir, err := OpenDir(path)
	require.NoError(t, err)
	defer dir.Close()
	require.NoError(t, WriteFile(dir, "file", []byte("x")))
	log, err := dir.CreateLog("log")
	require.NoError(t, err)
	defer log.Close()
	_, err = log.Write([]byte("x")) // two writes of zeros follow it
	require.NoError(t, err)
	require.NoError(t, log.Sync())
}
