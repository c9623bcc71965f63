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

// Body puts the request's body into dst[:0], with a Content-Encoding of gzip or
// deflate undone, provided that it then has at most limit bytes. The result
// never shares memory with the request, so it can serve as the next dst.
func Body(rc *fasthttp.RequestCtx, dst []byte, limit int) ([]byte, error) {
	body, encoding := rc.PostBody(), rc.Request.Header.ContentEncoding()
	var err error
	switch string(bytes.ToLower(encoding)) {
	case "", "identity":
		body = append(dst[:0], body...)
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
