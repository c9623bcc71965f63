package httpkit

import (
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// MaxSilence is how long a connection may have been waiting for its client
	// before a new one can take its place.
	MaxSilence = 30 * time.Second

	// MaxRefusing is how many connections beyond the limit can be open, each for
	// refuseTime at most, to be told of it. Any more are reset.
	MaxRefusing = 32
	refuseTime  = time.Second
)

// Connections limits the connections of several listeners together.
type Connections struct {
	limit      int
	maxSilence time.Duration
	refusing   chan struct{}
	refused    atomic.Int64

	mu   sync.Mutex
	open map[*Conn]struct{}
}

// NewConnections returns a Connections that keeps up to limit open.
func NewConnections(limit int) *Connections {
	return &Connections{limit: limit, maxSilence: MaxSilence, refusing: make(chan struct{}, MaxRefusing), open: map[*Conn]struct{}{}}
}

// Open returns the number of open connections.
func (cs *Connections) Open() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.open)
}

// Refused returns how many connections were turned away.
func (cs *Connections) Refused() int64 { return cs.refused.Load() }

// Limit returns a listener that accepts only connections within the limit, each a *[Conn].
func (cs *Connections) Limit(listener *net.TCPListener) net.Listener {
	return &limitedListener{TCPListener: listener, all: cs}
}

// admit counts c in, if need be in place of the connection that has been silent longest.
func (cs *Connections) admit(c *Conn) bool {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	if len(cs.open) >= cs.limit {
		var quietest *Conn
		before := sinceStart() - int64(cs.maxSilence)
		for other := range cs.open {
			if since := other.waitingSince.Load(); since != 0 && since < before {
				quietest, before = other, since
			}
		}
		if quietest == nil {
			return false
		}
		delete(cs.open, quietest)
		_ = quietest.TCPConn.Close()
	}
	cs.open[c] = struct{}{}
	return true
}

type limitedListener struct {
	*net.TCPListener
	all *Connections
}

func (l *limitedListener) Accept() (net.Conn, error) {
	for {
		socket, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if c := (&Conn{TCPConn: socket, all: l.all}); l.all.admit(c) {
			return c, nil
		}
		l.all.refused.Add(1)
		// A telnet client would take a reply or an orderly close to mean that its points are stored.
		_ = socket.SetLinger(0)
		select {
		case l.all.refusing <- struct{}{}:
			go l.all.refuse(socket)
		default:
			_ = socket.Close()
		}
	}
}

// refuse closes socket, after an answer if it speaks HTTP. It ends within refuseTime.
func (cs *Connections) refuse(socket *net.TCPConn) {
	defer func() { <-cs.refusing }()
	defer socket.Close()
	_ = socket.SetDeadline(time.Now().Add(refuseTime))
	var first [1]byte
	if _, err := socket.Read(first[:]); err != nil || first[0] < 'A' || first[0] > 'Z' {
		return
	}
	text := fmt.Sprintf("the server has its limit of %d connections; see --max-connections\n", cs.limit)
	_, _ = fmt.Fprintf(socket, "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(text), text)
	_, _ = io.Copy(io.Discard, socket) // a reset could overtake the answer
}

// A Conn is a connection that counts towards a limit until it is closed.
type Conn struct {
	*net.TCPConn
	all          *Connections
	waitingSince atomic.Int64 // by sinceStart; 0 unless a Read is under way
}

var start = time.Now()

func sinceStart() int64 { return int64(time.Since(start)) }

// Read implements net.Conn.
func (c *Conn) Read(p []byte) (int, error) {
	c.waitingSince.Store(sinceStart())
	defer c.waitingSince.Store(0)
	return c.TCPConn.Read(p)
}

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.all.mu.Lock()
	delete(c.all.open, c)
	c.all.mu.Unlock()
	return c.TCPConn.Close()
}
