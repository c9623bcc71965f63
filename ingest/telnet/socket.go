package telnet

import "net"

// A socket is a connection that is reset, even by the death of the process,
// unless it is closed through closeInOrder.
type socket struct {
	net.Conn
	transport net.Conn // what lies under wrappers such as TLS
}

func newSocket(conn net.Conn) socket {
	s := socket{Conn: conn, transport: conn}
	for {
		wrapper, ok := s.transport.(interface{ NetConn() net.Conn })
		if !ok {
			break
		}
		s.transport = wrapper.NetConn()
	}
	s.setLinger(0)
	return s
}

// The errors dropped below all mean that the connection is gone already.

func (s socket) setLinger(seconds int) {
	if tcp, ok := s.transport.(interface{ SetLinger(int) error }); ok {
		_ = tcp.SetLinger(seconds)
	}
}

func (s socket) closeInOrder() {
	s.setLinger(-1)
	_ = s.Close()
}

// reset breaks the connection, unless it is closed already.
func (s socket) reset() { _ = s.transport.Close() }
