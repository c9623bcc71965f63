package opentsdbkit_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit/opentsdbkit"
)

func TestRefusalTakesTheFormOfItsPath(t *testing.T) {
	f := func(path, want string) {
		t.Helper()
		var rc fasthttp.RequestCtx
		rc.Request.SetRequestURI(path)
		opentsdbkit.Refuse(&rc, 404, `no "x"`)
		require.Equal(t, 404, rc.Response.StatusCode(), path)
		require.Equal(t, want, string(rc.Response.Body()), path)
	}
	const envelope, text = `{"error":{"code":404,"message":"no \"x\""}}`, "no \"x\"\n"
	f("/api", envelope)
	f("/api/version", envelope)
	f("/api/v10", envelope)
	f("/api/v1", text)
	f("/api/v1/put", text)
	f("/apiary", text)
}
