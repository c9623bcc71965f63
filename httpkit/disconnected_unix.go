//go:build unix

package httpkit

import (
	"errors"
	"net"
	"syscall"
)

// disconnected reports whether either end has closed conn. It only peeks, so a
// pipelined request stays where the server will find it.
func disconnected(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	var n int
	var peekErr error
	err = raw.Control(func(fd uintptr) {
		// Go's sockets never block.
		n, _, peekErr = syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
	})
	if errors.Is(peekErr, syscall.EAGAIN) || errors.Is(peekErr, syscall.EINTR) {
		return false
	}
	return err != nil || peekErr != nil || n == 0
}
