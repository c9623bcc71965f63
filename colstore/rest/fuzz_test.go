package rest

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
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
	for _, seed := range []string{
		`{"type":"FilterList","op":"MUST_PASS_ONE","filters":[{"type":"PageFilter","value":2},{"type":"SkipFilter","filters":[{"type":"KeyOnlyFilter"}]}]}`,
		`{"type":"SingleColumnValueFilter","family":"Zg==","op":"EQUAL","comparator":{"type":"BitComparator","op":"OR","value":"AQ=="}}`,
		`"{\"type\":\"MultiRowRangeFilter\",\"ranges\":[{\"startRow\":\"YQ==\"}]}"`, `x') OR PrefixFilter('`, "x\u2019",
	} {
		f.Add([]byte(seed))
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
	f.Fuzz(func(t *testing.T, text []byte) {
		_, err := matches(t, text)
		requireClientsFault(t, err)
		found, err := matches(t, fmt.Appendf(nil, `{"type":"PrefixFilter","value":%q}`, base64.StdEncoding.EncodeToString(text)))
		require.NoError(t, err)
		require.Equal(t, colstore.Prefix(text).Contains([]byte("row")), found)
	})
}

// FuzzCellSet reads any text as a CellSet, and then as a cell that must come back whole.
func FuzzCellSet(f *testing.F) {
	f.Add([]byte(encode(`{"Row":[{"key":<r>,"Cell":[{"column":<f:q>,"timestamp":"1","$":<v>},null]}]}`)))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, err := readCellSet(text)
		requireClientsFault(t, err)
		w := newCellSetWriter()
		defer w.release()
		w.add(&colstore.Cell{Row: text, Family: "f", Qualifier: text, Timestamp: 7, Value: text})
		rows, err := readCellSet(w.finish())
		require.NoError(t, err)
		text = append([]byte{}, text...)
		require.Equal(t, []sentRow{{text, []sentCell{{append([]byte("f:"), text...), 7, text}}}}, rows)
	})
}
