// Package thrift serves HBase's Thrift 1 API, the one that HappyBase speaks, from a
// [service.Service].
//
// Invariants:
//   - A request is read to its end before any of it is carried out.
//   - Memory is taken for bytes that have arrived, never for a length that a client claims.
//   - A connection may idle for ever, and its failures, panics included, end only itself.
//   - Scanners belong to the gateway: any connection of their user may use one, and an idle one expires.
package thrift

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

const (
	// shutdownGrace is how long the calls under way may take once Serve is told to stop.
	shutdownGrace = 5 * time.Second
	acceptPause   = 100 * time.Millisecond
)

// Options configures a Gateway.
type Options struct {
	// Logger defaults to silence.
	Logger *slog.Logger
	// Budget, if set, lends the memory for large requests.
	Budget *httpkit.Budget
	// Identify, if set, adds to a call's context who makes it, or refuses the call.
	// It is asked before every call, so that a change holds for open connections too.
	Identify func(ctx context.Context, conn net.Conn) (context.Context, error)
}

// Gateway is a Thrift server.
type Gateway struct {
	service  service.Service
	logger   *slog.Logger
	budget   *httpkit.Budget
	identify func(context.Context, net.Conn) (context.Context, error)
}

// New returns a gateway to svc.
func New(svc service.Service, options Options) *Gateway {
	return &Gateway{svc, cmp.Or(options.Logger, slog.New(slog.DiscardHandler)), options.Budget, options.Identify}
}

// Serve answers the listener's connections until ctx ends, and then returns nil.
// By the time it returns, it has closed the listener, its connections and its scanners.
func (g *Gateway) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	calls, abort := context.WithCancel(context.WithoutCancel(ctx))
	scanners := newScanners()
	var running sync.WaitGroup
	defer func() {
		stop()
		grace := time.AfterFunc(shutdownGrace, abort)
		running.Wait()
		grace.Stop()
		abort()
		scanners.Close()
	}()
	running.Go(func() {
		<-ctx.Done()
		listener.Close()
	})

	for {
		conn, err := listener.Accept()
		switch {
		case err == nil:
			c := &connection{ctx: calls, service: g.service, scanners: scanners, budget: g.budget, identify: g.identify, conn: conn}
			running.Go(func() { g.serveConnection(ctx, c) })
		case ctx.Err() != nil:
			return nil
		case errors.Is(err, net.ErrClosed):
			return err
		default: // such as a lack of file descriptors, which passes
			g.logger.Warn("cannot accept a Thrift connection", "error", err)
			time.Sleep(acceptPause)
		}
	}
}

func (g *Gateway) serveConnection(ctx context.Context, c *connection) {
	defer c.conn.Close()
	defer func() {
		if cause := recover(); cause != nil {
			g.logger.Error("panic in a Thrift call", "client", c.conn.RemoteAddr(), "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	if err := c.serve(ctx); err != nil && ctx.Err() == nil {
		g.logger.Warn("dropped a Thrift connection", "client", c.conn.RemoteAddr(), "error", err)
	}
}
