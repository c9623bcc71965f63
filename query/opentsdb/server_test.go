package opentsdb

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/internal/querytest"
	"github.com/halitedb/halite/tsdb"
)

// t0 is 2024-06-01T00:00:00Z, a Saturday. In requests and answers, @ stands for
// its first seven digits, so that @060 is a minute later.
const t0 = 1717200000

func expand(text string) string { return strings.ReplaceAll(text, "@", strconv.Itoa(t0/1000)) }

type server struct {
	t     testing.TB
	db    *tsdb.DB
	store compactor
	api   *API
	url   string
}

// newServer serves an empty database, at ten minutes past t0.
func newServer(t testing.TB, opts Options) *server {
	d := querytest.Open(t, func(db *tsdb.DB) {
		executor.Serve(db, nil, Language())
		New(db, Options{})
	})
	return serve(t, d.DB, d, opts)
}

// compactor is the store of one node, or those of a cluster.
type compactor interface{ Compact(context.Context) error }

func serve(t testing.TB, db *tsdb.DB, store compactor, opts Options) *server {
	s := &server{t: t, db: db, store: store}
	opts.Now = func() time.Time { return time.Unix(t0+600, 0).UTC() }
	s.api = New(s.db, opts)
	s.url = httpkittest.Serve(t, s.api.Routes()...) + "/api/query"
	return s
}

// write adds points to a series given as "metric key=value ...".
func (s *server) write(series string, points *column.Run) {
	s.t.Helper()
	var ls []tsdb.Label
	for pair := range strings.SplitSeq("__name__="+series, " ") {
		name, value, _ := strings.Cut(pair, "=")
		ls = append(ls, tsdb.Label{Name: []byte(name), Value: []byte(value)})
	}
	app := s.db.Appender()
	defer app.Close()
	ref, err := app.Resolve(tsdb.FingerprintOf(tsdb.DoorTelnet, []byte(series)), ls)
	require.NoError(s.t, err)
	for i, t := range points.Times {
		if err := app.Append(ref, t, points.At(i)); err != nil {
			s.t.Fatal(err)
		}
	}
	require.NoError(s.t, app.Commit(s.t.Context()))
}

// put adds points given as "metric time value key=value ...".
func (s *server) put(lines ...string) {
	s.t.Helper()
	for _, line := range lines {
		fields := strings.Split(expand(line), " ")
		t, ok := parseTimestamp(fields[1])
		require.True(s.t, ok, line)
		var point column.Run
		if i, err := strconv.ParseInt(fields[2], 10, 64); err == nil {
			point.Append(t, column.IntNumber(i))
		} else {
			f, err := strconv.ParseFloat(fields[2], 64)
			require.NoError(s.t, err)
			point.Append(t, column.FloatNumber(f))
		}
		s.write(strings.Join(append(fields[:1], fields[3:]...), " "), &point)
	}
}

// fromMemoryAndFiles runs check before and after all data has moved to files.
func (s *server) fromMemoryAndFiles(t *testing.T, check func(*testing.T)) {
	t.Run("memory", check)
	require.NoError(t, s.store.Compact(t.Context()))
	t.Run("files", check)
}

func (s *server) do(method, query, body string) (status int, answer string) {
	s.t.Helper()
	req, err := http.NewRequest(method, s.url+"?"+expand(query), strings.NewReader(expand(body)))
	require.NoError(s.t, err)
	resp, err := http.DefaultClient.Do(req)
	require.NoError(s.t, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(s.t, err)
	require.Equal(s.t, opentsdbkit.ContentType, resp.Header.Get("Content-Type"))
	require.True(s.t, json.Valid(text), "not JSON: %.500s", text)
	return resp.StatusCode, string(text)
}

// ask sends a JSON object by POST, and anything else as the query string of a GET.
func (s *server) ask(request string) (status int, answer string) {
	s.t.Helper()
	if strings.HasPrefix(request, "{") {
		return s.do(http.MethodPost, "", request)
	}
	return s.do(http.MethodGet, request, "")
}

type result struct {
	Metric        string
	Tags          map[string]string
	AggregateTags []string
	DPS           json.RawMessage
	Query         json.RawMessage
}

func (s *server) results(request string) (results []result) {
	s.t.Helper()
	status, answer := s.ask(request)
	require.Equal(s.t, http.StatusOK, status, "%s\n%s", request, answer)
	require.NoError(s.t, json.Unmarshal([]byte(answer), &results))
	return results
}

// dps returns the text of each result's points, without quotes and with @ for t0's digits.
func (s *server) dps(request string) string {
	s.t.Helper()
	var all [][]byte
	for _, r := range s.results(request) {
		all = append(all, r.DPS)
	}
	return strings.NewReplacer(`"`, "", expand("@"), "@").Replace(string(bytes.Join(all, []byte(" "))))
}

// expect checks the points of one request after another.
func (s *server) expect(requestsAndPoints ...string) {
	s.t.Helper()
	for i := 0; i < len(requestsAndPoints); i += 2 {
		request, want := requestsAndPoints[i], requestsAndPoints[i+1]
		if got := s.dps(request); got != want {
			s.t.Errorf("%s\n got %s\nwant %s", request, got, want)
		}
	}
}

func (s *server) expectError(request string, wantStatus int, wantText string) {
	s.t.Helper()
	status, answer := s.ask(request)
	var got struct {
		Error struct {
			Code    int
			Message string
		}
	}
	_ = json.Unmarshal([]byte(answer), &got) // a list of results leaves got empty
	if status != wantStatus || got.Error.Code != wantStatus || !strings.Contains(got.Error.Message, wantText) {
		s.t.Errorf("%.200s\n got %d %.200s\nwant %d with %q", request, status, answer, wantStatus, wantText)
	}
}
