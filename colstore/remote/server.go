package remote

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

// server answers the calls on rows.
type server struct{ svc service.Service }

// Routes serves svc to the clients that [Dial] returns. Scans and bulk loads belong
// to their requests, so none is left once the HTTP server has stopped.
// The routes admit any known caller, and leave the rest to svc: see access.Guard.
func Routes(svc service.Service) []httpkit.Route {
	loads := newLoads(svc)
	routes := []httpkit.Route{
		route(callGet, withinBudget(svc, server.get)),
		route(callApply, withinBudget(svc, server.apply)),
		route(callScan, server{svc}.scan),
		route(callLoad, loads.open),
		route(callLoadAdd, whole(loads.add)),
		route(callLoadCommit, whole(loads.commit)),
	}
	for _, c := range slices.Concat(tableCalls(svc), controlCalls(svc)) {
		routes = append(routes, route(c.name, whole(c.answer)))
	}
	return routes
}

// wholeCall is one whose answer is not streamed.
type wholeCall struct {
	name   string
	answer Answer
}

func tableCalls(svc service.Service) []wholeCall {
	return append(adminCalls(svc), wholeCall{callMutate, server{svc}.mutate})
}

func route(call string, handle func(*fasthttp.RequestCtx) error) httpkit.Route {
	return httpkit.Route{Methods: []string{fasthttp.MethodPost}, Path: pathPrefix + call, Access: httpkit.Identified, Handler: func(rc *fasthttp.RequestCtx) {
		rc.SetContentType(answerType)
		if err := handle(rc); err != nil {
			body, status := encodeError(err)
			if rc.SetStatusCode(status); errors.Is(err, colstore.ErrUnavailable) {
				rc.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
			}
			rc.SetContentType(errorType)
			rc.SetBody(body)
		}
	}}
}

// whole is the handler of a call whose answer is not streamed. The request's
// bytes are valid until call returns.
func whole(call Answer) func(*fasthttp.RequestCtx) error {
	return func(rc *fasthttp.RequestCtx) error {
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		ctx, err := reserve(ctx, rc)
		if err != nil {
			return err
		}
		answer, err := call(ctx, rc.PostBody())
		rc.Response.SetBodyRaw(answer)
		return err
	}
}

var errCannotStream = invalid(errors.New("long scans and bulk loads need HTTP/1.1, also from a proxy"))

// stream answers with what write sends, each piece at once. It replaces the time
// limit on a whole answer with one on each piece. write is called exactly once,
// after the handler has returned. The request must be one that can stream.
func stream(rc *fasthttp.RequestCtx, write func(send func([]byte) error) error) {
	conn := rc.Conn()
	httpkit.Stream(rc, answerType, func(w *bufio.Writer) error {
		return write(func(piece []byte) error {
			_ = conn.SetWriteDeadline(time.Now().Add(maxScanPause)) // a closed connection fails the write too
			w.Write(piece)
			return w.Flush()
		})
	})
}

func (s server) get(ctx context.Context, request []byte) ([]byte, error) {
	d := decodeRequest(ctx, request)
	table, read, keys := d.string(), d.read(), d.keys()
	if err := d.end(); err != nil {
		return nil, invalid(err)
	}
	rows, err := s.svc.Get(ctx, table, read, keys...)
	if err != nil {
		return nil, err
	}
	size := 0
	for _, cells := range rows {
		for i := range cells {
			size += itemOverhead + len(cells[i].Qualifier) + len(cells[i].Value)
		}
	}
	e := encoder{buf: make([]byte, 0, len(request)+size)}
	encodeList(&e, rows, (*encoder).cells)
	return e.buf, nil
}

func (s server) mutate(ctx context.Context, request []byte) ([]byte, error) {
	d := decodeRequest(ctx, request)
	table, mutations := d.string(), d.mutations()
	if err := d.end(); err != nil {
		return nil, invalid(err)
	}
	return nil, s.svc.Mutate(ctx, table, mutations...)
}

func (s server) apply(ctx context.Context, request []byte) ([]byte, error) {
	d := decodeRequest(ctx, request)
	table, check, m := d.string(), d.check(), d.mutation()
	if err := d.end(); err != nil {
		return nil, invalid(err)
	}
	result, err := s.svc.Apply(ctx, table, check, m)
	var e encoder
	e.result(&result)
	return e.buf, err
}
