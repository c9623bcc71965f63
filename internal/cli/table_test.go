package cli

import (
	"context"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/internal/cli/internal/tabledump"
	"github.com/halitedb/halite/internal/fuzzkit"
)

func emptyTable(t testing.TB) Table {
	store, err := colstore.Open(colstore.Options{Storage: storage.NewMemory()})
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, store.Close()) })
	_, err = store.CreateTable(colstore.TableSchema{Name: "t", Families: []colstore.FamilySchema{{Name: "f", Versions: 3}}}, []byte("b"))
	require.NoError(t, err)
	return Table{Env{Stderr: io.Discard}, service.Embed(store), "t"}
}

func importInto(t testing.TB, table Table, text string, o SheetOptions) (string, error) {
	var messages strings.Builder
	table.Stdin, table.Stderr = strings.NewReader(text), &messages
	err := table.Import(t.Context(), o, Timestamp{}, []string{"-"})
	return messages.String(), err
}

func exportOf(t testing.TB, table Table, format Format) string {
	var out strings.Builder
	table.Stdout = &out
	require.NoError(t, table.Export(t.Context(), TableSelection{}, format, "-"))
	return out.String()
}

func TestTableImport(t *testing.T) {
	f := func(text string, o SheetOptions, rows, message string) {
		t.Helper()
		table := emptyTable(t)
		messages, _ := importInto(t, table, text, o)
		require.Contains(t, messages, message)
		_, got, _ := strings.Cut(exportOf(t, table, formatCSV), "\n")
		require.Equal(t, rows, got, messages)
	}
	var none SheetOptions
	f("id,x,y\r\na,007 ,\"l\r\nm\"\r\n", none, "a,007 ,\"l\r\nm\"\n", "f:x, f:y")
	f("Report;;\n\nid;x;y\na;1,5;\n;;\n", none, "a,\"1,5\"\n", "1 empty cell")
	f("id\tx\na\t\"Hi\" she said\n", none, "a,\"\"\"Hi\"\" she said\"\n", "kept as text")
	f("id\tx\na\t\"5\"\" disk\"\n", none, "a,\"5\"\" disk\"\n", "enclose")
	f("x,id\n1,a\n2,a\n", SheetOptions{Key: "id"}, "a,2\n", "first on line 3")
	f("a\t9\tnew\na\t5\told\nb\tsoon\tv\n", SheetOptions{Columns: []string{"HBASE_ROW_KEY", "HBASE_TS_KEY", "f:x"}}, "a,new\n", ":3: the timestamp")
	f("id,x\na,\"open\nb,=1+1\n", none, "b,'=1+1\n", ":2: a quote")
	f("```csv\nid,x\na,1\n```\n", none, "a,1\n", "skipped 2 lines")
	f("r1,Ann\nr2,Bob\n", none, "", "--columns")
	f("id;x,y\na;b,c\n", none, "", "--separator")
}

func TestTableImportSaysWhatToMake(t *testing.T) {
	table := emptyTable(t)
	_, err := importInto(t, table, "id,g:x\na,1\n", SheetOptions{})
	require.ErrorContains(t, err, `alter "t", {NAME => "g"`)
	table.Name = "u"
	_, err = importInto(t, table, "id,g:x\na,1\n", SheetOptions{})
	require.ErrorContains(t, err, `create "u", {NAME => "g"`)
}

func TestTableImportRefusesALineThatItCannotReadWhole(t *testing.T) {
	table := emptyTable(t)
	messages, err := importInto(t, table, `{"halite_table":1,"families":[{"name":"f"}]}
["a","f","x",1,"1"]`+strings.Repeat(" ", tabledump.MaxLine)+`["b","f","x",1,"2"]
["c","f","x",1,"3"]
{"end":{"cells":2}}`, SheetOptions{})
	require.ErrorIs(t, err, partialError{1})
	require.Contains(t, messages, ":2: the line is longer than the limit")
	require.Equal(t, "HBASE_ROW_KEY,f:x\nc,3\n", exportOf(t, table, formatCSV))
}

func TestTableExportIsExact(t *testing.T) {
	from, to := emptyTable(t), emptyTable(t)
	for _, b := range [][]byte{[]byte("a\"\\\r\n é"), {0xff, 0}} {
		require.NoError(t, from.Service.Mutate(t.Context(), "t", colstore.NewMutation(b).PutAt("f", b, 1, b).PutAt("f", b, 2, nil)))
	}
	dump := exportOf(t, from, formatHalite)
	require.Contains(t, dump, `[{"base64":"/wA="},"f",{"base64":"/wA="},1,{"base64":"/wA="}]`)
	messages, err := importInto(t, to, dump, SheetOptions{})
	require.NoError(t, err, messages)
	require.Equal(t, dump, exportOf(t, to, formatHalite))
	for size := 0; size < len(dump)-1; size += 7 {
		_, err := importInto(t, to, dump[:size], SheetOptions{})
		require.ErrorAs(t, err, new(partialError), dump[:size])
	}
	for want, s := range map[string]TableSelection{"2\n": {}, "1\n": {Prefix: `\xFF`}, "0\n": {Column: []string{"f:none"}}} {
		var out strings.Builder
		to.Stdout = &out
		require.NoError(t, to.Count(t.Context(), s))
		require.Equal(t, want, out.String())
	}
}

// FuzzTableImport checks that what any file stores survives an export.
func FuzzTableImport(f *testing.F) {
	seeds := []string{
		"id,x\na,\"1\n2\"\n",
		"\"id\"\tf:x\na\t\"\"\"\"\n",
		`{"halite_table":1,"families":[{"name":"f"}]}` + "\n" + `["a","f","",1,{"base64":"AA=="}]`,
		`{"halite_table":1,"table":"t","families":[{"name":"f","versions":2}]}` + "\n" + `["a","f","q",1,"v"]` + "\n" + `{"end":{"cells":1}}`,
	}
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		from, to := emptyTable(t), emptyTable(t)
		_, _ = importInto(t, from, text, SheetOptions{})
		dump := exportOf(t, from, formatHalite)
		messages, err := importInto(t, to, dump, SheetOptions{})
		require.NoError(t, err, messages)
		require.Equal(t, dump, exportOf(t, to, formatHalite))
	})
}

func TestTableExportKeepsVisibility(t *testing.T) {
	const dump = `{"halite_table":1,"table":"t","families":[{"name":"f","versions":3}]}
["a","f","q",5,"first","hr"]
["a","f","q",5,"second"]
["a","f","q",5,"third","\"top secret\""]
["b","f","q",5,"open"]
{"end":{"cells":4}}
`
	table := emptyTable(t)
	table.Service = seesAll{table.Service}
	_, err := importInto(t, table, dump, SheetOptions{})
	require.NoError(t, err)
	require.Equal(t, dump, exportOf(t, table, ""))

	var messages strings.Builder
	table.Stderr = &messages
	require.Contains(t, exportOf(t, table, formatCSV), "a,third\n")
	require.Contains(t, messages.String(), "1 cell lost a visibility expression")
}

func TestTableImportTakesAColumnOfVisibility(t *testing.T) {
	table := emptyTable(t)
	messages, _ := importInto(t, table, "id,x,HBASE_CELL_VISIBILITY\na,1,hr | audit\nb,2,\nc,3,hr|\n", SheetOptions{})
	require.Contains(t, messages, ":4: visibility expression")
	require.Equal(t, "HBASE_ROW_KEY,f:x\nb,2\n", exportOf(t, table, formatCSV))
	table.Service = seesAll{table.Service}
	require.Contains(t, exportOf(t, table, ""), `"1","audit|hr"]`)
}

type seesAll struct{ service.Service }

func (s seesAll) Scan(ctx context.Context, table string, scan service.Scan) (service.Scanner, error) {
	scan.Authorizations.All = true
	return s.Service.Scan(ctx, table, scan)
}
