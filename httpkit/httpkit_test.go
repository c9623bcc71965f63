package httpkit_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
)

func serve(t *testing.T, handler httpkit.Handler) string {
	return httpkittest.Serve(t, httpkit.Route{Methods: []string{"GET", "HEAD", "POST"}, Path: "/", Handler: handler})
}

func dial(t *testing.T, url, request string) net.Conn {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	_, err = io.WriteString(conn, request)
	require.NoError(t, err)
	return conn
}

const getRequest = "GET / HTTP/1.1\r\nHost: localhost\r\n\r\n"

func TestContextEndsWhenTheClientLeaves(t *testing.T) {
	causes := make(chan error)
	conn := dial(t, serve(t, func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		select {
		case <-ctx.Done():
		case <-time.After(10 * time.Second):
		}
		causes <- context.Cause(ctx)
	}), getRequest)
	select {
	case cause := <-causes:
		t.Fatalf("ended with the client still there: %v", cause)
	case <-time.After(200 * time.Millisecond):
	}
	conn.Close()
	require.ErrorIs(t, <-causes, httpkit.ErrDisconnected)
}

func TestContextLeavesAPipelinedRequestUnread(t *testing.T) {
	conn := dial(t, serve(t, func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		time.Sleep(150 * time.Millisecond)
		fmt.Fprint(rc, "error: ", ctx.Err())
	}), getRequest)
	time.Sleep(20 * time.Millisecond)
	_, err := io.WriteString(conn, "GET / HTTP/1.1\r\nHost: localhost\r\nConnection: close\r\n\r\n")
	require.NoError(t, err)
	answers, err := io.ReadAll(conn)
	require.NoError(t, err)
	require.Equal(t, 2, strings.Count(string(answers), "error: <nil>"))
}

func TestBody(t *testing.T) {
	const limit = 100
	f := func(encoding string, sent, want []byte, wantErr error) {
		t.Helper()
		var rc fasthttp.RequestCtx
		rc.Request.Header.SetContentEncoding(encoding)
		rc.Request.SetBody(sent)
		got, err := httpkit.Body(&rc, new([]byte("left over")), limit)
		require.ErrorIs(t, err, wantErr)
		require.Equal(t, want, got)
	}
	fits, large := bytes.Repeat([]byte("a"), limit), bytes.Repeat([]byte("a"), limit+1)
	f("", fits, fits, nil)
	f("GZIP", fasthttp.AppendGzipBytes(nil, fits), fits, nil)
	f("deflate", fasthttp.AppendDeflateBytes(nil, fits), fits, nil)
	f("", large, nil, httpkit.ErrTooLarge)
	f("gzip", fasthttp.AppendGzipBytes(nil, large), nil, httpkit.ErrTooLarge)
	f("deflate", fasthttp.AppendDeflateBytes(nil, large), nil, httpkit.ErrTooLarge)
	f("gzip", fits, nil, httpkit.ErrEncoding)
	f("br", fits, nil, httpkit.ErrEncoding)
}

func TestRespond(t *testing.T) {
	small, large := "short", strings.Repeat("0123456789", 100_000)
	calls := make(chan struct{}, 1)
	url := serve(t, func(rc *fasthttp.RequestCtx) {
		text, ending := small, string(rc.QueryArgs().Peek("ending"))
		if rc.QueryArgs().Has("large") {
			text = large
		}
		httpkit.Respond(rc, "text/plain", len(text), func(w *bufio.Writer) error {
			calls <- struct{}{}
			w.WriteString(text)
			switch ending {
			case "panic":
				panic("a bug")
			case "error":
				return errors.New("a fault")
			}
			return nil
		})
	})
	type result struct {
		status       int
		body         string
		gzip, broken bool
	}
	f := func(method, query string, acceptGzip bool, want result) {
		t.Helper()
		request, err := http.NewRequest(method, url+"/?"+query, nil)
		require.NoError(t, err)
		got := result{broken: true}
		if resp, err := (&http.Transport{DisableCompression: !acceptGzip}).RoundTrip(request); err == nil {
			defer resp.Body.Close()
			if body, err := io.ReadAll(resp.Body); err == nil {
				got = result{status: resp.StatusCode, body: string(body), gzip: resp.Uncompressed}
			}
		}
		require.Equal(t, want, got)
		select {
		case <-calls:
		case <-time.After(10 * time.Second):
			t.Fatal("write was not called")
		}
	}
	f("GET", "", true, result{status: 200, body: small})
	f("GET", "ending=error", true, result{status: 500, body: "a fault"})
	f("GET", "large", false, result{status: 200, body: large})
	f("GET", "large", true, result{status: 200, body: large, gzip: true})
	f("HEAD", "large", false, result{status: 200})
	for _, acceptGzip := range []bool{false, true} {
		f("GET", "large&ending=error", acceptGzip, result{broken: true})
		f("GET", "large&ending=panic", acceptGzip, result{broken: true})
	}
}

func TestRespondCompressesOnlyWhenAsked(t *testing.T) {
	for accepted, want := range map[string]string{
		"gzip": "gzip", "deflate,gzip": "gzip", "br;q=1.0, GZIP;q=0.5": "gzip", "": "", "snappy": "", "gzip;q=0": "",
	} {
		var rc fasthttp.RequestCtx
		rc.Request.Header.Set("Accept-Encoding", accepted)
		httpkit.Respond(&rc, "text/plain", 1<<20, func(*bufio.Writer) error { return nil })
		require.Equal(t, want, string(rc.Response.Header.ContentEncoding()), accepted)
	}
}

func TestRouterIgnoresAFinalSlash(t *testing.T) {
	route := func(path string) httpkit.Route {
		return httpkit.Route{Methods: []string{"POST"}, Path: path, Handler: func(*fasthttp.RequestCtx) {}}
	}
	router := httpkit.NewRouter([]httpkit.Route{route("/a"), route("/a/"), route("/b/")})
	for uri, want := range map[string]int{"/a": 200, "/a/?x": 200, "/b": 200, "/b//": 200, "/c/": 404, "/": 404} {
		var rc fasthttp.RequestCtx
		rc.Request.Header.SetMethod("POST")
		rc.Request.SetRequestURI(uri)
		router.Handler(&rc)
		require.Equal(t, want, rc.Response.StatusCode(), uri)
	}
}

func TestLimitsAreNamed(t *testing.T) {
	url := serve(t, func(*fasthttp.RequestCtx) {})
	f := func(request string, wantStatus int, wantText string) {
		t.Helper()
		resp, err := http.ReadResponse(bufio.NewReader(dial(t, url, request)), nil)
		require.NoError(t, err)
		defer resp.Body.Close()
		body, _ := io.ReadAll(resp.Body)
		require.Equal(t, wantStatus, resp.StatusCode)
		require.Contains(t, string(body), wantText)
	}
	f("GET /?q="+strings.Repeat("a", 100<<10)+" HTTP/1.1\r\nHost: localhost\r\n\r\n", 200, "")
	f("GET /?q="+strings.Repeat("a", httpkit.MaxHeaderSize-8), 431, "131072 bytes")
	f("POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 67108865\r\n\r\n", 413, "67108864 bytes")
	f("NONSENSE\r\n\r\n", 400, "malformed")
}

func BenchmarkContext(b *testing.B) {
	var rc fasthttp.RequestCtx
	for b.Loop() {
		_, cancel := httpkit.Context(&rc)
		cancel()
	}
}
