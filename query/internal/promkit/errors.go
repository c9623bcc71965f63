package promkit

import (
	"context"
	"errors"
	"fmt"
	"log/slog"

	"github.com/prometheus/prometheus/promql"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/jsontext"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// ContentType is that of every answer in Prometheus's envelope.
const ContentType = "application/json"

// statusClientClosedRequest is nginx's code, which Prometheus borrows.
const statusClientClosedRequest = 499

type badDataError struct{ error }

func (e badDataError) Unwrap() error { return e.error }

// BadData marks err as a fault in the request itself.
func BadData(err error) error { return badDataError{err} }

// InvalidParameter is BadData for a fault in one parameter.
func InvalidParameter(name string, err error) error {
	return BadData(fmt.Errorf("invalid parameter %q: %w", name, err))
}

// Internal marks err as the server's fault, unless it is bad data or tells of a
// limit or of a context's end. It returns nil for nil.
func Internal(err error) error {
	if _, status := classify(err); err == nil || status != fasthttp.StatusUnprocessableEntity || errors.Is(err, allowance.ErrExceeded) {
		return err
	}
	return promql.ErrStorage{Err: err}
}

func is[E error](err error) bool {
	var target E
	return errors.As(err, &target)
}

// storageCause looks inside a promql.ErrStorage, which has no Unwrap.
func storageCause(err error) error {
	if storage, ok := errors.AsType[promql.ErrStorage](err); ok {
		return storage.Err
	}
	return err
}

// classify gives the errorType and status with which Prometheus reports err.
func classify(err error) (errorType string, status int) {
	switch {
	case is[badDataError](err):
		return "bad_data", fasthttp.StatusBadRequest
	case is[promql.ErrQueryCanceled](err), errors.Is(err, context.Canceled):
		return "canceled", statusClientClosedRequest
	case is[promql.ErrQueryTimeout](err), errors.Is(err, context.DeadlineExceeded):
		return "timeout", fasthttp.StatusServiceUnavailable
	case errors.Is(err, admission.ErrBusy), tsdb.IsUnavailable(storageCause(err)):
		return "unavailable", fasthttp.StatusServiceUnavailable
	case is[promql.ErrStorage](err):
		return "internal", fasthttp.StatusInternalServerError
	default:
		return "execution", fasthttp.StatusUnprocessableEntity
	}
}

// Fail reports err in Prometheus's envelope, and logs it if the server is at fault.
func Fail(rc *fasthttp.RequestCtx, logger *slog.Logger, err error) {
	errorType, status := classify(err)
	logFault(rc, logger, status, err)
	SendError(rc, status, errorType, err)
}

// FailInText is Fail for the endpoints that have no envelope.
func FailInText(rc *fasthttp.RequestCtx, logger *slog.Logger, err error) {
	_, status := classify(err)
	logFault(rc, logger, status, err)
	rc.Error(err.Error()+"\n", status)
}

func logFault(rc *fasthttp.RequestCtx, logger *slog.Logger, status int, err error) {
	if status == fasthttp.StatusInternalServerError {
		logger.Error("request failed", "path", string(rc.Path()), "err", err)
	}
}

// SendError reports err in Prometheus's envelope, under a status and errorType
// of the caller's choice.
func SendError(rc *fasthttp.RequestCtx, status int, errorType string, err error) {
	body := []byte(`{"status":"error","errorType":"` + errorType + `","error":`)
	rc.SetStatusCode(status)
	rc.SetContentType(ContentType)
	rc.SetBody(append(jsontext.AppendString(body, err.Error()), '}'))
}
