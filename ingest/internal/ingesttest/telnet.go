package ingesttest

import (
	"context"
	"io"
	"net"
	"sync"
	"testing"
	"time"
)

// ServeTelnet hands each connection to a loopback port to serve, as the server
// does after reading its first bytes. stop ends that and waits for it.
func ServeTelnet(t testing.TB, serve func(context.Context, net.Conn, []byte)) (address string, stop func()) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() {
				head := make([]byte, 2)
				n, _ := conn.Read(head) // serve meets the same error
				serve(ctx, conn, head[:n])
			})
		}
	})
	stop = func() {
		cancel()
		_ = listener.Close()
		running.Wait()
	}
	t.Cleanup(stop)
	return listener.Addr().String(), stop
}

// Dial returns a connection that gives up before a hung test does.
func Dial(t testing.TB, address string) *net.TCPConn {
	t.Helper()
	conn, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	return conn.(*net.TCPConn)
}

// Converse sends input, closes its half of the connection and returns all
// replies. The error is nil only if the server closed its half in good order.
func Converse(t testing.TB, address, input string) (string, error) {
	t.Helper()
	conn := Dial(t, address)
	if _, err := io.WriteString(conn, input); err != nil {
		return "", err
	}
	if err := conn.CloseWrite(); err != nil {
		return "", err
	}
	replies, err := io.ReadAll(conn)
	return string(replies), err
}
