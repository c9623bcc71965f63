package cli

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/halitedb/halite/ingest/importer"
	"github.com/halitedb/halite/internal/fuzzkit"
)

func (f fixture) exportText() (text, messages string) {
	var out, stderr bytes.Buffer
	require.NoError(f.t, Export(f.t.Context(), Env{Addr: f.addr, Stdout: &out, Stderr: &stderr}, Selection{}, formatOpenTSDB, "-"))
	return out.String(), stderr.String()
}

func TestEveryFormatAsItIsSaved(t *testing.T) {
	const points = "sys.cpu.user 1767348000 1234.5 core=0 host=web01\nsys.cpu.user 1767348000500 7 core=1 host=web01\n"
	for name, want := range map[string]string{
		"points.txt": points, "tags.csv": points, "spreadsheet.csv": points,
		"wide.csv": "humidity 1767348000 40 host=a\ntemperature 1767348000 21.5 host=a\ntemperature 1767348000 -3.25 host=b\n" +
			"humidity 1768471200 45 host=a\ntemperature 1768471200 1234.5 host=a\n",
	} {
		content, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		clean := string(content)
		utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
		require.NoError(t, err)
		for _, text := range []string{clean, zip(t, utf16), "# time, and more\r\r" + strings.ReplaceAll(clean, "\n", "\r"), "\ufeff" + clean + "\n\ufeff" + clean} {
			if strings.Count(text, "sep=") > 1 {
				continue // a title in the middle is a bad row
			}
			f := newFixture(t)
			f.mustLoad(text)
			got, _ := f.exportText()
			require.Equal(t, want, got, name)
		}
	}
}

func TestBadPointsAreReportedByLine(t *testing.T) {
	f := newFixture(t)
	messages, err := f.load("m 1767348000 x a=b\n" + strings.Repeat("m 1767348000 1 a=b\n", importer.MaxListed) +
		"\nm 1767348000 1 a\nput m 9767348000000 1 a=b\nput 1767348000 2 a=b\nPUT 7 1767348000 3\n")
	require.ErrorIs(t, err, partialError{3})
	require.Regexp(t, fmt.Sprintf("^standard input:1: Invalid character 'x'.*\nstandard input:%d: invalid tag: a\nstandard input:%d: .*future",
		importer.MaxListed+3, importer.MaxListed+4), messages)
	got, _ := f.exportText()
	require.Equal(t, "7 1767348000 3\nm 1767348000 1 a=b\nput 1767348000 2 a=b\n", got)
}

func TestALateHiddenTagOverwritesNothing(t *testing.T) {
	const rows = 60_000
	var text strings.Builder
	text.WriteString("time,core,usage\n")
	for i := range 2 * rows {
		fmt.Fprintf(&text, "%d,%d,%d\n", 1767000000+i%rows, i/rows, 5+i/rows)
	}
	f := newFixture(t)
	messages, err := f.load(text.String())
	require.EqualError(t, err, "1 problem with the input, listed above; not every file was read to its end")
	require.Regexp(t, ":60002: line 2 has the same time and tags.*--tag-column", messages)
	got, _ := f.exportText()
	require.Equal(t, rows, strings.Count(got, " 5\n"))
	require.NotContains(t, got, " 6\n")
}

func TestTheLastMessageSaysWhatWasStored(t *testing.T) {
	_, err := newFixture(t).load("time,m\n01/02/2026,1\n")
	require.ErrorContains(t, err, "; nothing was stored")
	_, err = newFixture(t).load("time,m\n2026-01-01,1\n2026-01-01,2\n")
	require.ErrorContains(t, err, "; everything else was stored")
}

func TestTextExportSaysWhatItLeavesOutAndReadsBack(t *testing.T) {
	f := newFixture(t)
	f.mustLoad(golden(t) + `{"halite_export":1}
{"series":{"__name__":"#a"},"times":[999,1500,4294967296],"values":[1,2.0,1e300]}
{"series":{"__name__":"b","site":"New York"},"times":[1000],"values":[1]}
{"end":{}}`)
	text, messages := f.exportText()
	require.Equal(t, `put #a 1.500 2.0
put #a 4294967296 1e+300
requests_total 1767225600 10.0 job=web
requests_total 1767225615 12.5 job=web
sys.bytes 1767225600 9007199254740993 site=Zürich
sys.bytes 1767225601 -0.0 site=Zürich
`, text)
	require.Regexp(t, `(?s)1 sample of series.*2 native histograms.*3 samples with NaN.*1 sample from before.*2 start.*1 exemplar.*1 metadata`, messages)

	second := newFixture(t)
	second.mustLoad(text)
	again, messages := second.exportText()
	require.Equal(t, text, again)
	require.Empty(t, messages)
}

func TestNotesTravelWithAnExport(t *testing.T) {
	notes := []string{
		`{"annotation":{"series":{},"start":5000,"end":9000,"description":"D\u00e9ploy \"2\""}}`,
		`{"annotation":{"series":{"__name__":"m","a":"b"},"start":1000,"custom":{"k":"v"}}}`,
		`{"name_meta":{"kind":"metric","name":"m","created":7,"display_name":"M"}}`,
		`{"series_meta":{"series":{"__name__":"m","a":"b"},"created":7,"units":"s","min":0}}`,
	}
	f := newFixture(t)
	messages, err := f.load(`{"halite_export":1}` + "\n" + strings.Join(notes, "\n") + `
{"annotation":{"begin":1}}
{"series_meta":{"series":{"a":"b"}}}
{"end":{}}`)
	require.ErrorIs(t, err, partialError{2})
	require.Regexp(t, `:6: .*unknown field "begin"\n.*:7: .*no metric name.*\nimported 0 samples, 4 notes`, messages)
	lines := func(s Selection) []string {
		all := strings.Split(f.export(s), "\n")
		return all[1 : len(all)-2]
	}
	require.ElementsMatch(t, notes, lines(Selection{}))
	require.ElementsMatch(t, []string{notes[1], notes[3]}, lines(Selection{Match: []string{"m"}}))
	require.ElementsMatch(t, []string{notes[0], notes[2], notes[3]}, lines(Selection{Start: Time{6000, true}}))
}

func FuzzImport(f *testing.F) {
	seeds := []string{
		"put m 1767348000 1 a=b\n# c\nm 1.5 x\n",
		"time;m\n1.2.2026;1,5\n",
		`{"halite_export":1}` + "\n" + `{"name_meta":{"kind":"tagk","name":"a"}}`,
	}
	seeds = slices.Concat(seeds, fuzzkit.Files(f, "testdata/*.csv"), fuzzkit.Files(f, "../../tsdb/dump/testdata/v1.jsonl"))
	server := newFixture(f) // one for all inputs, since stopping it takes 100 ms
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		server.t = t
		if messages, err := server.load(text); err != nil {
			require.ErrorAs(t, err, new(partialError), messages)
		}
	})
}

// BenchmarkImportText has the command and the server in one process.
func BenchmarkImportText(b *testing.B) {
	const lines = 1_000_000
	var text strings.Builder
	for i := range lines {
		fmt.Fprintf(&text, "sys.cpu.m%d %d %d host=web%d region=eu-west-1 datacenter=eu-west-1b rack=17 service=billing\n", i%10, 1767348000+i/10_000, i%97, i/10%1000)
	}
	f := newFixture(b)
	for b.Loop() {
		f.mustLoad(text.String())
	}
	b.ReportMetric(lines*float64(b.N)/b.Elapsed().Seconds(), "lines/s")
}
