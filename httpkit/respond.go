package httpkit

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"runtime/debug"
	"strconv"
	"strings"
	"sync"

	"github.com/klauspost/compress/gzip"
	"github.com/valyala/fasthttp"
)

// bufferSize is the size of the writer that [Respond] hands out, and the
// largest answer that is neither streamed nor compressed.
const bufferSize = 64 << 10

// ErrStream marks an error of fasthttp's ServeConn that is the server's fault:
// a streamed answer panicked, or failed while its client was still listening.
var ErrStream = errors.New("streamed answer failed")

var (
	buffers     = sync.Pool{New: func() any { return bufio.NewWriterSize(nil, bufferSize) }}
	compressors = sync.Pool{New: func() any {
		w, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // fails only for an unknown level
		return w
	}}
)

// Respond answers with what write writes, under the status already set on rc.
// sizeHint is a rough guess at the answer's size in bytes.
//
// A small answer is written before Respond returns. A large one is streamed,
// with gzip if the client accepts it; write then runs after the handler has
// returned and must not touch rc. Either way write is called exactly once, so
// it can release what it reads from.
//
// If write fails, the client gets a 500 or, from a stream, a broken connection.
func Respond(rc *fasthttp.RequestCtx, contentType string, sizeHint int, write func(w *bufio.Writer) error) {
	if sizeHint <= bufferSize {
		respondWhole(rc, contentType, write)
		return
	}
	rc.Response.Header.Add(fasthttp.HeaderVary, fasthttp.HeaderAcceptEncoding)
	if acceptsGzip(string(rc.Request.Header.Peek(fasthttp.HeaderAcceptEncoding))) {
		rc.Response.Header.SetContentEncoding("gzip")
		write = compressed(write)
	}
	Stream(rc, contentType, write)
}

// RespondJSON is [Respond] with value as JSON. A value that is streamed is read
// after the handler has returned.
func RespondJSON(rc *fasthttp.RequestCtx, sizeHint int, value any) {
	Respond(rc, "application/json", sizeHint, func(w *bufio.Writer) error { return json.NewEncoder(w).Encode(value) })
}

// Stream is [Respond] for an answer of any size that is not to be compressed.
func Stream(rc *fasthttp.RequestCtx, contentType string, write func(w *bufio.Writer) error) {
	if !CanStream(rc) {
		respondWhole(rc, contentType, write)
		return
	}
	rc.SetContentType(contentType)
	rc.SetBodyStream(&stream{write: write}, -1)
}

// CanStream is false if even a large answer has to be built in memory: HTTP/1.0
// has no chunks with which to tell a broken stream from a whole one.
func CanStream(rc *fasthttp.RequestCtx) bool { return rc.Request.Header.IsHTTP11() }

func respondWhole(rc *fasthttp.RequestCtx, contentType string, write func(*bufio.Writer) error) {
	rc.SetContentType(contentType)
	if err := writeBuffered(rc, write); err != nil {
		rc.Error(err.Error(), fasthttp.StatusInternalServerError)
	}
}

// acceptsGzip reads an Accept-Encoding header. fasthttp's own test misses gzip
// when it has a weight, or follows a comma with no space.
func acceptsGzip(header string) bool {
	for item := range strings.SplitSeq(header, ",") {
		if coding, parameters, _ := mime.ParseMediaType(item); coding == "gzip" {
			weight, err := strconv.ParseFloat(parameters["q"], 64)
			return err != nil || weight > 0
		}
	}
	return false
}

func writeBuffered(dst io.Writer, write func(*bufio.Writer) error) error {
	w := buffers.Get().(*bufio.Writer)
	w.Reset(dst)
	err := write(w)
	if err == nil {
		err = w.Flush()
	}
	w.Reset(nil)
	buffers.Put(w)
	return err
}

// compressed returns a function that writes the gzip of what write writes.
func compressed(write func(*bufio.Writer) error) func(*bufio.Writer) error {
	return func(w *bufio.Writer) error {
		zw := compressors.Get().(*gzip.Writer)
		defer compressors.Put(zw)
		zw.Reset(w)
		if err := writeBuffered(zw, write); err != nil {
			return err
		}
		return zw.Close()
	}
}

// stream is a response body that writes itself on the connection's own
// goroutine, without the pipe and copy behind fasthttp's stream writers.
type stream struct {
	write func(*bufio.Writer) error // nil once called
}

var _ fasthttp.BodyWriterTo = (*stream)(nil)

func (*stream) SupportsBodyWriteTo() bool { return true }

func (*stream) Read([]byte) (int, error) { return 0, errors.ErrUnsupported }

// WriteTo does not count the bytes, which fasthttp has no use for.
func (s *stream) WriteTo(dst io.Writer) (_ int64, err error) {
	defer func() {
		if r := recover(); r != nil {
			err = fmt.Errorf("%w: panic: %v\n%s", ErrStream, r, debug.Stack())
		}
	}()
	write := s.write
	s.write = nil
	err = writeBuffered(dst, write)
	if netErr := (*net.OpError)(nil); err != nil && !errors.As(err, &netErr) && !errors.Is(err, ErrDisconnected) {
		err = fmt.Errorf("%w: %w", ErrStream, err)
	}
	return 0, err
}

// Close keeps the promise that write is called, for a body that was never sent.
func (s *stream) Close() error {
	if s.write != nil {
		_, _ = s.WriteTo(closedWriter{})
	}
	return nil
}

type closedWriter struct{}

func (closedWriter) Write([]byte) (int, error) { return 0, ErrDisconnected }
