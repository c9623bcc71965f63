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
	// maxSilence is how long a connection may have been waiting for its client
	// before a new one can take its place.
	maxSilence = 30 * time.Second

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
	return &Connections{limit: limit, maxSilence: maxSilence, refusing: make(chan struct{}, MaxRefusing), open: map[*Conn]struct{}{}}
}

// Open returns the number of open connections.
func (cs *Connections) Open() int {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	return len(cs.open)
}

// Refused returns how many connections were turned away.
func (cs *Connections) Refused() int64 { return cs.refused.Load() }

// Admit counts socket in. Beyond the limit it turns the client away and returns nil.
// It never waits.
func (cs *Connections) Admit(socket *net.TCPConn) *Conn {
	c := &Conn{TCPConn: socket, all: cs}
	if cs.admit(c) {
		return c
	}
	if cs.beginRefusing(c) {
		go cs.finishRefusing(c)
	}
	return nil
}

// Screen is Admit on a port where a connection that begins with mark is no client's.
// It waits for the first byte. A marked connection counts towards others instead, and
// so gets in even while cs is at its limit.
func (cs *Connections) Screen(socket *net.TCPConn, mark byte, others *Connections) (c *Conn, marked bool) {
	c = &Conn{TCPConn: socket, all: cs}
	admitted := cs.admit(c)
	if !admitted && !cs.beginRefusing(c) {
		return nil, false
	}
	first, err := c.peek()
	switch marked = err == nil && first == mark; {
	case marked && admitted:
		cs.release(c)
	case marked:
		<-cs.refusing
		_ = c.SetDeadline(time.Time{})
	case admitted:
		return c, false
	default:
		cs.finishRefusing(c)
		return nil, false
	}
	if c.all = others; !others.admit(c) {
		_ = socket.Close()
		return nil, true
	}
	return c, true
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

func (cs *Connections) release(c *Conn) {
	cs.mu.Lock()
	defer cs.mu.Unlock()
	delete(cs.open, c)
}

// beginRefusing gives c one of the places beyond the limit, or else resets it.
func (cs *Connections) beginRefusing(c *Conn) bool {
	select {
	case cs.refusing <- struct{}{}:
		_ = c.SetDeadline(time.Now().Add(refuseTime))
		return true
	default:
		cs.refused.Add(1)
		c.Reset()
		return false
	}
}

// finishRefusing resets c, after an answer if it speaks HTTP. It ends within refuseTime.
func (cs *Connections) finishRefusing(c *Conn) {
	cs.refused.Add(1)
	defer func() { <-cs.refusing }()
	defer c.Reset()
	if first, err := c.peek(); err != nil || first < 'A' || first > 'Z' {
		return
	}
	text := fmt.Sprintf("the server has its limit of %d connections; see --max-connections\n", cs.limit)
	_, _ = fmt.Fprintf(c, "HTTP/1.1 503 Service Unavailable\r\nRetry-After: 1\r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s", len(text), text)
	_, _ = io.Copy(io.Discard, c) // a reset could overtake the answer
}

// A Conn is a connection that counts towards a limit until it is closed.
type Conn struct {
	*net.TCPConn
	all          *Connections
	peeked       []byte       // what the next Read begins with
	waitingSince atomic.Int64 // by sinceStart; 0 unless a Read is under way
}

var start = time.Now()

func sinceStart() int64 { return int64(time.Since(start)) }

// peek returns the next byte, and leaves it to be read.
func (c *Conn) peek() (byte, error) {
	next := make([]byte, 1)
	n, err := io.ReadFull(c, next)
	c.peeked = next[:n]
	return next[0], err
}

// Read implements net.Conn.
func (c *Conn) Read(p []byte) (int, error) {
	if len(c.peeked) > 0 {
		n := copy(p, c.peeked)
		c.peeked = c.peeked[n:]
		return n, nil
	}
	c.waitingSince.Store(sinceStart())
	defer c.waitingSince.Store(0)
	return c.TCPConn.Read(p)
}

// WriteTo hides that of the socket, which would go round Read.
func (c *Conn) WriteTo(w io.Writer) (int64, error) { return io.Copy(w, struct{ io.Reader }{c}) }

// Close implements net.Conn.
func (c *Conn) Close() error {
	c.all.release(c)
	return c.TCPConn.Close()
}

// Reset closes a connection that was not served. A telnet client would take a reply
// or an orderly close to mean that its points are stored.
func (c *Conn) Reset() {
	_ = c.SetLinger(0)
	_ = c.Close()
}
