package server

import (
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/storage"
)

// The tests in e2e cover a running server, but cannot catch one while it starts.
func TestStartingServerIsHealthyButNotReady(t *testing.T) {
	opts := Options{DataDir: "unused", Listen: "unused"}
	require.NoError(t, opts.complete())
	s := newProcess(opts).newServer()
	f := func(method, path string, status int, retryAfter string) {
		t.Helper()
		var rc fasthttp.RequestCtx
		rc.Request.Header.SetMethod(method)
		rc.Request.SetRequestURI(path)
		s.serveHTTP(&rc)
		require.Equal(t, status, rc.Response.StatusCode(), path)
		require.Equal(t, retryAfter, string(rc.Response.Header.Peek("Retry-After")), path)
	}
	f("GET", "/-/healthy", 200, "")
	f("GET", "/-/ready", 503, "1")
	f("POST", "/api/v1/write", 503, "1")

	require.NoError(t, s.open(t.Context(), storage.NewMemory()))
	f("GET", "/-/healthy", 200, "")
	f("GET", "/-/ready", 200, "")
	f("POST", "/api/v1/write", 204, "")
	require.NoError(t, s.close())
}
