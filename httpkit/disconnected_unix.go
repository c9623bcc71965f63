//go:build unix

package httpkit

import (
	"errors"
	"net"
	"strings"
	"syscall"
)

// Disconnected reports whether either end has closed conn. It only peeks, so a
// pipelined request stays where the server will find it.
func Disconnected(conn net.Conn) bool {
	socket, ok := conn.(syscall.Conn)
	if !ok {
		return false
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return true
	}
	var next [5]byte
	var n int
	var peekErr error
	err = raw.Control(func(fd uintptr) {
		// Go's sockets never block.
		n, _, peekErr = syscall.Recvfrom(int(fd), next[:], syscall.MSG_PEEK)
	})
	if errors.Is(peekErr, syscall.EAGAIN) || errors.Is(peekErr, syscall.EINTR) {
		return false
	}
	return err != nil || peekErr != nil || n == 0 || isTLSFarewell(string(next[:n]))
}

// isTLSFarewell knows the alert that a TLS client sends before it closes by the header
// of its record. TLS 1.3 hides the type, but no request is that short.
func isTLSFarewell(header string) bool {
	return strings.HasPrefix(header, "\x15\x03") || header == "\x17\x03\x03\x00\x13"
}
