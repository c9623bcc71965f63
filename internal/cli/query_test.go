package cli

import (
	"io"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/query/promapi"
)

func TestQueryShowsHowToQuoteADottedName(t *testing.T) {
	env := Env{Addr: httpkittest.Serve(t, promapi.New(newFixture(t).db, promapi.Options{}).Routes()...), Stderr: io.Discard}
	for expr, hint := range map[string]string{"sys.cpu": `{"sys.cpu"}`, "1.5*rate(sys.cpu[5m])": `{"sys.cpu"}`, `up{host.name="a"}`: `{"host.name"="value"}`} {
		require.ErrorContains(t, Query{Expr: expr}.Run(t.Context(), env), hint)
	}
	require.Empty(t, quotingHint(`up{host="a.b"} * 1.e3 +`))
}
