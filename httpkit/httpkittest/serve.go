// Package httpkittest serves routes to tests, over a real connection or with none.
package httpkittest

import (
	"net"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// Serve serves routes on a loopback port until the test ends, and returns the
// base URL, such as "http://127.0.0.1:40001".
func Serve(t testing.TB, routes ...httpkit.Route) string {
	t.Helper()
	return ServeWithin(t, nil, routes...)
}

// ServeWithin is Serve for requests that take their memory from a budget.
func ServeWithin(t testing.TB, budget *httpkit.Budget, routes ...httpkit.Route) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := httpkit.NewHeaderServer(budget.Wrap(httpkit.NewRouter(routes).Handler))
	server.Logger = logger{t}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		_ = server.Shutdown()
		_ = listener.Close() // in case Serve had yet to begin
		if err := <-served; err != nil {
			t.Errorf("serve: %v", err)
		}
	})
	return "http://" + listener.Addr().String()
}

// Request makes "METHOD URI [BODY]" ready for a handler, with no connection, which
// would slow a fuzzer. It is HTTP/1.0, so that the answer is not streamed.
func Request(line string) *fasthttp.RequestCtx {
	words := append(strings.SplitN(line, " ", 3), "", "")
	rc := new(fasthttp.RequestCtx)
	rc.Init(new(fasthttp.Request), nil, nil)
	rc.Request.Header.SetProtocol("HTTP/1.0")
	rc.Request.Header.SetMethod(words[0])
	rc.Request.SetRequestURI(words[1])
	rc.Request.SetBodyString(words[2])
	return rc
}

type logger struct{ testing.TB }

var _ fasthttp.Logger = logger{}

func (l logger) Printf(format string, args ...any) { l.Logf(format, args...) }
