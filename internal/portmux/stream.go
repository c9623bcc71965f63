package portmux

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"syscall"
	"time"
)

const (
	// tlsMark is the first byte of a TLS handshake.
	tlsMark          = 0x16
	handshakeTimeout = 30 * time.Second
)

// stream is a connection whose first bytes, read to tell its protocol, are read again,
// and which may turn out to be in TLS.
type stream struct {
	net.Conn          // the socket; closing it never waits, as closing TLS may
	content  net.Conn // the socket, or the TLS on it
	head     []byte   // of content
}

func newStream(socket net.Conn) stream { return stream{Conn: socket, content: socket} }

func (s *stream) Read(p []byte) (int, error) {
	if len(s.head) == 0 {
		return s.content.Read(p)
	}
	n := copy(p, s.head)
	s.head = s.head[n:]
	return n, nil
}

func (s *stream) Write(p []byte) (int, error) { return s.content.Write(p) }

// NetConn returns what s wraps, as the method of tls.Conn does.
func (s *stream) NetConn() net.Conn { return s.content }

// SyscallConn lets a handler see that the client has left.
func (s *stream) SyscallConn() (syscall.RawConn, error) {
	if socket, ok := s.Conn.(syscall.Conn); ok {
		return socket.SyscallConn()
	}
	return nil, errors.ErrUnsupported
}

func (s *stream) setLinger(seconds int) {
	if socket, ok := s.Conn.(interface{ SetLinger(int) error }); ok {
		_ = socket.SetLinger(seconds) // the connection is gone if this fails
	}
}

func (s *stream) offersTLS() bool { return len(s.head) > 0 && s.head[0] == tlsMark }

func (s *stream) isSecure() bool { return s.content != s.Conn }

func (s *stream) startTLS(ctx context.Context, config *tls.Config) error {
	secure := tls.Server(new(*s), config)
	s.content, s.head = secure, nil
	ctx, cancel := context.WithTimeout(ctx, handshakeTimeout)
	defer cancel()
	return secure.HandshakeContext(ctx)
}

// OfferTLS returns a listener for another protocol whose client speaks first, and may
// or may not begin with TLS. A connection's first Read completes the handshake.
func OfferTLS(listener net.Listener, config *tls.Config) net.Listener {
	return offeringListener{listener, config}
}

type offeringListener struct {
	net.Listener
	config *tls.Config
}

func (l offeringListener) Accept() (net.Conn, error) {
	socket, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &offeredConn{newStream(socket), l.config}, nil
}

type offeredConn struct {
	stream
	offer *tls.Config // nil once the client has chosen
}

func (c *offeredConn) Read(p []byte) (int, error) {
	if config := c.offer; config != nil {
		first := make([]byte, 1)
		if _, err := io.ReadFull(c.content, first); err != nil {
			return 0, err
		}
		if c.head, c.offer = first, nil; c.offersTLS() {
			if err := c.startTLS(context.Background(), config); err != nil {
				return 0, err
			}
		}
	}
	return c.stream.Read(p)
}
