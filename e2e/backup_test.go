package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestBackupAndRestoreCommands(t *testing.T) {
	t.Parallel()
	data, backup, fresh := t.TempDir(), filepath.Join(t.TempDir(), "backup"), filepath.Join(t.TempDir(), "data")
	halite, load := harness.Serve(t, data, "--region-split-size", "16KiB"), harness.NewLoad(100)
	sh := terminal{t, halite.Address}
	backUp := func() string {
		_, stderr, status := sh.run("", "backup", backup)
		require.Zero(t, status, stderr)
		return stderr
	}

	sh.ok("import", goldenExport)
	require.NoError(t, load.Send(halite.Client, 40))
	require.Regexp(t, `copied [1-9].*kept 0 files`, backUp())
	require.NoError(t, load.Send(halite.Client, 45))
	dashboard := halite.OK("PUT", "/api/dashboards/mine", `{"title":"Mine"}`)
	require.Regexp(t, `copied [1-9].*kept [1-9]`, backUp())
	want := sh.ok("export")

	sh.fails("in use by another process", "backup", data)
	require.Equal(t, 400, halite.Do("POST", "/api/admin/backup", "[").Status)
	halite.Kill()
	sh.fails("halite serve", "backup", backup)
	sh.fails("data directory", "backup", data)
	sh.fails("already holds a database", "restore", backup, "--data", data)
	sh.fails("no such file", "restore", backup+".missing", "--data", fresh)
	sh.fails("no finished backup", "restore", t.TempDir(), "--data", fresh)

	sh.ok("restore", backup, "--data", fresh)
	halite = harness.Serve(t, fresh)
	sh = terminal{t, halite.Address}
	load.Verify(halite.Client)
	require.Equal(t, want, sh.ok("export"))
	require.Equal(t, dashboard, halite.OK("GET", "/api/dashboards/mine", ""))
	sh.fails("different database", "backup", backup)
}
