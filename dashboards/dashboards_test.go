package dashboards

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/internal/fuzzkit"
)

type site struct {
	t      *testing.T
	tables service.Service
	serve  httpkit.Handler
}

func newSite(t *testing.T) site {
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	tables := service.Embed(store)
	return site{t, tables, httpkit.NewRouter(slices.Concat(PageRoutes(), NewStore(tables).Routes())).Handler}
}

// want takes headers as names and values in turn.
func (s site) want(status int, method, path, body string, headers ...string) *fasthttp.Response {
	s.t.Helper()
	var rc fasthttp.RequestCtx
	rc.Init(&fasthttp.Request{}, nil, nil)
	rc.Request.Header.SetMethod(method)
	rc.Request.SetRequestURI(path)
	rc.Request.SetBodyString(body)
	for header := range slices.Chunk(headers, 2) {
		rc.Request.Header.Set(header[0], header[1])
	}
	s.serve(&rc)
	require.Equal(s.t, status, rc.Response.StatusCode(), "%s", rc.Response.Body())
	return &rc.Response
}

// save returns the new version.
func (s site) save(path, body string) int64 {
	s.t.Helper()
	var saved dashboard
	require.NoError(s.t, json.Unmarshal(s.want(200, "PUT", path, body).Body(), &saved))
	return saved.Version
}

func titled(title string, version int64) string {
	return fmt.Sprintf(`{"title":%q,"version":%d}`, title, version)
}

func TestPageIsCompressedCachedAndConfined(t *testing.T) {
	s := newSite(t)
	plain := s.want(200, "GET", "/", "")
	require.Contains(t, string(plain.Header.ContentType()), "text/html")
	require.Contains(t, string(plain.Header.Peek("Content-Security-Policy")), "frame-ancestors 'none'")
	unzipped, err := s.want(200, "GET", "/", "", "Accept-Encoding", "gzip, br").BodyGunzip()
	require.NoError(t, err)
	require.Equal(t, plain.Body(), unzipped)
	s.want(304, "GET", "/", "", "If-None-Match", string(plain.Header.Peek("ETag")))
	s.want(200, "GET", "/", "", "If-None-Match", `W/"older"`)
}

func TestSaveChangeAndDelete(t *testing.T) {
	const path = "/api/dashboards/mine"
	s := newSite(t)
	s.want(404, "GET", path, "")
	s.want(404, "DELETE", path, "")
	s.want(200, "GET", "/api/dashboards", "")
	tables, err := s.tables.Tables(t.Context())
	require.NoError(t, err)
	require.Empty(t, tables)

	first := s.save(path, "\ufeff{\"title\": \" One \"}\r\n\r\n")
	s.want(409, "PUT", path, `{"title":"Taken"}`)
	second := s.save(path, titled("Two", first))
	s.want(409, "PUT", path, titled("Outdated", first))
	require.JSONEq(t, fmt.Sprintf(`{"id":"mine","title":"Two","builtin":false,"version":%d,"variables":[],"panels":[]}`, second),
		string(s.want(200, "GET", path, "").Body()))
	require.Contains(t, string(s.want(200, "GET", "/api/dashboards", "").Body()), `"builtin":true},{"id":"mine","title":"Two","builtin":false}]`)

	s.want(204, "DELETE", path, "")
	s.want(404, "GET", path, "")
	s.want(409, "PUT", path, titled("Deleted", second))

	node := string(s.want(200, "GET", "/api/dashboards/node", "").Body())
	s.want(403, "PUT", "/api/dashboards/node", node)
	s.want(403, "DELETE", "/api/dashboards/node", "")
	s.want(200, "PUT", path, node)
	require.Regexp(t, `"builtin":false,"version":\d+,"variables":\[{"name":"`, string(s.want(200, "GET", path, "").Body()))
	s.want(409, "PUT", path, titled("Of the deleted one", first))
}

func TestRefusalsNameTheCause(t *testing.T) {
	s := newSite(t)
	f := func(status int, id, body, cause string) {
		t.Helper()
		require.Contains(t, string(s.want(status, "PUT", "/api/dashboards/"+id, body).Body()), cause)
	}
	withPanel := func(fields string) string {
		return `{"title":"T","panels":[{"query":"up","kind":"graph","width":1,` + fields + `}]}`
	}
	f(400, "Big", `{"title":"T"}`, `the id "Big"`)
	f(400, "d", `{"title":" "}`, "needs a title")
	f(400, "d", `{"title":"T"} {}`, "text follows")
	f(400, "d", `{"titel":"T"}`, `"titel"`)
	f(400, "d", withPanel(`"query":""`), "panel 1: it has no query")
	f(400, "d", withPanel(`"kind":"pie"`), `the kind "pie"`)
	f(400, "d", withPanel(`"unit":"ells"`), `the unit "ells"`)
	f(400, "d", withPanel(`"width":13`), "the width is 13")
	f(400, "d", `{"title":"T","panels":[`+strings.Repeat("{},", maxPanels)+`{}]}`, "61 panels")
	f(400, "d", `{"title":"T","variables":[{"name":"a","label":"a"},{"name":"a","label":"b"}]}`, "variable 2: another")
	f(413, "d", withPanel(`"title":"`+strings.Repeat("x", maxSize)+`"`), "limit")

	version := s.save("/api/dashboards/first", titled("T", 0))
	for i := range maxDashboards - 1 {
		s.want(200, "PUT", fmt.Sprint("/api/dashboards/", i), `{"title":"T"}`)
	}
	f(400, "d", `{"title":"T"}`, "500 dashboards")
	s.save("/api/dashboards/first", titled("Still changes", version))
}

func TestStoredForm(t *testing.T) {
	golden, err := os.ReadFile("testdata/layout-v1.json")
	require.NoError(t, err)
	s := newSite(t)
	version := s.save("/api/dashboards/d", `{"title":"T",`+string(golden[1:]))
	rows, err := s.tables.Get(t.Context(), "hbase:dashboards", service.Read{}, []byte("d"))
	require.NoError(t, err)
	stored := map[string]string{}
	for _, cell := range rows[0] {
		stored[cell.Family] = string(cell.Value)
	}
	require.Equal(t, map[string]string{"title": "T", "version": fmt.Sprint(version), "layout": strings.TrimSpace(string(golden))}, stored)

	description, err := s.tables.Outline(t.Context(), tableName)
	require.NoError(t, err)
	later := description.Schema
	later.Metadata = map[string]string{"format": "2"}
	require.NoError(t, s.tables.Alter(t.Context(), description.Schema, later))
	require.Contains(t, string(s.want(500, "GET", "/api/dashboards/d", "").Body()), `format "2"`)
}

func FuzzParse(f *testing.F) {
	var seeds []string
	for _, d := range builtins() {
		text, err := json.Marshal(d)
		require.NoError(f, err)
		seeds = append(seeds, string(text))
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, sent string) {
		d, err := parse("d", []byte(sent))
		if err != nil {
			return
		}
		text, err := json.Marshal(d)
		require.NoError(t, err)
		again, err := parse("d", text)
		require.NoError(t, err)
		require.Equal(t, d, again)
	})
}
