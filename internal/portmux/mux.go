// Package portmux serves HTTP and the telnet protocol on one port, in TLS or not,
// and lets the nodes of a cluster reach each other there.
//
// Invariants:
//   - The accept loop never waits for a client; each connection has a goroutine.
//   - Nothing that a web page can make a browser send reaches the telnet side,
//     which has no headers by which to refuse it.
//   - On a port with TLS, no plain HTTP request reaches the handler.
//   - Clients cannot use up the connections of peers, and are never taken for them.
//   - No handler runs once Shutdown has returned.
package portmux

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// Options say who serves each protocol.
type Options struct {
	// HTTP is called before the body is read, as by [httpkit.NewHeaderServer].
	HTTP httpkit.Handler
	// Telnet serves one connection, of which head has been read. It must
	// return soon after ctx ends. Closing conn resets it, unless the handler
	// has turned lingering back on.
	Telnet func(ctx context.Context, conn net.Conn, head []byte)
	// TLS, if set, is offered to both. It is up to Telnet to refuse a plain connection.
	TLS    *tls.Config
	Logger *slog.Logger
}

// Mux serves the connections of one listener.
type Mux struct {
	opts     Options
	listener net.Listener
	http     *fasthttp.Server

	running context.Context // ends when Shutdown begins
	stop    context.CancelFunc
	workers sync.WaitGroup
	conns   sync.Map // set of *conn
}

// Serve takes over a listener from [Port.Lend], and serves it in the background until Shutdown.
func Serve(listener net.Listener, opts Options) *Mux {
	m := &Mux{opts: opts, listener: listener}
	m.running, m.stop = context.WithCancel(context.Background())
	m.http = httpkit.NewHeaderServer(m.serveRequest)
	m.http.Logger = slog.NewLogLogger(opts.Logger.Handler(), slog.LevelDebug)
	m.http.ConnState = m.noteState
	m.workers.Go(m.accept)
	return m
}

// Shutdown closes the listener and idle connections at once, and lets requests
// in flight finish. After grace it closes their connections too, which cancels
// their work.
func (m *Mux) Shutdown(grace time.Duration) {
	m.stop()
	_ = m.listener.Close()
	m.eachConn((*conn).closeIfIdle)
	impatience := time.AfterFunc(grace, func() { m.eachConn(func(c *conn) { _ = c.Close() }) })
	defer impatience.Stop()
	m.workers.Wait()
}

func (m *Mux) stopping() bool { return m.running.Err() != nil }

func (m *Mux) eachConn(do func(*conn)) {
	for c := range m.conns.Range {
		do(c.(*conn))
	}
}

func (m *Mux) accept() {
	for {
		socket, err := m.listener.Accept()
		if err != nil {
			return
		}
		m.workers.Go(func() { m.serveConn(&conn{stream: newStream(socket)}) })
	}
}

func (m *Mux) serveConn(c *conn) {
	// An orderly close tells a telnet client that its points are stored. Any client
	// may be one, so until we know better a stop or a crash resets the connection.
	c.setLinger(0)
	m.conns.Store(c, nil)
	defer m.conns.Delete(c)
	defer c.Close()
	defer func() {
		if r := recover(); r != nil {
			m.logPanic(r, "client", c.RemoteAddr())
		}
	}()
	if m.stopping() { // Shutdown may have missed c
		return
	}

	kind, err := m.negotiate(c)
	if err != nil && !errors.Is(err, io.EOF) {
		return
	}
	if kind != protocolTelnet {
		c.setLinger(-1)
	}
	switch kind {
	case protocolHTTP:
		if err := m.http.ServeConn(c); errors.Is(err, httpkit.ErrStream) {
			m.opts.Logger.Error("answer broken off", "client", c.RemoteAddr(), "err", err)
		}
		_ = c.content.Close() // TLS says goodbye
	case protocolTelnet:
		if c.state.CompareAndSwap(idle, busy) {
			m.opts.Telnet(m.running, c.content, c.head)
		}
	case protocolBinary:
		// A TLS client recognises this answer and tells its user what is wrong.
		_, _ = c.Write([]byte("HTTP/1.0 400 Bad Request\r\n\r\nThis port speaks plain HTTP and telnet.\n"))
	}
}

// negotiate tells the protocol, which may lie inside TLS.
func (m *Mux) negotiate(c *conn) (kind protocol, err error) {
	kind, c.head, err = sniff(c.content)
	if m.opts.TLS == nil || !c.offersTLS() {
		return kind, err
	}
	if err := c.startTLS(m.running, m.opts.TLS); err != nil {
		m.opts.Logger.Debug("TLS handshake failed", "client", c.RemoteAddr(), "err", err)
		return protocolUnknown, err
	}
	kind, c.head, err = sniff(c.content)
	return kind, err
}

func (m *Mux) serveRequest(rc *fasthttp.RequestCtx) {
	defer func() {
		if r := recover(); r != nil {
			m.logPanic(r, "path", string(rc.Path()))
			rc.Error("internal error; the server's log has the details\n", fasthttp.StatusInternalServerError)
		}
		if m.stopping() {
			rc.SetConnectionClose()
		}
	}()
	if m.opts.TLS != nil && !rc.Conn().(*conn).isSecure() {
		rc.Error("this port needs TLS: use https://\n", fasthttp.StatusBadRequest)
		return
	}
	m.opts.HTTP(rc)
}

func (m *Mux) logPanic(value any, where ...any) {
	m.opts.Logger.With(where...).Error("panic", "value", fmt.Sprint(value), "stack", string(debug.Stack()))
}

func (m *Mux) noteState(socket net.Conn, state fasthttp.ConnState) {
	c := socket.(*conn)
	switch state {
	case fasthttp.StateActive:
		c.state.CompareAndSwap(idle, busy)
	case fasthttp.StateIdle:
		c.state.CompareAndSwap(busy, idle)
		if m.stopping() {
			c.closeIfIdle()
		}
	}
}

// The states of a conn.
const (
	idle int32 = iota // before its first byte, or between HTTP requests
	busy
	closed
)

type conn struct {
	stream
	state atomic.Int32
}

// closeIfIdle may cut off a request that is just arriving. It closes both
// directions so that the client then sees a broken connection, which it
// retries, and never a 400 for the half that was read, which it would not.
func (c *conn) closeIfIdle() {
	if c.state.CompareAndSwap(idle, closed) {
		_ = c.Close()
	}
}
