package remotewrite

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"mime"
	"slices"
	"strings"
	"sync"

	"github.com/golang/snappy"
	"github.com/klauspost/compress/zstd"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/ingest"
)

const protobufType = "application/x-protobuf"

var errTooLarge = ingest.Refuse(ingest.ReasonTooLarge, "the request is over the limit of %d bytes", ingest.MaxBodySize)

// negotiate returns the version that a request declares, or refuses it. Absent
// headers mean 1.0 and snappy.
func negotiate(header *fasthttp.RequestHeader) (*version, error) {
	v := versionOf(header.ContentType())
	if v == nil {
		return nil, ingest.Refuse(ingest.ReasonMediaType, "Content-Type %q is not supported; send %s, with proto=%s or proto=%s",
			ingest.Excerpt(header.ContentType()), protobufType, version1.message, version2.message)
	}
	switch encoding := header.ContentEncoding(); strings.ToLower(string(encoding)) {
	case "", "snappy", "zstd":
		return v, nil
	default:
		return nil, ingest.Refuse(ingest.ReasonMediaType, "Content-Encoding %q is not supported; send snappy or zstd", ingest.Excerpt(encoding))
	}
}

func versionOf(contentType []byte) *version {
	if len(contentType) == 0 || string(contentType) == protobufType {
		return version1
	}
	mediaType, parameters, err := mime.ParseMediaType(string(contentType))
	switch proto, named := parameters["proto"]; {
	case err != nil || mediaType != protobufType:
	case !named || proto == version1.message:
		return version1
	case proto == version2.message:
		return version2
	}
	return nil
}

var zstdDecoder = sync.OnceValues(func() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(0), zstd.WithDecoderMaxMemory(ingest.MaxBodySize), zstd.WithDecodeAllCapLimit(true))
})

const zstdMagic = "\x28\xb5\x2f\xfd"

// likelySize returns what body says that it expands to, or a guess.
func likelySize(body []byte) int {
	size, _ := snappy.DecodedLen(body) // decompress reports a fault
	if bytes.HasPrefix(body, []byte(zstdMagic)) {
		var header zstd.Header
		if size = 32 * len(body); header.Decode(body) == nil && header.HasFCS {
			size = int(min(header.FrameContentSize, math.MaxInt32))
		}
	}
	if size > ingest.MaxBodySize {
		return 0 // not worth waiting for
	}
	return size
}

// decompress expands body into dst's memory, or fails with errNoRoom if that takes
// more than room bytes. It goes by the bytes and not the
// header, since vmagent can mislabel a queued request; no snappy block starts
// with zstd's magic number.
func decompress(dst, body []byte, room int) ([]byte, error) {
	switch {
	case len(body) == 0:
		return dst[:0], nil
	case len(body) > ingest.MaxBodySize:
		return nil, errTooLarge
	case bytes.HasPrefix(body, []byte(zstdMagic)):
		return decompressZstd(dst, body, room)
	}
	return decompressSnappy(dst, body)
}

// zstdSlack lets the decoder copy in whole words up to the end.
const zstdSlack = 64

func declaresTooMuch(frame []byte) bool {
	var header zstd.Header
	return header.Decode(frame) == nil && header.FrameContentSize > ingest.MaxBodySize
}

func decompressZstd(dst, body []byte, room int) ([]byte, error) {
	decoder, err := zstdDecoder()
	if err != nil {
		panic(err) // only a bad option fails
	}
	dst, err = decoder.DecodeAll(body, slices.Grow(dst[:0], room+zstdSlack))
	switch {
	case err != nil && room < ingest.MaxBodySize && !declaresTooMuch(body): // a lack of room shows in several ways
		return nil, errNoRoom
	case errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return nil, errTooLarge
	case err != nil:
		return nil, fmt.Errorf("cannot decompress the body as zstd: %w", err)
	}
	return dst, nil
}

// decompressSnappy uses golang/snappy, which is faster than s2 on the short
// copies that label sets compress to.
func decompressSnappy(dst, body []byte) ([]byte, error) {
	// At best, three bytes of snappy stand for 64. A size beyond that is noise,
	// and not worth an allocation.
	const maxRatio = 22
	size, err := snappy.DecodedLen(body)
	if err == nil && size <= maxRatio*len(body) {
		if size > ingest.MaxBodySize {
			return nil, errTooLarge
		}
		if dst, err = snappy.Decode(slices.Grow(dst[:0], size)[:size], body); err == nil {
			return dst, nil
		}
	}
	return nil, errors.New("the body is neither a snappy block nor a zstd frame")
}
