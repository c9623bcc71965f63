package rest

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
)

// newService has a table "t", with the families "f" (three versions) and "g", and
// a protected table "own".
func newService(t testing.TB) service.Service {
	store := servicetest.Store(t, colstore.Options{})
	for _, name := range []string{"t", "own"} {
		_, err := store.CreateTable(colstore.TableSchema{Name: name, Families: []colstore.FamilySchema{{Name: "f", Versions: 3}, {Name: "g"}}}, []byte("m"))
		require.NoError(t, err)
	}
	return service.Protect(service.Embed(store), "own")
}

// client talks to a gateway over a real connection.
type client struct {
	t       testing.TB
	gateway *Gateway
	base    string
	http    *http.Client
}

func serve(t testing.TB, svc service.Service) *client {
	gateway := New(svc, Options{Version: "1.2.3"})
	t.Cleanup(gateway.Close)
	route := httpkit.Route{Methods: []string{get, put, post, del}, Path: "/{path:*}", Handler: gateway.ServeHTTP}
	c := &client{t, gateway, httpkittest.Serve(t, route), &http.Client{Transport: new(http.Transport)}}
	t.Cleanup(c.http.CloseIdleConnections)
	return c
}

type answer struct {
	status int
	header http.Header
	body   string
}

// try takes headers as "Name: value".
func (c *client) try(method, path, body string, headers ...string) (answer, error) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.base, strings.NewReader(body))
	require.NoError(c.t, err)
	request.URL.Opaque = path // sent exactly as it is
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		request.Header.Set(name, value)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return answer{}, err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, response.Header, string(text)}, err
}

func (c *client) want(status int, method, path, body string, headers ...string) answer {
	c.t.Helper()
	a, err := c.try(method, path, body, headers...)
	require.NoError(c.t, err)
	require.Equal(c.t, status, a.status, "%s %s: %.300s", method, path, a.body)
	return a
}

// openScanner returns the scanner's path.
func (c *client) openScanner(model string) string {
	c.t.Helper()
	return strings.TrimPrefix(c.want(201, put, "/t/scanner", model).header.Get("Location"), c.base)
}

var bracketed = regexp.MustCompile(`<[^<>]*>`)

// encode replaces each <text>, which may hold Go's escapes, by a JSON string of its base64.
func encode(text string) string {
	return bracketed.ReplaceAllStringFunc(text, func(match string) string {
		plain, _ := strconv.Unquote(`"` + match[1:len(match)-1] + `"`)
		return `"` + base64.StdEncoding.EncodeToString([]byte(plain)) + `"`
	})
}

// cells shows a CellSet as "row/column@timestamp=value", without a timestamp of the server's clock.
func (a answer) cells(t testing.TB) (cells []string) {
	var set struct {
		Row []struct {
			Key  []byte
			Cell []struct {
				Column    []byte
				Timestamp int64
				Value     []byte `json:"$"`
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(a.body), &set))
	for _, row := range set.Row {
		for _, c := range row.Cell {
			var at string
			if c.Timestamp < 1e12 {
				at = fmt.Sprint("@", c.Timestamp)
			}
			quoted := fmt.Sprintf("%q", fmt.Sprintf("%s/%s%s=%s", row.Key, c.Column, at, c.Value))
			cells = append(cells, quoted[1:len(quoted)-1])
		}
	}
	return cells
}
