package remote

import (
	"context"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit"
)

// A call takes this much memory for each byte of its request or, if that is more, for each
// of its rows, changes, columns and ranges.
const bytesPerByte, bytesPerItem = 8, 256

// requestMemory is what a client's request has reserved. A peer's has none: the node
// that the client asked has paid for it.
type requestMemory struct {
	rc       *fasthttp.RequestCtx
	reserved int
}

type memoryKey struct{}

// reserve returns a context under which a decoder pays for the items that it makes.
func reserve(ctx context.Context, rc *fasthttp.RequestCtx) (context.Context, error) {
	m := &requestMemory{rc, bytesPerByte * len(rc.PostBody())}
	return context.WithValue(ctx, memoryKey{}, m), httpkit.Reserve(rc, m.reserved)
}

func memoryOf(ctx context.Context) *requestMemory {
	m, _ := ctx.Value(memoryKey{}).(*requestMemory)
	return m
}

// cover reserves for so many items in all.
func (m *requestMemory) cover(items int) error {
	if m == nil || items*bytesPerItem <= m.reserved {
		return nil
	}
	m.reserved = max(items*bytesPerItem, 2*m.reserved)
	return httpkit.Reserve(m.rc, m.reserved)
}

// withinBudget is the handler of a call whose answer holds cells.
func withinBudget(svc service.Service, call func(server, context.Context, []byte) ([]byte, error)) func(*fasthttp.RequestCtx) error {
	return func(rc *fasthttp.RequestCtx) error {
		answer := httpkit.AnswerOf(rc)
		s := server{service.Within(svc, answer)}
		err := whole(func(ctx context.Context, request []byte) ([]byte, error) { return call(s, ctx, request) })(rc)
		answer.Send(rc.Conn(), cap(rc.Response.Body()))
		switch {
		case errors.Is(err, httpkit.ErrBusy):
			return busyError(err.Error())
		case errors.Is(err, httpkit.ErrAnswerTooLarge):
			return fmt.Errorf("%w: %w; scan the rows instead", colstore.ErrTooLarge, err)
		}
		return err
	}
}
