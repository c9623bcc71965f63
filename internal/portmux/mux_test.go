package portmux

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

func TestSniff(t *testing.T) {
	for input, want := range map[string]protocol{
		"GET / HTTP/1.1\r\n":              protocolHTTP,
		"P":                               protocolHTTP,
		"patch /x HTTP/1.1\r\n":           protocolHTTP,
		"1-put /x HTTP/1.1\r\n":           protocolHTTP,
		strings.Repeat("a", 2000) + " /x": protocolHTTP,
		"put sys.cpu 1 2 a=b\n":           protocolTelnet,
		"put /var/log 1 2 a=b\n":          protocolTelnet,
		"\ufeffput sys.cpu 1 2 a=b\n":     protocolTelnet,
		"\r\nput sys.cpu 1 2 a=b\n":       protocolTelnet,
		" put sys.cpu 1 2 a=b\n":          protocolTelnet,
		"version\n":                       protocolTelnet,
		"version":                         protocolTelnet,
		"\x16\x03\x01\nput a 1 2 a=b\n":   protocolBinary,
		"\x00\x03":                        protocolBinary,
	} {
		for _, r := range []io.Reader{strings.NewReader(input), iotest.OneByteReader(strings.NewReader(input))} {
			got, _, err := sniff(r)
			require.NoError(t, err)
			require.Equal(t, want, got, "%q", input)
		}
	}
}

// FuzzSniff checks that no byte is lost, and that the way they arrive does not matter.
func FuzzSniff(f *testing.F) {
	f.Add([]byte("patch / HTTP/1.1\r\n"))
	f.Add([]byte("put a 1 2\n"))
	f.Fuzz(func(t *testing.T, input []byte) {
		whole, _, _ := sniff(bytes.NewReader(input))
		r := bytes.NewReader(input)
		bytewise, head, _ := sniff(iotest.OneByteReader(r))
		rest, _ := io.ReadAll(r)
		require.Equal(t, whole, bytewise)
		require.Equal(t, string(input), string(head)+string(rest))
	})
}

// echo returns a telnet client's bytes to it, and panics if they begin with "panic".
func echo(ctx context.Context, conn net.Conn, head []byte) {
	if bytes.HasPrefix(head, []byte("panic")) {
		panic("a bug")
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, _ = io.Copy(conn, io.MultiReader(bytes.NewReader(head), conn))
}

func start(t *testing.T, handler httpkit.Handler) *Mux {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	m := Serve(listener, Options{HTTP: handler, Telnet: echo, Logger: slog.New(slog.DiscardHandler)})
	t.Cleanup(func() { m.Shutdown(0) })
	return m
}

type client struct {
	net.Conn
	t *testing.T
	r *bufio.Reader
}

func dial(t *testing.T, m *Mux, text string) client {
	conn, err := net.Dial("tcp", m.listener.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(10*time.Second)))
	c := client{conn, t, bufio.NewReader(conn)}
	c.send(text)
	return c
}

func (c client) send(text string) {
	_, err := io.WriteString(c, text)
	require.NoError(c.t, err)
}

func (c client) expectAnswer(status int, text string) {
	c.t.Helper()
	resp, err := http.ReadResponse(c.r, nil)
	require.NoError(c.t, err)
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	require.Equal(c.t, status, resp.StatusCode)
	require.Contains(c.t, string(body), text)
}

func (c client) expectEcho(text string) {
	c.t.Helper()
	line, err := c.r.ReadString('\n')
	require.NoError(c.t, err)
	require.Equal(c.t, text, line)
}

func (c client) expectClosed() {
	c.t.Helper()
	_, err := c.r.ReadByte()
	require.ErrorIs(c.t, err, io.EOF)
}

func (c client) expectReset() {
	c.t.Helper()
	_, err := c.r.ReadByte()
	require.ErrorIs(c.t, err, syscall.ECONNRESET)
}

func get(path string) string { return "GET " + path + " HTTP/1.1\r\nHost: localhost\r\n\r\n" }

func TestProtocolsShareThePortAndSurvivePanics(t *testing.T) {
	m := start(t, func(rc *fasthttp.RequestCtx) {
		if string(rc.Path()) == "/panic" {
			panic("a bug")
		}
		rc.Write(rc.Path())
	})
	dial(t, m, "") // a silent client holds nobody up
	dial(t, m, "panic\n").expectReset()
	dial(t, m, "put a 1 2\n").expectEcho("put a 1 2\n")
	dial(t, m, "\x16\x03\x01").expectAnswer(400, "plain HTTP")

	web, long := dial(t, m, get("/panic")), "/"+strings.Repeat("a", 3*headSize)
	web.expectAnswer(500, "internal error")
	web.send(get("/next"))
	web.expectAnswer(200, "/next")
	dial(t, m, get(long)).expectAnswer(200, long)
}

func TestShutdownWaitsOnlyForRequestsInFlight(t *testing.T) {
	m := start(t, func(rc *fasthttp.RequestCtx) { rc.Write(rc.PostBody()) })
	silent := dial(t, m, "")
	keptAlive := dial(t, m, get("/"))
	keptAlive.expectAnswer(200, "")
	collector := dial(t, m, "version\n")
	collector.expectEcho("version\n")
	writer := dial(t, m, "POST / HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 4\r\n\r\n")
	writer.expectAnswer(100, "")

	stopped := make(chan struct{})
	go func() {
		m.Shutdown(time.Hour)
		close(stopped)
	}()
	silent.expectReset()
	keptAlive.expectClosed()
	collector.expectReset()
	writer.send("data")
	writer.expectAnswer(200, "data")
	writer.expectClosed()
	<-stopped
}

func TestShutdownCancelsWhatOutlastsTheGrace(t *testing.T) {
	begun, cause := make(chan struct{}), error(nil)
	m := start(t, func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		close(begun)
		<-ctx.Done()
		cause = context.Cause(ctx)
	})
	dial(t, m, get("/"))
	<-begun
	m.Shutdown(10 * time.Millisecond)
	require.ErrorIs(t, cause, httpkit.ErrDisconnected)
}
