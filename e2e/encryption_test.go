package e2e_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

// secrets are, in order: a metric, a label, its value, a table, a row, a column and
// a cell's value. They share no text, which compression would store only once.
var secrets = []string{"payroll_x7q", "customerk2j", "AcmeZ93vB", "patients5wd", "ROW8HJK3", "diagnosis4fy", "Measles6TUN"}

func storeSecrets(t *testing.T, halite harness.Server) {
	t.Helper()
	require.Empty(t, halite.Telnet("put payroll_x7q 1700000000 2 customerk2j=AcmeZ93vB\n"))
	_, stderr, status := terminal{t, halite.Address}.run("create 'patients5wd', 'f'\nput 'patients5wd', 'ROW8HJK3', 'f:diagnosis4fy', 'Measles6TUN'\n", "shell")
	require.Zero(t, status, stderr)
}

func requireSecretsServed(t *testing.T, halite harness.Server) {
	t.Helper()
	require.Len(t, halite.Vector(`payroll_x7q{customerk2j="AcmeZ93vB"}`, 1700000000_000), 1)
	stdout, _, _ := terminal{t, halite.Address}.run("scan 'patients5wd'\n", "shell")
	require.Contains(t, stdout, "Measles6TUN")
}

// readTree skips a file that a running server deletes meanwhile.
func readTree(t *testing.T, dir string) map[string]string {
	t.Helper()
	tree := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(path)
		if os.IsNotExist(err) {
			return nil
		}
		tree[path] = string(data)
		return err
	}))
	return tree
}

// findSecrets searches the names and bytes of files, and any zstd frame within
// them, so that compression cannot pass for secrecy.
func findSecrets(t *testing.T, dir string) (found []string) {
	t.Helper()
	decoder, err := zstd.NewReader(nil)
	require.NoError(t, err)
	defer decoder.Close()
	var text bytes.Buffer
	for path, data := range readTree(t, dir) {
		text.WriteString(path + data)
		const magic = "\x28\xb5\x2f\xfd"
		for _, frame := range strings.Split(data, magic)[1:] {
			inflated, _ := decoder.DecodeAll([]byte(magic+frame), nil) // fails on what follows the frame
			text.Write(inflated)
		}
	}
	for _, secret := range secrets {
		if bytes.Contains(text.Bytes(), []byte(secret)) {
			found = append(found, secret)
		}
	}
	return found
}

func newKeyFile(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "keys")
	terminal{t: t}.ok("key", "add", path)
	info, err := os.Stat(path)
	require.NoError(t, err)
	require.EqualValues(t, 0o600, info.Mode().Perm())
	return path
}

func TestEncryptionLeavesNothingToFind(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ flags, want []string }{
		"control":   {nil, secrets},
		"encrypted": {[]string{"--key-file", newKeyFile(t)}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			data, backup, restored := t.TempDir(), t.TempDir(), t.TempDir()
			halite := harness.Serve(t, data, c.flags...)
			storeSecrets(t, halite)
			require.Equal(t, c.want, findSecrets(t, data), "while running")
			halite.Kill()
			require.Equal(t, c.want, findSecrets(t, data), "after kill -9")

			halite = harness.Serve(t, data, c.flags...)
			requireSecretsServed(t, halite)
			cli := terminal{t, halite.Address}
			cli.ok(append([]string{"backup", backup}, c.flags...)...)
			halite.Stop()
			require.Equal(t, c.want, findSecrets(t, data), "after a clean stop")
			require.Equal(t, c.want, findSecrets(t, backup), "in a backup")

			cli.ok(append([]string{"restore", backup, "--data", restored}, c.flags...)...)
			require.Equal(t, c.want, findSecrets(t, restored), "after a restore")
			requireSecretsServed(t, harness.Serve(t, restored, c.flags...))
		})
	}
}

func TestAMissingOrWrongKeyChangesNothing(t *testing.T) {
	t.Parallel()
	data, backup, keys, others := t.TempDir(), t.TempDir(), newKeyFile(t), newKeyFile(t)
	halite := harness.Serve(t, data, "--key-file", keys)
	storeSecrets(t, halite)
	cli := terminal{t, halite.Address}
	cli.fails("give --key-file", "backup", backup)
	require.Len(t, readTree(t, backup), 1, "only the lock")
	cli.ok("backup", backup, "--key-file", keys)
	require.Empty(t, halite.Telnet("put logged 1700000000 2 host=a\n"))
	halite.Kill()

	before := readTree(t, data)
	for _, command := range [][]string{
		{"serve", "--listen", "127.0.0.1:0", "--data", data}, {"verify", "--data", data}, {"repair", "--data", data},
		{"restore", backup, "--data", t.TempDir()},
	} {
		cli.fails("it is encrypted; give its keys with --key-file", command...)
		cli.fails("which is not in the key file", append(command, "--key-file", others)...)
		cli.fails("no such file", append(command, "--key-file", keys+".missing")...)
		_, stderr, status := cli.run("", append(command, "--key-file", "")...)
		require.NotZero(t, status)
		require.Contains(t, stderr, "name is empty")
	}
	for _, command := range []string{"rewrite", "encrypt", "decrypt"} {
		cli.fails("which is not in the key file", "key", command, "--data", data, "--key-file", others)
	}
	require.Equal(t, before, readTree(t, data))
}

func TestEncryptRotateRepairAndDecrypt(t *testing.T) {
	t.Parallel()
	data, keys, cli := t.TempDir(), newKeyFile(t), terminal{t: t}
	withKeys := func(command ...string) []string { return append(command, "--data", data, "--key-file", keys) }
	halite := harness.Serve(t, data)
	storeSecrets(t, halite)
	halite.Kill()
	cli.fails("halite key encrypt", withKeys("serve", "--listen", "127.0.0.1:0")...)
	cli.ok(withKeys("key", "encrypt")...)
	require.Empty(t, findSecrets(t, data))
	harness.Serve(t, data, "--key-file", keys).Stop()

	cli.ok("key", "add", keys)
	halite = harness.Serve(t, data, "--key-file", keys)
	requireSecretsServed(t, halite)
	require.Empty(t, halite.Telnet("put old 1600000000 1 host=a\n"))
	halite.Stop()
	require.Regexp(t, `\n\w{16} +[1-9].* needed\n\w{16} +[1-9].* newest\n$`, cli.ok(withKeys("key", "status")...))
	cli.ok(withKeys("key", "rewrite")...)
	require.Regexp(t, `\n\w{16} +0 .* not needed here\n\w{16} +[1-9].* newest\n$`, cli.ok(withKeys("key", "status")...))
	words := strings.Fields(readTree(t, keys)[keys])
	require.NoError(t, os.WriteFile(keys, []byte(words[len(words)-1]), 0o600))
	cli.ok(withKeys("verify")...)

	tracks, err := filepath.Glob(filepath.Join(data, "*.tracks"))
	require.NoError(t, err)
	for _, path := range tracks {
		flipBit(t, path)
		if found, _, _ := cli.run("", withKeys("verify")...); !strings.Contains(found, "family sample") || !strings.Contains(found, "2020-09-13") {
			flipBit(t, path)
		}
	}
	require.Contains(t, cli.ok(withKeys("repair")...), "Lost: what")
	require.Empty(t, findSecrets(t, data))
	cli.fails("move or delete that directory", withKeys("key", "rewrite")...)

	cli.ok(withKeys("key", "decrypt")...)
	requireSecretsServed(t, harness.Serve(t, data))
}
