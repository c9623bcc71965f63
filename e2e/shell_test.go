package e2e_test

import (
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/prometheus/prometheus/model/value"
	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/halitedb/halite/e2e/internal/harness"
)

func TestShellCommand(t *testing.T) {
	t.Parallel()
	server := harness.Serve(t, t.TempDir())
	sh, dir := terminal{t, server.Address}, t.TempDir()

	// A script and its split keys, as Windows saves them.
	splits, script := filepath.Join(dir, "splits.txt"), filepath.Join(dir, "setup.hbase")
	require.NoError(t, os.WriteFile(splits, []byte("\ufeffg\r\np\r\n"), 0o600))
	text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(
		"create ‘emp’, 'personal data',\r\n  SPLITS_FILE ⇒ '" + splits + "'\r\nput 'emp', '1', 'personal data:city', 'Delhi', 5\r\nget_splits 'emp'")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(script, []byte(text), 0o600))
	require.Regexp(t, `^Created table emp\nTook \d+\.\d{4} seconds\n.*\nTotal number of splits = 3\ng\np\n`, sh.ok("shell", script))
	sh.fails("absent.hbase: no such file", "shell", filepath.Join(dir, "absent.hbase"))

	stdout, stderr, status := sh.run("scan 'emp'\r\ndisable_all '.*'\r\ny\r\nscan 'nope'\r\ndrop 'emp'\r\n", "shell")
	require.Contains(t, stdout, " 1 column=personal data:city, timestamp=5, value=Delhi\n1 row(s)\n")
	require.Contains(t, stdout, "1 tables successfully disabled\n")
	require.Equal(t, "ERROR: Unknown table nope!\nhalite: error: standard input: stopped at line 4\n", stderr)
	require.Equal(t, 1, status)

	// The first sample is the example of docs/formats/tsdb.md.
	const hour = 1704070800000
	require.NoError(t, server.RemoteWrite([]prompb.TimeSeries{{
		Labels: []prompb.Label{{Name: "__name__", Value: "sys.cpu"}, {Name: "host", Value: "a"}},
		Samples: []prompb.Sample{
			{Timestamp: hour + 1500, Value: 0.5}, {Timestamp: hour + 61000, Value: 25e6},
			{Timestamp: hour + 120000, Value: math.Float64frombits(value.StaleNaN)},
		},
		Histograms: []prompb.Histogram{{Timestamp: hour + 180000, Count: &prompb.Histogram_CountInt{}}},
	}}))
	stdout, stderr, status = sh.run("scan 'tsdb'\nscan 'tsdb', FORMATTER => 'toStringBinary'\ntruncate 'tsdb'\n", "shell")
	const row = " salt=11 metric=sys.cpu hour=2024-01-01T01Z series=1 column=sample:"
	require.Contains(t, stdout, row+"+1.5s, timestamp=1704070801500, value=0.5\n"+
		row+"+1m1s, timestamp=1704070861000, value=25000000\n"+
		row+"+2m0s, timestamp=1704070920000, value=(stale)\n"+
		row+"+3m0s, timestamp=1704070980000, value=(histogram)\n")
	require.Contains(t, stdout, ` \x0B\x00\x00\x00\x01\x80\x079\x09\x00\x00\x00\x00\x00\x00\x00\x01 column=sample:\x00\x00\x05\xDC, `)
	require.Contains(t, stderr, "can only be read")
	require.Equal(t, 1, status)
	server.Stop()
}
