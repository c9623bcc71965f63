package clustertest

import (
	"errors"
	"net"
	"sync"
	"syscall"

	"github.com/halitedb/halite/colstore/storage"
)

var errKilled = errors.New("the node has been killed")

// gate stands between a node and the world.
type gate struct {
	mu     sync.Mutex
	paused chan struct{} // closed on resumption; nil unless paused
	killed bool
}

func (g *gate) pause() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.paused == nil && !g.killed {
		g.paused = make(chan struct{})
	}
}

// resume with kill set makes everything fail from now on.
func (g *gate) resume(kill bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.paused != nil {
		close(g.paused)
	}
	g.paused, g.killed = nil, g.killed || kill
}

func (g *gate) isOpen() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.paused == nil && !g.killed
}

// pass waits while the node is paused.
func (g *gate) pass() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.paused != nil {
		paused := g.paused
		g.mu.Unlock()
		<-paused
		g.mu.Lock()
	}
	if g.killed {
		return errKilled
	}
	return nil
}

// through holds up both an operation and its result.
func through[T any](g *gate, operation func() (T, error)) (result T, err error) {
	if err := g.pass(); err != nil {
		return result, err
	}
	result, err = operation()
	if err := g.pass(); err != nil {
		return result, err
	}
	return result, err
}

func (g *gate) do(operation func() error) error {
	_, err := through(g, func() (any, error) { return nil, operation() })
	return err
}

// gatedStorage lies beneath the segments of logs, so its own CreateLog is never called.
type gatedStorage struct {
	storage.Storage
	gate *gate
}

func (s gatedStorage) Create(name string) (storage.Writer, error) {
	w, err := s.Storage.Create(name)
	if err != nil {
		return nil, err
	}
	return gatedWriter{w, s.gate}, nil
}

func (s gatedStorage) Open(name string) (storage.File, error) {
	return through(s.gate, func() (storage.File, error) { return s.Storage.Open(name) })
}

func (s gatedStorage) List() ([]string, error) { return through(s.gate, s.Storage.List) }

func (s gatedStorage) Delete(name string) error {
	return s.gate.do(func() error { return s.Storage.Delete(name) })
}

type gatedWriter struct {
	storage.Writer
	gate *gate
}

func (w gatedWriter) Commit() error { return w.gate.do(w.Writer.Commit) }

type gatedConn struct {
	net.Conn
	gate *gate
}

func (c gatedConn) Read(p []byte) (int, error) {
	return through(c.gate, func() (int, error) { return c.Conn.Read(p) })
}

func (c gatedConn) Write(p []byte) (int, error) {
	return through(c.gate, func() (int, error) { return c.Conn.Write(p) })
}

// Close is held up too, since a paused process keeps its connections.
func (c gatedConn) Close() error {
	_ = c.gate.pass() // a killed one's are closed
	return c.Conn.Close()
}

func (c gatedConn) SyscallConn() (syscall.RawConn, error) { return c.Conn.(syscall.Conn).SyscallConn() }
