package dashboards

import (
	"context"
	"errors"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/httpkit"
)

// Routes list, load, save and delete dashboards.
func (s *Store) Routes() []httpkit.Route {
	const all, one = "/api/dashboards", "/api/dashboards/{id}"
	return []httpkit.Route{
		{Methods: get, Path: all, Access: httpkit.Read, Handler: answer(func(ctx context.Context, _ *fasthttp.RequestCtx) (any, error) {
			return s.list(ctx)
		})},
		{Methods: get, Path: one, Access: httpkit.Read, Handler: answer(func(ctx context.Context, rc *fasthttp.RequestCtx) (any, error) {
			return s.load(ctx, idOf(rc))
		})},
		{Methods: []string{fasthttp.MethodPut}, Path: one, Access: httpkit.Write, Handler: answer(s.put)},
		{Methods: []string{fasthttp.MethodDelete}, Path: one, Access: httpkit.Write, Handler: answer(func(ctx context.Context, rc *fasthttp.RequestCtx) (any, error) {
			return nil, s.delete(ctx, idOf(rc))
		})},
	}
}

func idOf(rc *fasthttp.RequestCtx) string { return rc.UserValue("id").(string) }

// invalidError is the sender's fault.
type invalidError struct{ error }

func (s *Store) put(ctx context.Context, rc *fasthttp.RequestCtx) (any, error) {
	body, err := httpkit.Body(rc, nil, maxSize)
	if errors.Is(err, httpkit.ErrTooLarge) {
		return nil, err
	} else if err != nil {
		return nil, invalidError{err}
	}
	d, err := parse(idOf(rc), body)
	if err != nil {
		return nil, invalidError{err}
	}
	return d, s.save(ctx, d)
}

// answer sends what do returns as JSON, or 204 for nil.
func answer(do func(context.Context, *fasthttp.RequestCtx) (any, error)) httpkit.Handler {
	return func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		rc.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
		switch value, err := do(ctx, rc); {
		case err != nil:
			httpkit.RefuseInText(rc, statusOf(err), err.Error())
		case value == nil:
			rc.SetStatusCode(fasthttp.StatusNoContent)
		default:
			httpkit.RespondJSON(rc, 0, value)
		}
	}
}

func statusOf(err error) int {
	switch _, isInvalid := errors.AsType[invalidError](err); {
	case isInvalid, errors.Is(err, errTooMany):
		return fasthttp.StatusBadRequest
	case errors.Is(err, httpkit.ErrTooLarge):
		return fasthttp.StatusRequestEntityTooLarge
	case errors.Is(err, errBuiltin):
		return fasthttp.StatusForbidden
	case errors.Is(err, errNotFound):
		return fasthttp.StatusNotFound
	case errors.Is(err, errTaken), errors.Is(err, errOutdated):
		return fasthttp.StatusConflict
	case errors.Is(err, colstore.ErrUnavailable), errors.Is(err, colstore.ErrInDoubt):
		return fasthttp.StatusServiceUnavailable
	}
	return fasthttp.StatusInternalServerError
}
