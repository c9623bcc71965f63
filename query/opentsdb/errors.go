package opentsdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

var errUnsupported = errors.New("not supported")

func unsupported(what, alternative string) error {
	return fmt.Errorf("%s is %w: %s", what, errUnsupported, alternative)
}

// sendError answers in the shape of OpenTSDB's errors.
func (a *API) sendError(rc *fasthttp.RequestCtx, err error) {
	status, message := fasthttp.StatusInternalServerError, err.Error()
	switch {
	case errors.Is(err, eval.ErrInvalid), errors.Is(err, httpkit.ErrEncoding):
		status = fasthttp.StatusBadRequest
	case errors.Is(err, eval.ErrLimit), errors.Is(err, httpkit.ErrTooLarge):
		status = fasthttp.StatusRequestEntityTooLarge
	case errors.Is(err, errUnsupported):
		status = fasthttp.StatusNotImplemented
	case errors.Is(err, context.DeadlineExceeded):
		status, message = fasthttp.StatusServiceUnavailable, fmt.Sprintf("The query timed out after %v", a.opts.Timeout)
	case errors.Is(err, context.Canceled):
		status = fasthttp.StatusServiceUnavailable
	default:
		attrs := []any{"path", string(rc.Path()), "err", err}
		if panicked, ok := errors.AsType[*executor.PanicError](err); ok {
			attrs = append(attrs, "stack", string(panicked.Stack))
		}
		a.opts.Logger.Error("query failed", attrs...)
	}
	opentsdbkit.RespondError(rc, status, message, "")
}
