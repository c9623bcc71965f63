package server

import (
	"context"
	"fmt"
	"net"
	"sync"

	"github.com/halitedb/halite/colstore/rest"
	"github.com/halitedb/halite/colstore/thrift"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/internal/portmux"
	"github.com/halitedb/halite/query/opentsdb/info"
)

// gateway is one of HBase's protocols, on a port of its own.
type gateway struct {
	name    string // of its flag, and in the log
	address string // as given; empty means off
	// serve returns after ctx has ended and its last request is done.
	serve    func(ctx context.Context, listener net.Listener)
	listener *net.TCPListener
}

type gateways []gateway

// listen binds the address that a flag gave.
func (s *server) listen(flag, address string) (*net.TCPListener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("%w; choose another address with --%s", err, flag)
	}
	s.noteBound(listener.Addr())
	return listener.(*net.TCPListener), nil
}

// bindGateways binds those that are on, so that a bad address shows before a long recovery.
func (s *server) bindGateways() (bound gateways, err error) {
	for _, g := range []gateway{
		{name: "rest", address: s.opts.REST, serve: s.serveREST},
		{name: "thrift", address: s.opts.Thrift, serve: s.serveThrift},
	} {
		if g.address == "" {
			continue
		}
		if g.listener, err = s.listen(g.name, g.address); err != nil {
			bound.unbind()
			return nil, err
		}
		bound = append(bound, g)
	}
	return bound, nil
}

func (bound gateways) unbind() {
	for _, g := range bound {
		_ = g.listener.Close() // it is closed already if it was served
	}
}

// serveGateways serves until ctx ends. The function that it returns waits for that.
func (s *server) serveGateways(ctx context.Context, bound gateways) (wait func()) {
	var serving sync.WaitGroup
	for _, g := range bound {
		s.opts.Logger.Info("listening", "door", g.name, "address", g.listener.Addr().String())
		serving.Go(func() { g.serve(ctx, s.admission.connections.Limit(g.listener)) })
	}
	return serving.Wait
}

func (s *server) serveREST(ctx context.Context, listener net.Listener) {
	door := rest.New(s.tables, rest.Options{Version: info.Version(), Logger: s.opts.Logger})
	defer door.Close()
	mux := portmux.Serve(listener, portmux.Options{
		HTTP:   s.newGuard(listener, s.opts.REST).Wrap(s.admit(httpkit.Identified, httpkit.RefuseInText, door.ServeHTTP)),
		Telnet: func(context.Context, net.Conn, []byte) {}, // what is not HTTP is reset
		TLS:    s.tls,
		Logger: s.opts.Logger,
	})
	<-ctx.Done()
	mux.Shutdown(shutdownGrace)
}

func (s *server) serveThrift(ctx context.Context, listener net.Listener) {
	if s.tls != nil {
		listener = portmux.OfferTLS(listener, s.tls)
	}
	door := thrift.New(s.tables, thrift.Options{Identify: s.identifyConn, Budget: s.admission.budget, Logger: s.opts.Logger})
	if err := door.Serve(ctx, listener); err != nil {
		s.opts.Logger.Error("the Thrift gateway has stopped", "err", err)
	}
}
