package cluster

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"runtime/debug"
	"sync"
	"time"

	"github.com/halitedb/halite/httpkit"
)

// A Handler answers a call. It may append its answer to reply, which is empty, or return other
// bytes. Neither request nor reply may be kept. ctx ends when the caller gives up.
type Handler func(ctx context.Context, request, reply []byte) ([]byte, error)

// A StreamHandler answers in pieces. send is done with a piece when it returns, waits for a
// slow reader, and is for one goroutine at a time.
type StreamHandler func(ctx context.Context, request []byte, send func(piece []byte) error) error

// method has one of the two handlers.
type method struct {
	whole  Handler
	stream StreamHandler
	// own methods are the cluster's, and are served whatever the state of the node.
	own bool
	// quick methods do not wait for the caller's manifest, so they work without the storage.
	quick bool
}

// Handle serves a method from now on. Until then, callers get ErrUnreachable.
func (n *Node) Handle(name string, handler Handler) { n.register(name, method{whole: handler}) }

// HandleStream is Handle for the callers of [Node.Stream].
func (n *Node) HandleStream(name string, handler StreamHandler) {
	n.register(name, method{stream: handler})
}

func (n *Node) register(name string, m method) {
	if len(name) > maxMethodSize {
		panic("cluster: the name of a method is too long: " + name)
	}
	n.methods.Store(name, m)
}

// ServeConn serves a connection from which nothing has been read, not even its [Marker],
// until it or the node is closed. A handler learns that its caller has gone only if conn is a syscall.Conn.
func (n *Node) ServeConn(conn net.Conn) {
	defer conn.Close()
	if !n.addConnection() {
		return
	}
	defer n.connections.Done()
	defer closeWith(n.running, conn)()

	l := newLink(conn, tls.Server, n.tls)
	hello, from, err := n.welcome(l)
	if err != nil {
		n.counters.refusedConnections.Add(1)
		n.logger.Debug("refused a connection that claims to be a node's", "from", conn.RemoteAddr(), "error", err)
		return
	}
	ctx := n.running
	if from != 0 {
		ctx = n.peer(from, hello.version).ctx
		defer closeWith(ctx, conn)()
	}
	for n.serveCall(ctx, l) == nil {
	}
}

func (n *Node) addConnection() bool {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.running.Err() != nil {
		return false
	}
	n.connections.Add(1)
	return true
}

// welcome makes sure that the other end knows the secret and means this run.
func (n *Node) welcome(l *link) (hello header, from uint64, _ error) {
	if err := l.SetDeadline(time.Now().Add(n.options.Lease)); err != nil {
		return hello, 0, err
	}
	var marker [1]byte
	if _, err := io.ReadFull(l.socket, marker[:]); err != nil || marker[0] != Marker {
		return hello, 0, errMalformed
	}
	hello, runs, err := l.receive(nil)
	if err != nil {
		return hello, 0, err
	}
	if hello.kind != frameHello || len(runs) != 16 {
		return hello, 0, errMalformed
	}
	if to := binary.LittleEndian.Uint64(runs[8:]); to != n.Run().ID {
		return hello, 0, errors.Join(errGone, l.send(header{kind: frameRefusal}, []byte("it has been restarted")))
	}
	return hello, binary.LittleEndian.Uint64(runs), errors.Join(l.send(header{kind: frameReply}, nil), l.SetDeadline(time.Time{}))
}

// scratch is the memory of a call that is being served.
type scratch struct{ request, reply []byte }

const maxPooledSize = 4 << 20

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (n *Node) serveCall(ctx context.Context, l *link) error {
	h, err := readHeader(l, &l.header)
	if err != nil {
		return err
	}
	if h.kind != frameCall {
		return errMalformed
	}
	s := scratches.Get().(*scratch)
	defer scratches.Put(s)
	request, err := readBody(l, s.request[:0], h.size)
	if err != nil {
		return err
	}
	if cap(request) <= maxPooledSize {
		s.request = request
	}
	n.counters.servedCalls.Add(1)
	n.counters.receivedBytes.Add(int64(h.size))
	send := func(kind frameKind, body []byte) error {
		n.counters.sentBytes.Add(int64(len(body)))
		return l.send(header{kind: kind, version: n.version()}, body)
	}

	n.serving.Add(1)
	defer n.serving.Add(-1)
	ctx, cancel := httpkit.ConnContext(ctx, l.socket.Conn)
	defer cancel()
	kind, body := n.dispatch(ctx, h, request, s.reply, func(piece []byte) error {
		if err := checkSize(piece); err != nil {
			return err
		}
		return send(framePiece, piece)
	})
	if kind == frameFailure && ctx.Err() != nil {
		return ctx.Err() // which the caller must not take for the end of its own context
	}
	if len(body) > cap(s.reply) && len(body) <= maxPooledSize {
		s.reply = make([]byte, 0, len(body)+len(body)/4) // body may be the handler's own
	}
	return send(kind, body)
}

// dispatch runs a call's handler, and returns the frame that ends the call. If send is nil, the
// pieces of a stream are joined.
func (n *Node) dispatch(ctx context.Context, h header, request, reply []byte, send func([]byte) error) (kind frameKind, body []byte) {
	n.hearOf(h.version)
	found, ok := n.methods.Load(h.method)
	if !ok && n.state.Load() == Starting {
		return frameEarly, nil
	} else if !ok {
		return frameRefusal, []byte("it does not serve " + h.method)
	}
	m := found.(method)
	if err := n.admit(ctx, m, h.version); err != nil {
		return frameRefusal, []byte(err.Error())
	}
	defer func() {
		if value := recover(); value != nil {
			kind, body = frameFailure, n.encodeError(n.notePanic(h.method, value))
		}
	}()
	var err error
	switch {
	case m.whole != nil:
		body, err = m.whole(ctx, request, reply)
	case send != nil:
		err = m.stream(ctx, request, send)
	default:
		var joined []byte
		err = m.stream(ctx, request, func(piece []byte) error {
			joined = append(joined, piece...)
			return nil
		})
		body = joined
	}
	if err == nil {
		err = checkSize(body)
	}
	if err != nil {
		return frameFailure, n.encodeError(err)
	}
	return frameReply, body
}

// admit readies the node for a call by a run that knows a version, or says why it cannot take it.
func (n *Node) admit(ctx context.Context, m method, version uint64) error {
	if !m.quick && version > n.version() {
		if err := n.store.CatchUp(ctx, version); err != nil {
			return err
		}
	}
	if m.own {
		return nil
	}
	if n.closing.Load() {
		return errLeft
	}
	return n.Alive()
}

func (n *Node) notePanic(method string, value any) error {
	n.logger.Error("a call from another node panicked", "method", method, "panic", value, "stack", string(debug.Stack()))
	return fmt.Errorf("%s failed on %s by a bug, which is in its log", method, n.options.Address)
}
