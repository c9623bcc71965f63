// Package httpkit holds what every HTTP door of Halite shares: how a door
// declares its routes, and the things that fasthttp leaves to its callers.
//
// Invariants:
//   - A request's work is cancelled soon after its connection closes.
//   - A [Budget] bounds the memory of bodies and of the work on them, and
//     [Connections] the number of sockets, across all doors.
//   - A compressed body never expands past the caller's limit.
//   - An answer that fails after its status was sent breaks the connection, so
//     a client cannot take part of it for the whole.
package httpkit

import (
	"slices"
	"strings"

	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"
)

// Handler answers one request. It must not keep rc after it returns.
type Handler = fasthttp.RequestHandler

// Route binds a handler to a path, in the syntax of fasthttp/router.
type Route struct {
	Methods []string
	Path    string
	Access  Access
	Handler Handler
}

// A Refuser words the answer to a request that reaches no route.
type Refuser func(rc *fasthttp.RequestCtx, status int, message string)

// RefuseInText is the Refuser that answers with a line of plain text.
func RefuseInText(rc *fasthttp.RequestCtx, status int, message string) {
	rc.SetStatusCode(status)
	rc.SetBodyString(message + "\n")
}

// NewRouter returns a router that serves routes, and takes no notice of a final
// slash in a route's path or a request's, nor of a doubled first one. It never
// redirects, since senders do not repeat a POST's body.
func NewRouter(routes []Route) *router.Router { return NewRouterWith(routes, RefuseInText) }

// NewRouterWith is [NewRouter] with the caller's form for 404 and 405.
func NewRouterWith(routes []Route, refuse Refuser) *router.Router {
	r := router.New()
	r.RedirectTrailingSlash, r.RedirectFixedPath, r.HandleOPTIONS = false, false, false
	r.MethodNotAllowed = func(rc *fasthttp.RequestCtx) {
		// The router lists OPTIONS whether or not it serves it.
		allowed := strings.Split(string(rc.Response.Header.Peek(fasthttp.HeaderAllow)), ", ")
		allowed = slices.DeleteFunc(allowed, func(method string) bool { return method == fasthttp.MethodOptions })
		rc.Response.Header.Set(fasthttp.HeaderAllow, strings.Join(allowed, ", "))
		refuse(rc, fasthttp.StatusMethodNotAllowed, "Method not allowed")
	}
	r.NotFound = func(rc *fasthttp.RequestCtx) {
		path := string(rc.URI().PathOriginal())
		if trimmed := trimSlash(path); trimmed != path {
			rc.URI().SetPath(trimmed)
			r.Handler(rc)
			return
		}
		refuse(rc, fasthttp.StatusNotFound, "Endpoint not found")
	}
	for _, route := range routes {
		path := trimSlash(route.Path)
		for _, method := range route.Methods {
			if path == route.Path || !slices.Contains(r.List()[method], path) {
				r.Handle(method, path, route.Handler)
			}
		}
	}
	return r
}

func trimSlash(path string) string { return "/" + strings.Trim(path, "/") }
