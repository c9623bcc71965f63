package e2e_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/e2e/internal/harness"
)

// flipBit damages a file or, the second time, mends it.
func flipBit(t *testing.T, path string) {
	t.Helper()
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	data[0] ^= 1
	require.NoError(t, os.WriteFile(path, data, 0o600))
}

func TestVerifyAndRepair(t *testing.T) {
	t.Parallel()
	dir, cli := filepath.Join(t.TempDir(), "data"), terminal{t: t}
	for _, command := range []string{"verify", "repair"} {
		cli.fails("no such file", command, "--data", dir)
		require.NoDirExists(t, dir)
		cli.fails("there is no store here", command, "--data", t.TempDir())
	}

	// Samples of different years go to different files.
	halite := harness.Serve(t, dir, "--retention", "100y") // which gives tsdb_meta a file
	require.Empty(t, halite.Telnet("put old 1600000000 1 host=a\nput kept 1700000000 2 host=a\n"))
	cli.fails("in use by another process", "verify", "--data", dir)
	halite.Kill()
	require.Contains(t, cli.ok("verify", "--data", dir), "files are sound")
	harness.Serve(t, dir).Stop()
	require.Contains(t, cli.ok("repair", "--data", dir), "files are sound")

	files, err := filepath.Glob(filepath.Join(dir, "0*"))
	require.NoError(t, err)
	var oldSamples string
	refused := map[string]bool{}
	for _, path := range files {
		flipBit(t, path)
		found, advice, status := cli.run("", "verify", "--data", dir)
		require.Equal(t, 1, status)
		require.Contains(t, found, filepath.Base(path)+" is damaged at offset 0")
		if table := regexp.MustCompile(`table (tsdb_\w+)`).FindStringSubmatch(found); table != nil {
			_, advice, status = cli.run("", "repair", "--data", dir)
			refused[table[1]] = status == 1 && strings.Contains(advice, "from a backup")
		} else if strings.Contains(found, "2020-09-13") {
			require.Contains(t, advice, "halite repair")
			oldSamples = path
		}
		flipBit(t, path)
	}
	require.Equal(t, map[string]bool{"tsdb_index": true, "tsdb_meta": true, "tsdb_uid": true}, refused)
	require.NoDirExists(t, filepath.Join(dir, "damaged"))

	flipBit(t, oldSamples)
	said := cli.ok("repair", "--data", dir)
	t.Log(said)
	require.Contains(t, said, "Lost: what "+filepath.Base(oldSamples)+" held of table tsdb, family sample")
	require.Contains(t, said, "may show again")
	require.FileExists(t, filepath.Join(dir, "damaged", filepath.Base(oldSamples)))
	cli.ok("verify", "--data", dir)

	halite = harness.Serve(t, dir)
	require.Empty(t, halite.Vector("old", 1600000000_000))
	require.EqualValues(t, 2, halite.Vector("kept", 1700000000_000)[0].Value)
	halite.Stop()
}

func TestRepairOfALogKeepsAccessAndRetention(t *testing.T) {
	t.Parallel()
	ctx, dir, cli, root := t.Context(), t.TempDir(), terminal{t: t}, asGoldenUser("root")
	halite := harness.Serve(t, dir, "--retention", "100y")
	loseLog := func() {
		halite.OK("POST", "/api/put", `{"metric":"lost","timestamp":1700000000,"value":1,"tags":{"a":"b"}}`, root)
		halite.Kill()
		logs, err := filepath.Glob(filepath.Join(dir, "*.log"))
		require.NoError(t, err)
		flipBit(t, logs[0])
		require.Contains(t, cli.ok("repair", "--data", dir), "Lost: all writes from offset 0")
		halite = harness.Serve(t, dir)
	}

	loseLog()
	require.Contains(t, halite.Output(), "policy=100y")

	tables := halite.Tables()
	require.NoError(t, tables.CreateTable(ctx, oneFamilyTable("pages")))
	require.NoError(t, tables.Grant(ctx, access.Grant{Grantee: "eve", Scope: access.Global(), Rights: access.Read}))
	require.NoError(t, tables.Do(ctx, "pages", service.Flush))
	require.NoError(t, tables.Grant(ctx, access.Grant{Grantee: "eve", Scope: access.Global()}))
	loseLog()
	change := func(fields string) { halite.OK("POST", "/api/admin/users", "{"+fields+"}", root) }
	eveReads := func() int { return halite.Do("GET", "/api/v1/labels", "", asGoldenUser("eve")).Status }
	change(`"op":"add","user":"root","password":"` + goldenPassword + `"`)
	change(`"op":"add","user":"eve","password":"` + goldenPassword + `"`)
	require.Equal(t, 403, eveReads())

	halite.Stop()
	halite = harness.Serve(t, dir)
	change(`"op":"remove","user":"eve"`)
	loseLog()
	require.Equal(t, 401, eveReads())
}
