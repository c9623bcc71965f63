package httpkit

import (
	"context"

	"github.com/valyala/fasthttp"
)

// Access is the kind of permission that a route or a command needs.
type Access uint8

// The kinds of access. The first three are rights on metrics.
const (
	Read       Access = iota // shows stored data
	Write                    // adds data
	Admin                    // deletes data
	Operate                  // runs the server, or shows its insides
	Identified               // any known caller; the handler checks the rest
	Open                     // shows nothing private, as a health check does
)

// A Caller is whoever sent a request.
type Caller interface {
	// Context says who the caller is. It never ends.
	Context() context.Context
	// Permit returns nil, or the reason why the caller lacks the access.
	Permit(Access) error
}

type callerKey struct{}

// SetCaller records who sent the request.
func SetCaller(rc *fasthttp.RequestCtx, caller Caller) { rc.SetUserValue(callerKey{}, caller) }

// Permit is for a handler that learns from the body that it needs more than its
// route does. A server that sets no callers permits everything.
func Permit(rc *fasthttp.RequestCtx, need Access) error {
	if caller, ok := rc.UserValue(callerKey{}).(Caller); ok {
		return caller.Permit(need)
	}
	return nil
}

func callerContext(rc *fasthttp.RequestCtx) context.Context {
	if caller, ok := rc.UserValue(callerKey{}).(Caller); ok {
		return caller.Context()
	}
	return context.Background()
}
