package cli

import (
	"bytes"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/ingest"
	"github.com/halitedb/halite/ingest/importer"
	"github.com/halitedb/halite/internal/cli/internal/csvpoints"
	"github.com/halitedb/halite/query/export"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// fixture is a database behind the import and export endpoints.
type fixture struct {
	t     testing.TB
	db    *tsdb.DB
	store *colstore.Store
	addr  string
}

func newFixture(t testing.TB) fixture {
	db, store := tsdbtest.Open(t)
	refusals := ingest.NewRefusals(nil, slog.New(slog.DiscardHandler))
	return fixture{t, db, store, httpkittest.Serve(t, append(importer.New(db, refusals).Routes(), export.New(db).Routes()...)...)}
}

func (f fixture) export(s Selection) string {
	var out bytes.Buffer
	require.NoError(f.t, Export(f.t.Context(), Env{Addr: f.addr, Stdout: &out}, s, formatHalite, "-"))
	return out.String()
}

// load imports text from standard input, and returns standard error.
func (f fixture) load(text string) (string, error) {
	var messages bytes.Buffer
	err := Import(f.t.Context(), Env{Addr: f.addr, Stdin: strings.NewReader(text), Stderr: &messages}, csvpoints.Options{}, nil)
	return messages.String(), err
}

func (f fixture) mustLoad(text string) {
	messages, err := f.load(text)
	require.NoError(f.t, err, messages)
}

func golden(t testing.TB) string {
	text, err := os.ReadFile("../../tsdb/dump/testdata/v1.jsonl")
	require.NoError(t, err)
	return string(text)
}
