package server

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/thrift"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/internal/originguard"
	"github.com/halitedb/halite/internal/portmux"
)

// shutdownGrace is how long a stopping server waits for requests in flight.
// It is half of what Docker allows, since the flush is still to come.
const shutdownGrace = 5 * time.Second

// port is the main one, or that of one of HBase's protocols.
type port struct {
	*portmux.Port
	flag  string
	given string // empty means off
	peers *portmux.Peers
	// serve returns after ctx has ended and its last request is done.
	serve func(s *server, ctx context.Context, listener net.Listener)
}

// bind binds the ports that are on, so that a bad address shows before a long recovery.
func (p *process) bind() error {
	for _, port := range []port{
		{flag: "rest", given: p.opts.REST, serve: (*server).serveREST},
		{flag: "thrift", given: p.opts.Thrift, serve: (*server).serveThrift},
		{flag: "listen", given: p.opts.Listen, peers: p.peers(), serve: (*server).serveMain},
	} {
		if port.given == "" {
			continue
		}
		listener, err := net.Listen("tcp", port.given)
		if err != nil {
			return fmt.Errorf("%w; choose another address with --%s", err, port.flag)
		}
		p.noteBound(listener.Addr())
		port.Port = portmux.NewPort(listener.(*net.TCPListener), portmux.PortOptions{
			Clients: p.admission.connections, Peers: port.peers, Logger: p.opts.Logger,
		})
		p.ports, p.address = append(p.ports, port), listener.Addr().String()
	}
	return nil
}

func (p *process) unbind() {
	for _, port := range p.ports {
		port.Close()
	}
}

// serveClients takes the clients of every port, in the background until dismissClients.
func (s *server) serveClients() {
	ctx, stop := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	for _, port := range s.ports {
		serving.Go(func() { port.serve(s, ctx, port.Lend()) })
	}
	s.dismissClients = func() {
		stop()
		serving.Wait()
	}
}

func (s *server) serveMain(ctx context.Context, listener net.Listener) {
	mux := s.newMux(listener, s.opts.Listen, s.serveHTTP, s.serveTelnet)
	<-ctx.Done()
	mux.Shutdown(shutdownGrace)
}

func (s *server) serveREST(ctx context.Context, listener net.Listener) {
	serve := func(rc *fasthttp.RequestCtx) {
		if s.isOpen() {
			s.doors.serveREST(rc)
		} else {
			refuseStarting(rc, httpkit.RefuseInText)
		}
	}
	mux := s.newMux(listener, s.opts.REST, serve, func(context.Context, net.Conn, []byte) {}) // what is not HTTP is reset
	<-ctx.Done()
	mux.Shutdown(shutdownGrace)
}

// serveThrift makes an early client wait, since Thrift cannot ask it to retry.
func (s *server) serveThrift(ctx context.Context, listener net.Listener) {
	if !s.awaitOpen(ctx) {
		return
	}
	if s.tls != nil {
		listener = portmux.OfferTLS(listener, s.tls)
	}
	door := thrift.New(s.stack.guarded, thrift.Options{Identify: s.identifyConn, Budget: s.admission.budget, Logger: s.opts.Logger})
	if err := door.Serve(ctx, listener); err != nil {
		s.opts.Logger.Error("the Thrift gateway has stopped", "err", err)
	}
}

// newMux serves a listener that was bound to the given address, behind the origin guard.
func (s *server) newMux(listener net.Listener, given string, http httpkit.Handler, telnet func(context.Context, net.Conn, []byte)) *portmux.Mux {
	machine, _ := os.Hostname() // a name that is missing allows nothing
	guard := originguard.New(isLoopback(listener.Addr()), append([]string{machine, given}, s.opts.AllowedHosts...))
	return portmux.Serve(listener, portmux.Options{HTTP: guard.Wrap(http), Telnet: telnet, TLS: s.tls, Logger: s.opts.Logger})
}
