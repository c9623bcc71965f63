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
	return NewHeaderServer((*Budget)(nil).Wrap(handler))
}

// NewHeaderServer is [NewServer] for a handler that is called before the body is read.
// It must answer by the headers alone, or pass the request on through [Budget.Wrap].
func NewHeaderServer(handler Handler) *fasthttp.Server {
	fasthttp.SetBodySizePoolLimit(allowance, 2*bufferSize) // or an idle connection keeps its largest answer
	return &fasthttp.Server{
		StreamRequestBody:            true,
		Handler:                      handler,
		ErrorHandler:                 refuseUnreadable,
		HeaderReceived:               holdBackOversized,
		ExpectHandler:                refuseOversized,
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

// holdBackOversized sends a request that declares too large a body to refuseOversized,
// before fasthttp waits for the start of that body.
func holdBackOversized(header *fasthttp.RequestHeader) fasthttp.RequestConfig {
	if header.ContentLength() > MaxBodySize {
		header.Set(fasthttp.HeaderExpect, "100-continue")
	}
	return fasthttp.RequestConfig{}
}

func refuseOversized(rc *fasthttp.RequestCtx) (status int) {
	if rc.Request.Header.ContentLength() <= MaxBodySize {
		return fasthttp.StatusContinue
	}
	refuseUnreadable(rc, fasthttp.ErrBodyTooLarge)
	return rc.Response.StatusCode()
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
		rc.Error(tooLarge(MaxBodySize).Error()+"\n", fasthttp.StatusRequestEntityTooLarge)
	case errors.As(err, &netErr) && netErr.Timeout():
		rc.Error(fmt.Sprintf("the request did not arrive within %v\n", readTimeout), fasthttp.StatusRequestTimeout)
	default:
		rc.Error(fmt.Sprintf("malformed HTTP request: %v\n", err), fasthttp.StatusBadRequest)
	}
}
