package importer

import (
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/ingest/internal/ingesttest"
)

func TestBodyThatCannotBeReadIsCounted(t *testing.T) {
	backend := ingesttest.New(t)
	url := httpkittest.Serve(t, New(backend.DB, backend.Refusals).Routes()...) + Path
	answer := ingesttest.Post(t, url, strings.NewReader("not gzip"), "Content-Encoding", "gzip")
	require.Equal(t, http.StatusBadRequest, answer.Status)
	require.Contains(t, answer.Body, "as gzip")
	require.Equal(t, map[string]int{"import/malformed": 1}, backend.Refused())
}
