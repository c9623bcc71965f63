package httpkit

import (
	"context"
	"errors"
	"time"

	"github.com/valyala/fasthttp"
)

// ErrDisconnected is the cause of a [Context] whose connection closed.
var ErrDisconnected = errors.New("the connection was closed")

// watchInterval is how often a running request's connection is looked at.
// Most requests end before the first look, and pay only for a timer.
const watchInterval = 50 * time.Millisecond

// Context returns a context that is cancelled when the request's connection
// closes: because the client left, or because a stopping server ran out of
// patience. It does not refer to rc, so it may outlive the handler. The caller
// must call the cancel function.
func Context(rc *fasthttp.RequestCtx) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(context.Background())
	conn := rc.Conn()
	watch := time.AfterFunc(watchInterval, func() {
		ticker := time.NewTicker(watchInterval)
		defer ticker.Stop()
		for !disconnected(conn) {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
			}
		}
		cancel(ErrDisconnected)
	})
	return ctx, func() {
		watch.Stop()
		cancel(nil)
	}
}
