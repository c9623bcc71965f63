package originguard

import (
	"bufio"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"
)

const (
	browser = "User-Agent: Mozilla/5.0"
	local   = "Host: 127.0.0.1:4242"
	foreign = "Host: other.example:4242"
)

func passes(t *testing.T, g *Guard, method string, headers ...string) (passed bool) {
	t.Helper()
	var rc fasthttp.RequestCtx
	text := method + " / HTTP/1.1\r\n" + strings.Join(headers, "\r\n") + "\r\nContent-Length: 0\r\n\r\n"
	require.NoError(t, rc.Request.Read(bufio.NewReader(strings.NewReader(text))))
	g.Wrap(func(*fasthttp.RequestCtx) { passed = true })(&rc)
	require.Equal(t, !passed, rc.Response.StatusCode() == fasthttp.StatusForbidden)
	require.Equal(t, "same-origin", string(rc.Response.Header.Peek("Cross-Origin-Resource-Policy")))
	return passed
}

func TestGuard(t *testing.T) {
	type where struct{ loopback, network bool }
	everywhere, nowhere, onNetwork := where{true, true}, where{}, where{network: true}
	allowed := []string{"Metrics.Example", "https://proxy.example:8443/", "", ":4242"}
	f := func(want where, method string, headers ...string) {
		t.Helper()
		got := where{passes(t, New(true, allowed), method, headers...), passes(t, New(false, allowed), method, headers...)}
		require.Equal(t, want, got)
	}

	// Programs.
	f(everywhere, "POST", local, "User-Agent: Prometheus/3.0")
	f(everywhere, "GET", "Host: [::1]:4242")
	f(onNetwork, "POST", foreign, "User-Agent: Prometheus/3.0")
	f(onNetwork, "GET", foreign, "User-Agent: node", "Accept-Language: *", "Sec-Fetch-Mode: cors")
	f(onNetwork, "GET", "Host: halite:4242", "User-Agent: Grafana/12.0", "Accept-Language: en")

	// The server's own pages, typed addresses and links.
	f(everywhere, "POST", local, browser, "Origin: http://127.0.0.1:4242")
	f(everywhere, "GET", "Host: LocalHost.:4242", browser, "Sec-Fetch-Site: none")
	f(everywhere, "GET", "Host: metrics.example", browser)
	f(everywhere, "GET", "Host: proxy.example", browser)
	f(everywhere, "POST", local, browser, "Origin: https://proxy.example", "Sec-Fetch-Site: same-origin")
	f(everywhere, "POST", local, browser, "Origin: http://proxy.example", "X-Forwarded-Host: proxy.example")
	f(everywhere, "GET", local, browser, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document")
	f(onNetwork, "GET", "Host: halite.monitoring.svc.cluster.local", browser)

	// Pages of other origins.
	f(nowhere, "POST", local, browser, "Origin: http://other.example")
	f(nowhere, "POST", local, browser, "Origin: http://127.0.0.1:8080")
	f(nowhere, "POST", local, browser, "Origin: null")
	f(nowhere, "OPTIONS", local, browser, "Origin: http://other.example")
	f(nowhere, "POST", local, browser, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: document")
	f(nowhere, "GET", local, browser, "Sec-Fetch-Site: same-site", "Sec-Fetch-Dest: script")
	f(nowhere, "GET", local, browser, "Sec-Fetch-Site: cross-site", "Sec-Fetch-Dest: iframe")

	// Rebinding.
	f(nowhere, "GET", foreign, browser)
	f(nowhere, "POST", foreign, "Origin: http://other.example:4242")
	f(nowhere, "GET", foreign, "User-Agent: curl/8", "Accept-Language: en")
	f(nowhere, "GET", foreign, "User-Agent: curl/8", "Accept-Language:")
	f(nowhere, "GET", foreign, browser, "X-Forwarded-Host: localhost")
	f(nowhere, "GET", "Host: 127.0.0.1.other.example", browser)
	f(nowhere, "GET", "Host: localhost.other.example", browser)
}

func TestAnyHostStillRefusesOtherOrigins(t *testing.T) {
	g := New(true, []string{anyHost})
	require.True(t, passes(t, g, "GET", foreign, browser))
	require.False(t, passes(t, g, "POST", local, browser, "Origin: http://other.example"))
}
