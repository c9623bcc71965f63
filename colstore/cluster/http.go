package cluster

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strconv"
	"sync"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/httpkit"
)

const (
	// versionHeader is a frame's version.
	versionHeader = "Halite-Manifest"
	// outcomeHeader marks an answer that is not a route's. It is a frame's kind, and the body that frame's.
	outcomeHeader = "Halite-Outcome"
)

// Mount serves routes to other nodes' [Node.Transport]. They set no caller.
func (n *Node) Mount(routes []httpkit.Route) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.routes = append(n.routes, routes...)
	n.router.Store(httpkit.NewRouterWith(n.routes, func(rc *fasthttp.RequestCtx, _ int, _ string) {
		kind, body := n.lacks(string(rc.Path()))
		answerWithFrame(rc, kind, body)
	}))
}

func (n *Node) newWebServer() *fasthttp.Server {
	server := httpkit.NewServer(n.serveHTTP)
	server.Logger = slog.NewLogLogger(n.logger.Handler(), slog.LevelDebug)
	return server
}

func (n *Node) serveHTTP(rc *fasthttp.RequestCtx) {
	n.counters.servedCalls.Add(1)
	n.serving.Add(1)
	defer n.serving.Add(-1)
	defer func() {
		if value := recover(); value != nil {
			answerWithFrame(rc, frameFailure, n.encodeError(n.notePanic(string(rc.Path()), value)))
		}
		rc.Response.Header.Set(versionHeader, strconv.FormatUint(n.version(), 10))
	}()
	version, _ := fasthttp.ParseUint(rc.Request.Header.Peek(versionHeader))
	if err := n.admit(n.running, method{}, uint64(max(version, 0))); err != nil {
		answerWithFrame(rc, frameRefusal, []byte(err.Error()))
		return
	}
	n.router.Load().Handler(rc)
}

func answerWithFrame(rc *fasthttp.RequestCtx, kind frameKind, body []byte) {
	rc.Response.Reset()
	rc.SetStatusCode(http.StatusServiceUnavailable)
	rc.Response.Header.Set(outcomeHeader, strconv.Itoa(int(kind)))
	rc.SetBody(body)
}

// Transport sends requests for http://ANYTHING/PATH to the routes that a run has mounted,
// with the guarantees and the errors of Call. It costs nothing to make.
func (n *Node) Transport(to colstore.Run) http.RoundTripper { return transport{n, to} }

type transport struct {
	node *Node
	to   colstore.Run
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	t.node.counters.calls.Add(1)
	response, err := t.roundTrip(request.Context(), request)
	if errors.Is(err, ErrUnreachable) || errors.Is(err, ErrInterrupted) {
		t.node.counters.failedCalls.Add(1)
	}
	return response, err
}

func (t transport) roundTrip(ctx context.Context, request *http.Request) (*http.Response, error) {
	n := t.node
	l, err := n.acquire(ctx, t.to, speakHTTP)
	if err != nil {
		if request.Body != nil {
			request.Body.Close()
		}
		return nil, err
	}
	if l.web == nil {
		l.web = bufio.NewReadWriter(bufio.NewReader(l), bufio.NewWriterSize(l, 16<<10))
	}
	request = request.Clone(ctx)
	request.Header.Set(versionHeader, strconv.FormatUint(n.version(), 10))
	if err := errors.Join(request.Write(l.web.Writer), l.web.Flush()); err != nil {
		l.release(false)
		return nil, failedCall(ctx, ErrUnreachable, t.to, err)
	}
	n.counters.sentBytes.Add(max(request.ContentLength, 0))
	response, err := http.ReadResponse(l.web.Reader, request)
	if err != nil {
		l.release(false)
		return nil, failedCall(ctx, ErrInterrupted, t.to, err)
	}
	version, _ := strconv.ParseUint(response.Header.Get(versionHeader), 10, 64)
	n.hearOf(version)
	response.Body = &responseBody{transport: t, ctx: ctx, link: l, body: response.Body, empty: response.ContentLength == 0, reusable: !response.Close}
	kind, err := strconv.Atoi(response.Header.Get(outcomeHeader))
	if err != nil || frameKind(kind) == frameReply {
		return response, nil
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	return nil, n.outcome(t.to, frameKind(kind), body)
}

// responseBody holds a link until it has been read or closed.
type responseBody struct {
	transport
	ctx      context.Context
	link     *outboundLink
	body     io.Reader
	empty    bool
	reusable bool
	once     sync.Once
}

func (b *responseBody) Read(p []byte) (int, error) {
	size, err := b.body.Read(p)
	b.node.counters.receivedBytes.Add(int64(size))
	if errors.Is(err, io.EOF) {
		b.release(true)
	} else if err != nil {
		err = failedCall(b.ctx, ErrInterrupted, b.to, err)
	}
	return size, err
}

func (b *responseBody) Close() error {
	b.release(b.empty)
	return nil
}

func (b *responseBody) release(finished bool) {
	b.once.Do(func() { b.link.release(finished && b.reusable) })
}
