// Package originguard keeps other sites' web pages from using the server
// through a visitor's browser.
//
// A page has two ways to try. It can address the server openly, and the browser
// then says so in Sec-Fetch-Site or Origin. Or it can point its own DNS name at
// the server (rebinding), so that the browser sees one origin; the page's name
// then shows in Host.
package originguard

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// anyHost is the allowed host that turns the check of Host off.
const anyHost = "*"

// privateSuffixes end names that nobody can register in the public DNS.
var privateSuffixes = []string{".local", ".internal", ".home.arpa"}

var errCrossOrigin = errors.New("requests from web pages of other origins are refused")

// Guard judges requests by their headers.
type Guard struct {
	loopback bool
	hosts    []string
}

// New returns the guard of a server that listens on loopback only, or not, and
// is known by the given host names as well as by its addresses. A name may come
// with a port, or as a URL.
func New(loopback bool, hosts []string) *Guard {
	g := &Guard{loopback: loopback}
	for _, host := range hosts {
		if u, err := url.Parse(host); err == nil && u.Host != "" {
			host = u.Host
		}
		g.hosts = append(g.hosts, hostName(strings.TrimSpace(host)))
	}
	return g
}

// Wrap returns a handler that passes requests to next, or refuses them with 403.
func (g *Guard) Wrap(next httpkit.Handler) httpkit.Handler {
	return func(rc *fasthttp.RequestCtx) {
		if err := g.check(&rc.Request.Header); err != nil {
			rc.Error(err.Error()+"\n", fasthttp.StatusForbidden)
		} else {
			next(rc)
		}
		// Over plain HTTP nothing marks the GET of a foreign script or img
		// element, so the browser is told to withhold the answer from it.
		rc.Response.Header.Set("Cross-Origin-Resource-Policy", "same-origin")
		rc.Response.Header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	}
}

func (g *Guard) check(h *fasthttp.RequestHeader) error {
	if crossOrigin(h) {
		return errCrossOrigin
	}
	// Programs reach a server on the network by names it cannot know. On
	// loopback they have no such need, so nothing is left to a guess there.
	if name := hostName(string(h.Host())); !g.knows(name) && (g.loopback || fromBrowser(h)) {
		return fmt.Errorf("the host name %q is refused, to keep out web pages that use DNS rebinding; "+
			"if it is this server's name, start the server with --allow-host", name)
	}
	return nil
}

func crossOrigin(h *fasthttp.RequestHeader) bool {
	switch string(h.Peek("Sec-Fetch-Site")) {
	case "same-origin", "none":
		return false
	case "":
	default:
		// A link may be followed: no GET changes anything, and the page that
		// held the link cannot see the answer.
		return !h.IsGet() || string(h.Peek("Sec-Fetch-Dest")) != "document"
	}
	origin := h.Peek(fasthttp.HeaderOrigin)
	if len(origin) == 0 {
		return false
	}
	// A foreign page can add X-Forwarded-Host only after a preflight, which fails.
	_, authority, _ := bytes.Cut(origin, []byte("://"))
	return len(authority) == 0 ||
		!bytes.EqualFold(authority, h.Host()) && !bytes.EqualFold(authority, h.Peek(fasthttp.HeaderXForwardedHost))
}

// knows reports whether name is one that a stranger's DNS cannot answer for.
func (g *Guard) knows(name string) bool {
	if name == "" || name == "localhost" || strings.HasSuffix(name, ".localhost") ||
		slices.Contains(g.hosts, name) || slices.Contains(g.hosts, anyHost) {
		return true
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return true
	}
	// A neighbour on the network can answer for these, but gains nothing by it
	// unless the server is on loopback.
	return !g.loopback && (!strings.Contains(name, ".") ||
		slices.ContainsFunc(privateSuffixes, func(suffix string) bool { return strings.HasSuffix(name, suffix) }))
}

// fromBrowser reports whether a rebinding page may have sent the request. Its
// GET has neither Origin nor, over plain HTTP, any Sec-Fetch header. Some
// browsers let it replace User-Agent, but Accept-Language is still sent then.
// Node.js and Grafana's proxy send that too, with a Sec-Fetch-Mode, which a
// page cannot set.
func fromBrowser(h *fasthttp.RequestHeader) bool {
	has := func(name string) bool { return len(h.PeekAll(name)) > 0 }
	return bytes.HasPrefix(h.UserAgent(), []byte("Mozilla/")) || has(fasthttp.HeaderOrigin) ||
		has(fasthttp.HeaderAcceptLanguage) && !has("Sec-Fetch-Mode")
}

// hostName strips a Host header of its port, brackets, final dot and case.
func hostName(host string) string {
	return strings.ToLower(strings.TrimSuffix((&url.URL{Host: host}).Hostname(), "."))
}
