//go:build !unix

package httpkit

import "net"

// Disconnected cannot peek at a socket here, so only timeouts end a request early.
func Disconnected(net.Conn) bool { return false }
