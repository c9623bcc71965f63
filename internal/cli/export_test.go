package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/tsdb/dump"
)

func TestExportSelects(t *testing.T) {
	f := newFixture(t)
	f.mustLoad(golden(t))
	require.Equal(t, dump.HeaderLine+
		`{"series":{"__name__":"requests_total","job":"web"},"times":[1767225615000],"values":[12.5],"starts":[1767225000000]}
{"metadata":{"metric":"requests_total","type":"counter","help":"Requests served.","unit":""}}
{"end":{"samples":1,"exemplars":0,"metadata":1}}
`, f.export(Selection{Match: []string{`{job="web"}`, "requests_total"}, Start: Time{1767225615000, true}, End: Time{1767225615000, true}}))
	require.NotContains(t, f.export(Selection{Match: []string{`{"sys.bytes"}`}}), "requests_total")
}

func TestExportNeedsAFileName(t *testing.T) {
	err := Export(t.Context(), Env{Addr: newFixture(t).addr, Stderr: io.Discard}, Selection{}, formatHalite, "")
	require.ErrorContains(t, err, "--output is empty")
}

func TestFailedExportLeavesTheOldFile(t *testing.T) {
	for _, abort := range []bool{false, true} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, dump.HeaderLine)
			if w.(http.Flusher).Flush(); abort {
				panic(http.ErrAbortHandler)
			}
		}))
		t.Cleanup(server.Close)
		dir := t.TempDir()
		name := filepath.Join(dir, "backup.gz")
		require.NoError(t, os.WriteFile(name, []byte("old"), 0o600))
		for _, file := range []string{name, filepath.Join(dir, "new"), "-"} {
			require.ErrorContains(t, Export(t.Context(), Env{Addr: server.URL, Stdout: io.Discard}, Selection{}, formatHalite, file), "the export is incomplete")
		}
		files, err := os.ReadDir(dir)
		require.NoError(t, err)
		require.Len(t, files, 1)
		text, err := os.ReadFile(name)
		require.NoError(t, err)
		require.Equal(t, "old", string(text))
	}
}
