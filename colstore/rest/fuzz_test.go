package rest

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"log/slog"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/internal/fuzzkit"
)

func requireClientsFault(t *testing.T, err error) {
	if err != nil {
		status, _ := statusOf(err)
		require.Less(t, status, 500, err)
	}
}

// FuzzAddress reads any text as a path, and then as a key that must come back whole.
func FuzzAddress(f *testing.F) {
	for _, seed := range []string{"/", "/t/a,b/f:q,g/1,2", "/t/p%FF*", "/t/scanner/x", "/namespaces/n/tables", "schema", "//%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		requireClientsFault(t, err)
		require.NotEmpty(t, routes[a.resource])
		if text == "" {
			return
		}
		var escaped strings.Builder
		for _, b := range []byte(text) {
			fmt.Fprintf(&escaped, "%%%02X", b)
		}
		a, err = parseAddress(fmt.Sprintf("/t/%s/%[1]s", &escaped))
		require.NoError(t, err)
		require.Equal(t, address{resource: tableRows, table: "t", row: []byte(text), columns: [][]byte{[]byte(text)}}, a)
	})
}

// FuzzFilter reads any text as a filter, and then as a prefix that must select its row alone.
func FuzzFilter(f *testing.F) {
	seeds := []string{
		`{"type":"FilterList","op":"MUST_PASS_ONE","filters":[{"type":"PageFilter","value":2},{"type":"SkipFilter","filters":[{"type":"KeyOnlyFilter"}]}]}`,
		`{"type":"SingleColumnValueFilter","family":"Zg==","op":"EQUAL","comparator":{"type":"BitComparator","op":"OR","value":"AQ=="}}`,
		`"{\"type\":\"MultiRowRangeFilter\",\"ranges\":[{\"startRow\":\"YQ==\"}]}"`, `x') OR PrefixFilter('`, "x\u2019",
	}
	svc := newService(f)
	require.NoError(f, svc.Mutate(f.Context(), "t", colstore.NewMutation([]byte("row")).Put("f", nil, nil)))
	matches := func(t *testing.T, field []byte) (bool, error) {
		text, err := filterText(field)
		if err != nil {
			return false, err
		}
		rows, err := svc.Get(t.Context(), "t", service.Read{Filter: text}, []byte("row"))
		return err == nil && len(rows[0]) > 0, err
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, field string) {
		text := []byte(field)
		_, err := matches(t, text)
		requireClientsFault(t, err)
		found, err := matches(t, fmt.Appendf(nil, `{"type":"PrefixFilter","value":%q}`, base64.StdEncoding.EncodeToString(text)))
		require.NoError(t, err)
		require.Equal(t, colstore.Prefix(text).Contains([]byte("row")), found)
	})
}

// FuzzCellSet reads any text as a CellSet, and then as a cell that must come back whole.
func FuzzCellSet(f *testing.F) {
	seed := encode(`{"Row":[{"key":<r>,"Cell":[{"column":<f:q>,"timestamp":"1","$":<v>},{"column":<g>,"$":""}]}]}`)
	fuzzkit.Text(f, []string{seed}, func(t *testing.T, body string) {
		text := []byte(body)
		_, err := readCellSet(text)
		requireClientsFault(t, err)
		w := newCellSetWriter()
		defer w.release()
		w.add(&colstore.Cell{Row: text, Family: "f", Qualifier: text, Timestamp: 7, Value: text})
		rows, err := readCellSet(w.finish())
		require.NoError(t, err)
		require.Equal(t, []sentRow{{text, []sentCell{{append([]byte("f:"), text...), 7, text}}}}, rows)
	})
}

// FuzzScript sends the requests of a script, as TestScripts has them, to a new store.
// None may fail in a way that a healthy server does not.
func FuzzScript(f *testing.F) {
	const row = `PUT /t/a {"Row":[{"key":<a>,"Cell":[{"column":<f:x>,"timestamp":1,"$":<old>},{"column":<g:n>,"$":<12345678>}]}]}` + "\n"
	var seeds []string
	for _, text := range fuzzkit.Files(f, "testdata/*.txt") {
		requests := regexp.MustCompile(`(?m) => .*|^#.*\n`).ReplaceAllString(text, "")
		requests = regexp.MustCompile(`SCAN (\{.*)`).ReplaceAllString(requests, `PUT /t/scanner {"filter":$1}`+"\nGET SCANNER")
		for paragraph := range strings.SplitSeq(requests, "\n\n") {
			seeds = append(seeds, row+paragraph)
		}
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		var logged strings.Builder
		gateway, scanner := New(newService(t), Options{Logger: slog.New(slog.NewTextHandler(&logged, nil))}), "/t/scanner/0"
		defer gateway.Close()
		for line := range strings.SplitSeq(text, "\n") {
			parts := strings.Split(encode(line), " | ")
			rc := httpkittest.Request(strings.Replace(parts[0], "SCANNER", scanner, 1))
			for _, header := range parts[1:] {
				name, value, _ := strings.Cut(header, ": ")
				rc.Request.Header.Set(name, value)
			}
			gateway.ServeHTTP(rc)
			if location := rc.Response.Header.Peek("Location"); bytes.Contains(location, []byte("/scanner/")) {
				scanner = string(location)
			}
			answer := rc.Response.Body()
			require.Empty(t, logged.String(), line)
			if len(answer) > 0 && string(rc.Response.Header.ContentType()) == "application/json" {
				require.True(t, json.Valid(answer), "%s: %s", line, answer)
			}
		}
	})
}
