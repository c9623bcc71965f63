package cli

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/halitedb/halite/tsdb/dump"
)

func zip(t *testing.T, text string) string {
	var out strings.Builder
	require.NoError(t, gzipped(func(w io.Writer) error {
		_, err := io.WriteString(w, text)
		return err
	})(&out))
	return out.String()
}

func TestImportTakesFilesAsTheyAreSaved(t *testing.T) {
	clean := golden(t)
	windows := strings.ReplaceAll(clean, "\n", "\r\n")
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"Notepad":          "\ufeff" + windows,
		"PowerShell":       utf16,
		"gzip":             zip(t, utf16),
		"CR":               strings.ReplaceAll(clean, "\n", "\r"),
		"blank lines":      "\n" + strings.ReplaceAll(clean, "\n", " \n\t\n"),
		"no last line end": strings.TrimSpace(clean),
		"joined":           "\ufeff" + clean + "\ufeff" + clean,
		"unescaped":        strings.ReplaceAll(clean, `\u00fc`, "ü"),
	} {
		f := newFixture(t)
		f.mustLoad(text)
		require.Equal(t, clean, f.export(Selection{}), name)
	}
}

func TestImportReportsBadLinesAndStoresTheRest(t *testing.T) {
	f := newFixture(t)
	padding := strings.Repeat(`{"metadata":{"metric":"requests_total"}}`+"\n", 15000) // more than one request
	messages, err := f.load(strings.Replace(golden(t), "\n", "\n\n\x1b[2J\n"+padding+
		`{"series":{"job":"a"},"times":[1],"values":[1]}`+"\n"+
		strings.Repeat("x", dump.MaxLineBytes)+"\n"+
		`{"series":{"__name__":"requests_total","job":"web"},"times":[1767225600000000,1767225600000],"values":[1,2]}`+"\n", 1))
	require.ErrorIs(t, err, partialError{4})
	require.Regexp(t, `^standard input:3: not valid JSON.*
standard input:15004: the series has no metric name.*
standard input:15005: the line is longer.*
standard input:15006: .* in the future.*
imported 10 samples, 1 exemplar`, messages)
	require.NotContains(t, messages, "\x1b")
	require.Equal(t, golden(t), f.export(Selection{}))
}

func TestImportNoticesWhatIsNotAWholeExport(t *testing.T) {
	whole := golden(t)
	cut, _, _ := strings.Cut(whole, `{"end"`)
	zipped := zip(t, whole)
	for text, cause := range map[string]string{
		cut:                    "standard input: the export is incomplete",
		cut + whole:            "standard input:7: another export begins here",
		zipped[:len(zipped)-4]: "the file is incomplete or damaged",
		"":                     "the file is empty",
		"a,b\n1,2\n":           "standard input:1: not a Halite export",
		`{"halite_export":2}`:  "format version 2",
	} {
		messages, err := newFixture(t).load(text)
		require.ErrorIs(t, err, partialError{1})
		require.Contains(t, messages, cause)
	}
}

func TestImportWaitsForABusyServer(t *testing.T) {
	f := newFixture(t)
	target, err := url.Parse(f.addr)
	require.NoError(t, err)
	var requests atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests.Add(1) {
		case 1, 3:
			http.Error(w, "busy", http.StatusServiceUnavailable)
		case 4:
			panic(http.ErrAbortHandler)
		default:
			httputil.NewSingleHostReverseProxy(target).ServeHTTP(w, r)
		}
	}))
	defer proxy.Close()
	messages, err := fixture{t: t, addr: proxy.URL}.load(golden(t))
	require.NoError(t, err)
	require.Contains(t, messages, "busy (trying again")
	require.Equal(t, golden(t), f.export(Selection{}))
}
