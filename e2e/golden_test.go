package e2e_test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/prometheus/prompb"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/e2e/internal/harness"
)

var (
	updateGolden = flag.Bool("update", false, "rewrite the golden data directory; only for a new format version")
	flips        = flag.Int("flips", 0, "random bits to flip in each golden file, besides its first")
)

const (
	goldenData    = "testdata/data-v1"
	goldenAnswers = "testdata/data-v1.txt"
)

var haFlags = []string{"--ha-replica-label", "replica", "--ha-failover-timeout", "1h"}

func sendAsReplica(halite harness.Server, replica string, at int64) error {
	return halite.RemoteWrite([]prompb.TimeSeries{{
		Labels:  []prompb.Label{{Name: "__name__", Value: "paired"}, {Name: "cluster", Value: "c"}, {Name: "replica", Value: replica}},
		Samples: []prompb.Sample{{Timestamp: at, Value: 1}},
	}})
}

// writeGoldenData stores each kind of thing twice: in files, and then in a log.
func writeGoldenData(t *testing.T) {
	ctx, dir := t.Context(), t.TempDir()
	halite := harness.Serve(t, dir, append(haFlags, "--allow-delete", "--retention", "100y", "--retention-rule", `{env="dev"}=7d`)...)
	tables := halite.Tables()
	export, err := os.ReadFile(goldenExport)
	require.NoError(t, err)
	require.NoError(t, tables.AddLabels(ctx, "hr", "audit"))
	require.NoError(t, tables.CreateNamespace(ctx, "app"))
	require.NoError(t, tables.CreateTable(ctx,
		colstore.TableSchema{Name: "app:pages", Families: []colstore.FamilySchema{{Name: "f", Versions: 3}}}, []byte("m")))

	for round, place := range []string{"file", "log"} {
		halite.OK("POST", "/api/import", strings.ReplaceAll(string(export), `"series":{`, `"series":{"in":"`+place+`",`))
		halite.OK("POST", "/api/import", strings.ReplaceAll(`{"halite_export":1}
{"metadata":{"metric":"PLACE","type":"gauge","help":"Help.","unit":"bytes"}}
{"annotation":{"series":{"__name__":"sys.cpu","in":"PLACE"},"start":1767225600000,"description":"Deployed"}}
{"name_meta":{"kind":"tagv","name":"PLACE","created":1,"display_name":"A place"}}
{"series_meta":{"series":{"__name__":"sys.cpu","in":"PLACE"},"created":1,"units":"percent"}}
{"end":{}}
`, "PLACE", place))
		require.Empty(t, halite.Telnet(fmt.Sprintf("put sys.cpu 1767225600 1 in=%s\nput sys.cpu 1767225610 2.5 in=%[1]s\nput sys.cpu 1767225620 3 in=%[1]s\n", place)))
		halite.OK("POST", "/api/uid/assign", `{"metric":["unused.`+place+`"]}`)
		halite.OK("PUT", "/api/dashboards/"+place, `{"title":"In a `+place+`","variables":[{"name":"in","label":"in","match":"up"}],
			"panels":[{"title":"Up","query":"up{in=\"$in\"}","legend":"{{job}}","unit":"ratio","kind":"stat","width":4}]}`)
		require.NoError(t, sendAsReplica(halite, "a", 1767225600000+int64(round)))
		// The second round's deletes hide what the first left in files.
		halite.OK("POST", fmt.Sprintf(`/api/v1/admin/tsdb/delete_series?match[]=%%7Bin="file",__name__="sys.cpu"%%7D&start=%d&end=%[1]d`, 1767225620-20*round), "")

		at, q := int64(10*round), []byte("q")
		labelled := colstore.NewMutation([]byte("labelled")).PutAt("f", q, at, []byte(place))
		labelled.Visibility = "hr|audit"
		require.NoError(t, tables.Mutate(ctx, "app:pages", labelled,
			colstore.NewMutation([]byte("versions")).PutAt("f", q, at+1, []byte(place)).PutAt("f", q, at+2, []byte(place)),
			colstore.NewMutation([]byte("deleted in "+place)).DeleteRow(),
			colstore.NewMutation([]byte("versions")).DeleteVersion("f", q, int64(round))))
		if round == 0 {
			require.NoError(t, tables.Mutate(ctx, "app:pages", colstore.NewMutation([]byte("deleted in log")).PutAt("f", q, 1, nil)))
			require.NoError(t, tables.Snapshot(ctx, "app:pages", "earlier")) // which flushes
		}
	}
	answers := allAnswers(t, halite)
	halite.Kill()
	keepAsGolden(t, dir, goldenData)
	require.NoError(t, os.WriteFile(goldenAnswers, []byte(answers), 0o644))
}

// question is one read of the golden data. Its error holds what the server said.
type question struct {
	name string
	ask  func() (string, error)
}

func goldenQuestions(t *testing.T, halite harness.Server) (all []question) {
	const hour = "start=1767225600&end=1767229200"
	for _, path := range []string{
		"/api/export",
		"/api/v1/query?time=1767225660&query=requests_total[5m]",
		"/api/v1/query?time=1767225660&query=histogram_count(latency_seconds)",
		"/api/v1/query_range?start=1767225600&end=1767225630&step=15&query=sum(last_over_time(%7B%22sys.cpu%22%7D[1m]))",
		"/api/v1/query_exemplars?query=requests_total&" + hour,
		"/api/v1/label/__name__/values?" + hour,
		"/api/v1/metadata?metric=file",
		"/api/v1/status/retention",
		"/api/query?m=sum:sys.cpu%7Bin=*%7D&show_tsuids&" + hour,
		"/api/query/last?timeseries=sys.cpu%7Bin=file%7D&resolve",
		"/api/suggest?type=metrics",
		"/api/dashboards/file",
		"/api/dashboards/log",
	} {
		all = append(all, question{"GET " + path, func() (string, error) {
			answer, err := halite.Try("GET", path, "")
			if err == nil && answer.Status != 200 {
				err = fmt.Errorf("%d %s", answer.Status, answer.Body)
			}
			return answer.Body, err
		}})
	}
	for _, table := range []string{"app:pages", "ha"} {
		all = append(all, question{"scan " + table, func() (string, error) { return scanAll(t, halite.Tables(), table) }})
	}
	return all
}

func scanAll(t *testing.T, tables service.Service, table string) (string, error) {
	scan := service.Scan{}
	scan.Versions, scan.Authorizations.All = 10, true
	scanner, err := tables.Scan(t.Context(), table, scan)
	if err != nil {
		return "", err
	}
	defer scanner.Close()
	var cells strings.Builder
	for scanner.Next() {
		c := scanner.Cell()
		fmt.Fprintf(&cells, "%q %s:%s @%d %q [%s]\n", c.Row, c.Family, c.Qualifier, c.Timestamp, c.Value, c.Visibility)
	}
	return cells.String(), scanner.Err()
}

func section(name, answer string) string {
	return "# " + name + "\n" + strings.TrimSpace(answer) + "\n\n"
}

func allAnswers(t *testing.T, halite harness.Server) string {
	var answers strings.Builder
	for _, q := range goldenQuestions(t, halite) {
		answer, err := q.ask()
		require.NoError(t, err, q.name)
		answers.WriteString(section(q.name, answer))
	}
	return answers.String()
}

func keepAsGolden(t *testing.T, dir, golden string) {
	require.NoError(t, os.Remove(filepath.Join(dir, "LOCK")))
	require.NoError(t, os.RemoveAll(golden))
	require.NoError(t, os.CopyFS(golden, os.DirFS(dir)))
}

func copyGolden(t *testing.T, golden string) string {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(golden)))
	return dir
}

func TestGoldenDataDirectoryOpens(t *testing.T) {
	if *updateGolden {
		writeGoldenData(t)
	}
	t.Parallel()
	want, err := os.ReadFile(goldenAnswers)
	require.NoError(t, err)
	halite := harness.Serve(t, copyGolden(t, goldenData), haFlags...)
	require.Contains(t, halite.Output(), "replayed log")
	require.Equal(t, string(want), allAnswers(t, halite))
	halite.OK("POST", "/api/admin/compact", "")
	require.Equal(t, string(want), allAnswers(t, halite), "after a compaction")

	require.ErrorContains(t, sendAsReplica(halite, "b", 1767225700000), "503", "replica a is still the leader")
	require.NoError(t, halite.Tables().Clone(t.Context(), "earlier", "clone"))
	cells, err := scanAll(t, halite.Tables(), "clone")
	require.NoError(t, err)
	require.Equal(t, `"deleted in log" f:q @1 "" []
"labelled" f:q @0 "file" [audit|hr]
"versions" f:q @2 "file" []
"versions" f:q @1 "file" []
`, cells)
	halite.Stop()
}

func TestAFlippedBitIsNamedOrChangesNoAnswer(t *testing.T) {
	t.Parallel()
	want, err := os.ReadFile(goldenAnswers)
	require.NoError(t, err)
	files, err := os.ReadDir(goldenData)
	require.NoError(t, err)
	rng, outcomes := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	for _, file := range files {
		// The first byte of a store file is in a block that only a read will check.
		for flip := range 1 + *flips {
			t.Run(fmt.Sprint(file.Name(), "/", flip), func(t *testing.T) {
				path := filepath.Join(copyGolden(t, goldenData), file.Name())
				data, err := os.ReadFile(path)
				require.NoError(t, err)
				data[min(flip, 1)*rng.IntN(len(bytes.TrimRight(data, "\x00")))] ^= 1 << rng.IntN(8)
				require.NoError(t, os.WriteFile(path, data, 0o600))
				outcomes[askDamaged(t, path, string(want))]++
			})
		}
	}
	t.Log(outcomes)
	require.Contains(t, outcomes, "a read named the file")
}

// askDamaged requires each answer to be the right one, or an error that names the file.
func askDamaged(t *testing.T, path, want string) (outcome string) {
	named := filepath.Base(path) + " is damaged"
	process := harness.Launch(t, harness.Halite(t, "serve", "--data", filepath.Dir(path), "--listen", "127.0.0.1:0"))
	address, started := strings.CutPrefix(process.AwaitOutput(`(msg=listening address=\S+|halite: .*)\s`), "msg=listening address=")
	if !started {
		require.NotZero(t, process.Wait())
		require.Contains(t, process.Output(), named)
		return "the start named the file"
	}
	outcome = "all answers were right"
	for _, q := range goldenQuestions(t, harness.Server{Process: process, Client: harness.NewClient(t, address)}) {
		answer, err := q.ask()
		switch {
		case err == nil:
			require.Contains(t, want, section(q.name, answer))
			continue
		case q.name == "GET /api/export" && (errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)):
			// A stream that has begun can only be broken off.
			process.AwaitOutput(`answer broken off.*(` + named + `)`)
		default:
			require.ErrorContains(t, err, named, q.name)
		}
		outcome = "a read named the file"
	}
	return outcome
}
