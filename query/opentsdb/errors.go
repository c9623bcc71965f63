package opentsdb

import (
	"context"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

var errUnsupported = errors.New("not supported")

func unsupported(what, alternative string) error {
	return fmt.Errorf("%s is %w: %s", what, errUnsupported, alternative)
}

// statusError is the client's fault, and has a status of its own.
type statusError struct {
	status           int
	message, details string
}

func (e *statusError) Error() string { return e.message }

func notFoundf(format string, args ...any) error {
	return &statusError{status: fasthttp.StatusNotFound, message: fmt.Sprintf(format, args...)}
}

// notAllowed refuses a GET that would change something: any web page can cause one.
func notAllowed(rc *fasthttp.RequestCtx, why, allowed string) error {
	rc.Response.Header.Set(fasthttp.HeaderAllow, allowed)
	return &statusError{fasthttp.StatusMethodNotAllowed, "Method not allowed", why}
}

// sendError answers in the shape of OpenTSDB's errors.
func (a *API) sendError(rc *fasthttp.RequestCtx, err error) {
	if e, ok := errors.AsType[*statusError](err); ok {
		opentsdbkit.RespondError(rc, e.status, e.message, e.details)
		return
	}
	status, message := fasthttp.StatusInternalServerError, err.Error()
	_, refused := errors.AsType[*tsdb.Refusal](err)
	switch {
	case errors.Is(err, tsdb.ErrUnknownUID):
		status = fasthttp.StatusNotFound
	case errors.Is(err, admission.ErrBusy), errors.Is(err, httpkit.ErrBusy), errors.Is(err, colstore.ErrOverloaded), tsdb.IsUnavailable(err):
		status = fasthttp.StatusServiceUnavailable
	case refused, errors.Is(err, tsdb.ErrBadTSUID), errors.Is(err, eval.ErrInvalid), errors.Is(err, httpkit.ErrEncoding):
		status = fasthttp.StatusBadRequest
	case errors.Is(err, eval.ErrLimit), errors.Is(err, allowance.ErrExceeded), errors.Is(err, httpkit.ErrTooLarge):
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
