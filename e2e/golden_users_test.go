package e2e_test

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/e2e/internal/harness"
)

// Users turn authentication on, so they have a golden directory of their own.
const goldenUsers = "testdata/users-v1"

const goldenPassword = "golden password"

func asGoldenUser(name string) string {
	return "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(name+":"+goldenPassword))
}

func writeGoldenUsers(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	halite := harness.Serve(t, dir)
	tables := halite.Tables()
	require.NoError(t, tables.AddLabels(ctx, "hr", "audit"))
	require.NoError(t, tables.CreateTable(ctx, oneFamilyTable("pages")))
	for _, label := range []string{"hr", "audit"} {
		m := colstore.NewMutation([]byte(label)).PutAt("f", nil, 1, nil)
		m.Visibility = label
		require.NoError(t, tables.Mutate(ctx, "pages", m))
	}
	require.NoError(t, tables.SetAuths(ctx, "@staff", "hr"))
	require.NoError(t, tables.Grant(ctx, access.Grant{Grantee: "@staff", Scope: access.Table("pages"), Rights: access.Read}))
	halite.OK("POST", "/api/admin/users", `{"op":"add","user":"root","password":"`+goldenPassword+`"}`)
	halite.OK("POST", "/api/admin/users",
		`{"op":"add","user":"reader","password":"`+goldenPassword+`","groups":["staff"],"addToken":"ci"}`, asGoldenUser("root"))
	halite.Stop()
	keepAsGolden(t, dir, goldenUsers)
}

func TestGoldenUsersAndGrantsHold(t *testing.T) {
	if *updateGolden {
		writeGoldenUsers(t)
	}
	t.Parallel()
	halite := harness.Serve(t, copyGolden(t, goldenUsers), "--rest", "127.0.0.1:0")
	require.Equal(t, 401, halite.Do("GET", "/api/admin/users", "").Status)
	require.Contains(t, halite.OK("GET", "/api/admin/users", "", asGoldenUser("root")), `"ci"`)

	rest := harness.NewClient(t, halite.Gateway("rest"))
	status := func(method, path string) int {
		return rest.Do(method, path, "", asGoldenUser("reader"), "Accept: application/json").Status
	}
	require.Equal(t, []int{200, 404, 403}, []int{status("GET", "/pages/hr"), status("GET", "/pages/audit"), status("DELETE", "/pages/hr")})
}

func TestRepairNeverDropsUsersOrGrants(t *testing.T) {
	t.Parallel()
	dir, cli, refused := copyGolden(t, goldenUsers), terminal{t: t}, 0
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	for _, file := range files {
		flipBit(t, filepath.Join(dir, file.Name()))
		if found, _, _ := cli.run("", "verify", "--data", dir); strings.Contains(found, "table hbase:") {
			_, advice, _ := cli.run("", "repair", "--data", dir)
			require.Contains(t, advice, "nothing was changed")
			refused++
		}
		flipBit(t, filepath.Join(dir, file.Name()))
	}
	require.GreaterOrEqual(t, refused, 2)
}
