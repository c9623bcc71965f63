package e2e_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestTableImportExportAndCount(t *testing.T) {
	t.Parallel()
	const people = "id,name\nann,Ann\nbob,Bob,extra\ncy,=Cy\n"
	sh, file := terminal{t, harness.Serve(t, t.TempDir()).Address}, filepath.Join(t.TempDir(), "people.jsonl.gz")
	_, stderr, status := sh.run("create 'people', 'f'\ncreate 'copy', 'f'\n", "shell")
	require.Zero(t, status, stderr)

	_, stderr, status = sh.run(people, "table", "import", "people", "-")
	require.Equal(t, 2, status, stderr)
	require.Contains(t, stderr, "standard input:3: the header has 2 cells")
	sh.ok("table", "export", "people", "-o", file)
	sh.fails(`create "none", {NAME => "f"`, "table", "import", "none", file)
	sh.ok("table", "import", "copy", file)
	require.Equal(t, "HBASE_ROW_KEY\tf:name\nann\tAnn\ncy\t'=Cy\n", sh.ok("table", "export", "copy", "--format", "tsv"))
	require.Equal(t, "1\n", sh.ok("table", "count", "copy", "--filter", "ValueFilter(=, 'binary:Ann')"))
}
