package e2e_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/e2e/internal/harness"
)

// bucketCommands runs commands that are given a store and its credentials.
type bucketCommands struct {
	t     *testing.T
	store s3test.Endpoint
}

func (c bucketCommands) exits(status int, says string, args ...string) {
	c.t.Helper()
	cmd := harness.Halite(c.t, args...)
	cmd.Env = c.store.Env()
	output, err := cmd.CombinedOutput()
	if !errors.As(err, new(*exec.ExitError)) {
		require.NoError(c.t, err)
	}
	require.Regexp(c.t, says, string(output))
	require.Equal(c.t, status, cmd.ProcessState.ExitCode(), "%s", output)
}

func TestCommandsOnABucket(t *testing.T) {
	t.Parallel()
	store := s3test.Start(t)
	sh := bucketCommands{t, store}
	backup, prod, keys := s3test.URL("prod/backup"), s3test.URL("prod"), filepath.Join(t.TempDir(), "keys")
	withKeys := "--key-file=" + keys
	sh.exits(0, "Added key", "key", "add", keys)
	halite, load := harness.Serve(t, t.TempDir()), harness.NewLoad(20)
	require.NoError(t, load.Send(halite.Client, 10))
	sh.exits(0, `copied [1-9].*kept 0 files`, "backup", "--addr", halite.Address, backup, withKeys)
	require.NoError(t, load.Send(halite.Client, 15))
	sh.exits(0, `copied [1-9].*kept [1-9]`, "backup", "--addr", halite.Address, backup, withKeys)
	sh.exits(1, "the bucket does not exist", "backup", "--addr", halite.Address, "s3://missing/backup")

	data := filepath.Join(t.TempDir(), "data")
	sh.exits(1, "give its keys", "restore", backup, "--data", data)
	sh.exits(1, "a bucket goes in --storage", "serve", "--listen", "127.0.0.1:0", "--data", prod)
	sh.exits(1, "no finished backup", "restore", s3test.URL("mistyped"), "--storage", prod)
	sh.exits(0, "restored and verified", "restore", backup, "--data", data, withKeys)
	load.Verify(harness.Serve(t, data, withKeys).Client)

	sh.exits(0, "restored and verified", "restore", backup, "--storage", prod, withKeys)
	sh.exits(1, "already holds a database", "restore", backup, "--storage", prod, withKeys)
	sh.exits(1, "data directory", "backup", "--addr", halite.Address, prod, withKeys)
	sh.exits(0, "files are sound", "verify", "--storage", prod, withKeys)

	sh.exits(0, "Added key", "key", "add", keys)
	sh.exits(0, `needed, in use\n.* newest\n`, "key", "status", "--storage", prod, withKeys)
	sh.exits(0, "from its next start", "key", "use", "--storage", prod, withKeys)
	sh.exits(0, `needed\n.* newest, in use\n`, "key", "status", "--storage", prod, withKeys)
	sh.exits(1, "not rewritten in place", "key", "rewrite", "--storage", prod, withKeys)

	bucket := store.Open(t, "prod")
	names, err := bucket.List()
	require.NoError(t, err)
	var damaged string
	for _, name := range names {
		if strings.HasSuffix(name, ".tracks") {
			damaged = name
		}
	}
	content, err := bucket.ReadFile(damaged)
	require.NoError(t, err)
	content[len(content)/2]++
	require.NoError(t, errors.Join(bucket.Delete(damaged), storage.WriteFile(bucket, damaged, content)))
	sh.exits(1, damaged+" is damaged", "verify", "--storage", prod, withKeys)
	sh.exits(1, "cannot be repaired", "repair", "--storage", prod, withKeys)
}

func TestAClusterIsVerifiedAndChangesItsKey(t *testing.T) {
	t.Parallel()
	store, keys := s3test.Start(t), filepath.Join(t.TempDir(), "keys")
	sh, withKeys := bucketCommands{t, store}, "--key-file="+keys
	sh.exits(0, "Added key", "key", "add", keys)
	c, load := harness.NewCluster(t, store, withKeys), harness.NewLoad(20)
	node, bucket := c.Add(), "--storage="+s3test.URL(c.Prefix)
	require.NoError(t, load.Send(node.Client, 10))
	node.Destroy()
	sh.exits(0, "files are sound", "verify", bucket, withKeys)

	// The samples are only in the log, of which a segment now goes missing.
	stored := store.Open(t, c.Prefix)
	names, err := stored.List()
	require.NoError(t, err)
	var segment string
	for _, name := range names {
		if strings.HasSuffix(name, ".log.0000000002") {
			segment = name
		}
	}
	content, err := stored.ReadFile(segment)
	require.NoError(t, err)
	require.NoError(t, stored.Delete(segment))
	sh.exits(1, "the segment is missing", "verify", bucket, withKeys)
	require.NoError(t, storage.WriteFile(stored, segment, content))

	sh.exits(0, "Added key", "key", "add", keys)
	sh.exits(0, "from its next start", "key", "use", bucket, withKeys)
	node.Start()
	c.AwaitSpread()
	load.Verify(node.Client)
	node.Stop()
	sh.exits(0, `  [1-9]\d* .* newest, in use\n`, "key", "status", bucket, withKeys)
	sh.exits(0, "files are sound", "verify", bucket, withKeys)
}
