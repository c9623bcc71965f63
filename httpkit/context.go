package httpkit

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

// ErrDisconnected is the cause of a [Context] whose connection closed.
var ErrDisconnected = errors.New("the connection was closed")

// Context returns a context that is cancelled when the request's connection
// closes: because the client left, or because a stopping server ran out of
// patience. It has the values of the request's [Caller]. It does not refer to rc,
// so it may outlive the handler. The caller must call the cancel function.
func Context(rc *fasthttp.RequestCtx) (context.Context, context.CancelFunc) {
	return ConnContext(callerContext(rc), rc.Conn())
}

// ConnContext is [Context] for a request of any protocol.
func ConnContext(parent context.Context, conn net.Conn) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(parent)
	r := &request{conn: conn, cancel: cancel}
	running.add(r)
	return ctx, func() {
		running.remove(r)
		cancel(nil)
	}
}

// ContextWithTimeout is [Context] that also ends after timeout, unless that is 0.
func ContextWithTimeout(rc *fasthttp.RequestCtx, timeout time.Duration) (context.Context, context.CancelFunc) {
	ctx, stopWatching := Context(rc)
	if timeout == 0 {
		return ctx, stopWatching
	}
	ctx, stopTimer := context.WithTimeout(ctx, timeout)
	return ctx, func() {
		stopTimer()
		stopWatching()
	}
}

const sweepInterval = 50 * time.Millisecond

type request struct {
	conn   net.Conn
	cancel context.CancelCauseFunc
	slow   bool // it was running at the last sweep
}

// watcher looks now and then at the connections of slow requests. All requests
// share its timer, since setting one for each would wake another thread each time.
type watcher struct {
	mu       sync.Mutex
	requests map[*request]struct{}
	sweeping bool // a sweep is due
}

var running = watcher{requests: map[*request]struct{}{}}

func (w *watcher) add(r *request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests[r] = struct{}{}
	if !w.sweeping {
		w.sweeping = true
		time.AfterFunc(sweepInterval, w.sweep)
	}
}

func (w *watcher) remove(r *request) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.requests, r)
}

func (w *watcher) sweep() {
	var slow []*request
	w.mu.Lock()
	for r := range w.requests {
		if r.slow {
			slow = append(slow, r)
		}
		r.slow = true
	}
	if w.sweeping = len(w.requests) > 0; w.sweeping {
		time.AfterFunc(sweepInterval, w.sweep)
	}
	w.mu.Unlock()

	for _, r := range slow {
		if Disconnected(r.conn) {
			r.cancel(ErrDisconnected)
		}
	}
}
