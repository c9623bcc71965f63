package e2e_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestImportTextAndCSV(t *testing.T) {
	t.Parallel()
	server, file := harness.Serve(t, t.TempDir()), filepath.Join(t.TempDir(), "readings.csv")
	sh := terminal{t, server.Address}
	require.NoError(t, os.WriteFile(file, []byte("Readings\r\n\r\nDate;Sensor;Value\r\n02/01/2026 11:00;7;1,250\r\n"), 0o600))

	_, stderr, status := sh.run("put m 1767348000 1 a=b\nm 1767348001 x a=b\nm 1767348002 2.5 a=b\n", "import", "--metric=t", "-", file)
	require.Equal(t, 2, status)
	require.Regexp(t, `standard input:2: Invalid character 'x' in x\n.*readings.csv:4: .*--date-order.*\nimported 2 samples`, stderr)
	sh.ok("import", "--metric=t", "--date-order=dmy", "--decimal=comma", "--timezone=Europe/Berlin", "--tag-column=sensor", file)
	sh.fails("is not a zone", "import", "--timezone=Berlin", file)
	require.Contains(t, server.OK("GET", "/api/query?start=1767348000&end=1767348000&m=sum:t%7Bsensor=7%7D", ""), `"1767348000":1.25`)

	zipped := filepath.Join(t.TempDir(), "points.gz")
	sh.ok("export", "--format=opentsdb", "-o", zipped)
	second := terminal{t, harness.Serve(t, t.TempDir()).Address}
	second.ok("import", zipped)
	require.Equal(t, "m 1767348000 1 a=b\nm 1767348002 2.5 a=b\nt 1767348000 1.25 sensor=7\n", second.ok("export", "--format=opentsdb"))
}
