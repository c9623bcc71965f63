// Package httpkit holds what every HTTP door of Halite shares: how a door
// declares its routes, and the things that fasthttp leaves to its callers.
//
// Invariants:
//   - A request's work is cancelled soon after its connection closes.
//   - A compressed body never expands past the caller's limit.
//   - An answer that fails after its status was sent breaks the connection, so
//     a client cannot take part of it for the whole.
package httpkit

import (
	"github.com/fasthttp/router"
	"github.com/valyala/fasthttp"
)

// Access is the kind of permission that a route needs.
type Access uint8

// The kinds of access.
const (
	Read  Access = iota // shows stored data
	Write               // adds data
	Admin               // deletes data or operates the server
	Open                // shows nothing private, as a health check does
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

// NewRouter returns a router that serves routes at exactly their paths.
func NewRouter(routes []Route) *router.Router {
	r := router.New()
	// Senders do not repeat a POST's body after a redirect.
	r.RedirectTrailingSlash, r.RedirectFixedPath = false, false
	for _, route := range routes {
		for _, method := range route.Methods {
			r.Handle(method, route.Path, route.Handler)
		}
	}
	return r
}
