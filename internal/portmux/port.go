package portmux

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/halitedb/halite/httpkit"
)

// acceptRetry is the pause after a failed accept, as when file descriptors run out.
const acceptRetry = 250 * time.Millisecond

// PortOptions say whose connections a port takes.
type PortOptions struct {
	Clients *httpkit.Connections
	Peers   *Peers // nil if there are none
	Logger  *slog.Logger
}

// Peers are the other nodes of a cluster.
type Peers struct {
	// Mark is the first byte of their connections, which no client's protocol begins with.
	Mark  byte
	Limit *httpkit.Connections
	// Serve is given a connection with its mark unread, and must return once that is closed.
	Serve func(net.Conn)
}

// A Port stays bound while the servers of its clients come and go. A client that
// arrives between two of them waits.
type Port struct {
	opts     PortOptions
	listener *net.TCPListener
	clients  chan net.Conn

	open, openToClients   context.Context
	close, closeToClients context.CancelFunc
	workers               sync.WaitGroup
}

// NewPort takes listener over until Close.
func NewPort(listener *net.TCPListener, opts PortOptions) *Port {
	p := &Port{opts: opts, listener: listener, clients: make(chan net.Conn)}
	p.open, p.close = context.WithCancel(context.Background())
	p.openToClients, p.closeToClients = context.WithCancel(p.open)
	p.workers.Go(p.accept)
	return p
}

// Addr returns the address that is bound.
func (p *Port) Addr() net.Addr { return p.listener.Addr() }

// CloseToClients refuses new clients for good. Peers are still served.
func (p *Port) CloseToClients() {
	p.closeToClients()
	if p.opts.Peers == nil {
		_ = p.listener.Close()
	}
}

// Close unbinds the port, and closes the connections of peers.
func (p *Port) Close() {
	p.close()
	_ = p.listener.Close() // it may be closed already
	p.workers.Wait()
}

func (p *Port) accept() {
	for {
		socket, err := p.listener.AcceptTCP()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			p.opts.Logger.Warn("cannot accept a connection", "err", err)
			time.Sleep(acceptRetry)
		case p.opts.Peers != nil:
			p.workers.Go(func() { p.screen(socket) })
		default:
			if client := p.opts.Clients.Admit(socket); client != nil {
				p.offer(client)
			}
		}
	}
}

func (p *Port) screen(socket *net.TCPConn) {
	_ = socket.SetLinger(0) // it may be a telnet client's
	defer context.AfterFunc(p.open, func() { _ = socket.Close() })()
	switch c, isPeer := p.opts.Clients.Screen(socket, p.opts.Peers.Mark, p.opts.Peers.Limit); {
	case c == nil:
	case isPeer:
		defer c.Close()
		_ = c.SetLinger(-1)
		p.opts.Peers.Serve(c)
	default:
		p.offer(c)
	}
}

func (p *Port) offer(client *httpkit.Conn) {
	if p.openToClients.Err() == nil {
		select {
		case p.clients <- client:
			return
		case <-p.openToClients.Done():
		}
	}
	client.Reset()
}

// Lend returns a listener of the port's clients, each a *[httpkit.Conn]. Closing it
// leaves the port open.
func (p *Port) Lend() net.Listener {
	l := &loan{port: p}
	l.lasting, l.end = context.WithCancel(context.Background())
	return l
}

type loan struct {
	port    *Port
	lasting context.Context
	end     context.CancelFunc
}

func (l *loan) Accept() (net.Conn, error) {
	select {
	case client := <-l.port.clients:
		return client, nil
	case <-l.lasting.Done():
		return nil, net.ErrClosed
	}
}

func (l *loan) Close() error {
	l.end()
	return nil
}

func (l *loan) Addr() net.Addr { return l.port.Addr() }
