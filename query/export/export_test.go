package export

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/querytest"
)

func TestExportsAtOnceAreBounded(t *testing.T) {
	db := querytest.Open(t, nil).DB
	api := New(db)
	begin := func(parameters string, status int) *fasthttp.Response {
		t.Helper()
		rc := new(fasthttp.RequestCtx)
		rc.QueryArgs().Parse(parameters)
		api.serve(rc)
		require.Equal(t, status, rc.Response.StatusCode())
		t.Cleanup(rc.Response.Reset)
		return &rc.Response
	}
	begin("match[]={", 400)
	first := begin("", 200)
	begin("", 200)
	require.Contains(t, string(begin("", 503).Body()), "2 exports are running already")
	first.Reset() // as when its client leaves
	begin("", 200)
}
