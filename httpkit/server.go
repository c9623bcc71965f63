package httpkit

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/valyala/fasthttp"
)

// Limits on every request.
const (
	// MaxHeaderSize bounds the request line and headers together. It leaves
	// room for a long query in a URL and for a proxy's cookies.
	MaxHeaderSize = 128 << 10
	// MaxBodySize bounds a body as it is sent, before any decompression.
	MaxBodySize = 64 << 20

	readTimeout  = 2 * time.Minute  // for one request, headers and body
	writeTimeout = 10 * time.Minute // for one answer
	// idleTimeout is longer than that of Prometheus's client (5 minutes), so
	// the client closes first and never writes into a closing connection.
	idleTimeout = 10 * time.Minute
)

// NewServer returns a server for handler that enforces the limits above.
func NewServer(handler Handler) *fasthttp.Server {
	return &fasthttp.Server{
		Handler:                      handler,
		ErrorHandler:                 refuseUnreadable,
		ReadBufferSize:               MaxHeaderSize,
		WriteBufferSize:              16 << 10,
		MaxRequestBodySize:           MaxBodySize,
		ReadTimeout:                  readTimeout,
		WriteTimeout:                 writeTimeout,
		IdleTimeout:                  idleTimeout,
		CloseOnShutdown:              true,
		DisablePreParseMultipartForm: true,
		NoDefaultServerHeader:        true,
		SecureErrorLogMessage:        true,
	}
}

// refuseUnreadable tells a client why its request could not be read.
func refuseUnreadable(rc *fasthttp.RequestCtx, err error) {
	var smallBuffer *fasthttp.ErrSmallBuffer
	var netErr net.Error
	switch {
	case errors.As(err, &smallBuffer):
		rc.Error(fmt.Sprintf("the URL and headers exceed the limit of %d bytes; send long queries by POST\n", MaxHeaderSize),
			fasthttp.StatusRequestHeaderFieldsTooLarge)
	case errors.Is(err, fasthttp.ErrBodyTooLarge):
		rc.Error(fmt.Sprintf("%v: the limit is %d bytes\n", ErrTooLarge, MaxBodySize), fasthttp.StatusRequestEntityTooLarge)
	case errors.As(err, &netErr) && netErr.Timeout():
		rc.Error(fmt.Sprintf("the request did not arrive within %v\n", readTimeout), fasthttp.StatusRequestTimeout)
	default:
		rc.Error(fmt.Sprintf("malformed HTTP request: %v\n", err), fasthttp.StatusBadRequest)
	}
}
