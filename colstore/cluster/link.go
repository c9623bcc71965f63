package cluster

import (
	"bufio"
	"crypto/tls"
	"net"
)

// Marker is the first byte of a connection from another node. It starts no text and no TLS record.
const Marker = 0xC1

// link is a connection between two nodes. It carries one call at a time, in the caller's
// own goroutine, so a call needs no scheduling and closing the link cancels it. That takes
// about half the CPU of a request by net/http, and shows whether a failed call was sent whole.
type link struct {
	*tls.Conn
	socket *corkedConn
	header headerBuffer
}

// corkedConn gathers the TLS records of a message, so that they cost one system call.
type corkedConn struct {
	net.Conn
	out    *bufio.Writer
	corked bool
}

func (c *corkedConn) Write(p []byte) (int, error) {
	if c.corked {
		return c.out.Write(p)
	}
	return c.Conn.Write(p)
}

// newLink takes tls.Client or tls.Server.
func newLink(conn net.Conn, secure func(net.Conn, *tls.Config) *tls.Conn, config *tls.Config) *link {
	socket := &corkedConn{Conn: conn, out: bufio.NewWriterSize(conn, 64<<10)}
	return &link{Conn: secure(socket, config), socket: socket}
}

// Close sends no farewell, which could block. It may be called at any time.
func (l *link) Close() error { return l.socket.Close() }

// send writes a frame. If it fails, the other end does not get all of it.
func (l *link) send(h header, body []byte) error {
	if err := l.Handshake(); err != nil { // which waits for answers, so must not be corked
		return err
	}
	h.size = len(body)
	l.socket.corked = true
	defer func() { l.socket.corked = false }()
	if _, err := l.Write(h.append(l.header[:0])); err != nil {
		return err
	}
	if _, err := l.Write(body); err != nil {
		return err
	}
	return l.socket.out.Flush()
}

// receive reads a frame, and appends its body to dst.
func (l *link) receive(dst []byte) (header, []byte, error) {
	h, err := readHeader(l, &l.header)
	if err != nil {
		return h, nil, err
	}
	dst, err = readBody(l, dst, h.size)
	return h, dst, err
}
