package httpkit

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/valyala/fasthttp"
)

// Errors of [Body], which returns no others but [ErrBusy].
var (
	ErrTooLarge = errors.New("request body is too large")
	ErrEncoding = errors.New("cannot decode the request body")
)

// WorkPerByte is the memory that decoding and storing a body is taken to need, for
// each of its bytes once decompressed.
const WorkPerByte = 6

// Body returns the request's body, with a Content-Encoding of gzip or deflate undone,
// provided that it then has at most limit bytes. The result is good until the handler
// returns. A compressed body is expanded into scratch, if that is not nil, which may grow.
// Body first calls [Reserve] for the work on a body of that size.
func Body(rc *fasthttp.RequestCtx, scratch *[]byte, limit int) ([]byte, error) {
	sent, encoding := rc.PostBody(), rc.Request.Header.ContentEncoding()
	var expand func(dst, src []byte, limit int) ([]byte, error)
	likely := len(sent)
	switch string(bytes.ToLower(encoding)) {
	case "", "identity":
		if likely > limit {
			return nil, tooLarge(limit)
		}
		return sent, Reserve(rc, WorkPerByte*likely)
	case "gzip", "x-gzip":
		if expand = fasthttp.AppendGunzipBytesWithLimit; len(sent) >= 4 {
			likely = int(min(binary.LittleEndian.Uint32(sent[len(sent)-4:]), MaxBodySize)) // of the last member, and not to be trusted
		}
	case "deflate":
		expand, likely = fasthttp.AppendInflateBytesWithLimit, 16*len(sent)
	default:
		return nil, fmt.Errorf("%w: Content-Encoding %q is neither gzip nor deflate", ErrEncoding, encoding)
	}
	if scratch == nil {
		scratch = new([]byte)
	}
	for _, size := range []int{min(max(likely, 1), limit), limit} {
		if err := Reserve(rc, WorkPerByte*size); err != nil {
			return nil, err
		}
		*scratch = slices.Grow((*scratch)[:0], size)
		body, err := expand(*scratch, sent, size)
		if err == nil {
			return body, nil
		}
		if !errors.Is(err, fasthttp.ErrBodyTooLarge) {
			return nil, fmt.Errorf("%w as %s: %w", ErrEncoding, encoding, err)
		}
		if size == limit {
			break
		}
	}
	return nil, tooLarge(limit)
}

func tooLarge(limit int) error { return fmt.Errorf("%w: the limit is %d bytes", ErrTooLarge, limit) }
