package httpkit

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"
)

// Errors of [Body], which returns no others.
var (
	ErrTooLarge = errors.New("request body is too large")
	ErrEncoding = errors.New("cannot decode the request body")
)

// Body returns the request's body with a Content-Encoding of gzip or deflate
// undone, provided that it has at most limit bytes.
//
// A compressed body is expanded into dst[:0]. A plain one is not copied: the
// result is then the request's own buffer, which is valid until the handler
// returns and must not be kept as the dst of a later call.
func Body(rc *fasthttp.RequestCtx, dst []byte, limit int) ([]byte, error) {
	body, encoding := rc.PostBody(), rc.Request.Header.ContentEncoding()
	var err error
	switch string(bytes.ToLower(encoding)) {
	case "", "identity":
	case "gzip", "x-gzip":
		body, err = fasthttp.AppendGunzipBytesWithLimit(dst[:0], body, limit)
	case "deflate":
		body, err = fasthttp.AppendInflateBytesWithLimit(dst[:0], body, limit)
	default:
		return nil, fmt.Errorf("%w: Content-Encoding %q is neither gzip nor deflate", ErrEncoding, encoding)
	}
	if errors.Is(err, fasthttp.ErrBodyTooLarge) || len(body) > limit {
		return nil, fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit)
	}
	if err != nil {
		return nil, fmt.Errorf("%w as %s: %w", ErrEncoding, encoding, err)
	}
	return body, nil
}
