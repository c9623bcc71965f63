package target

import (
	"context"
	"fmt"
	"strings"

	"github.com/valyala/fasthttp"
)

func newClient(addr string) *fasthttp.HostClient {
	return &fasthttp.HostClient{Addr: addr, Name: "halite-bench", ReadTimeout: patience, ReadBufferSize: 64 << 10}
}

// Get returns the body of a successful answer. It does not ask for compression.
func (p *Process) Get(ctx context.Context, uri string) (body []byte, err error) {
	err = p.Visit(ctx, uri, func(b []byte) { body = append(body, b...) })
	return body, err
}

// Visit is Get without a copy: it calls visit as soon as the whole body has come, and then reuses the buffer.
func (p *Process) Visit(ctx context.Context, uri string, visit func(body []byte)) error {
	return p.do(ctx, fasthttp.MethodGet, uri, visit)
}

func (p *Process) post(ctx context.Context, uri string) error {
	return p.do(ctx, fasthttp.MethodPost, uri, func([]byte) {})
}

// do need not watch ctx while it waits: the end of the context given to Start kills the server, which ends the wait.
func (p *Process) do(ctx context.Context, method, uri string, visit func(body []byte)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	request, response := fasthttp.AcquireRequest(), fasthttp.AcquireResponse()
	defer fasthttp.ReleaseRequest(request)
	defer fasthttp.ReleaseResponse(response)
	request.Header.SetMethod(method)
	request.SetRequestURI("http://" + p.addr + uri)
	path, _, _ := strings.Cut(uri, "?")
	if err := p.client.Do(request, response); err != nil {
		return fmt.Errorf("%s %s: %w", method, path, err)
	}
	if response.StatusCode()/100 != 2 {
		return fmt.Errorf("%s %s: status %d: %.300s", method, path, response.StatusCode(), response.Body())
	}
	visit(response.Body())
	return nil
}
