//go:build !unix

package httpkit

import "net"

// disconnected cannot peek at a socket here, so only timeouts end a request early.
func disconnected(net.Conn) bool { return false }
