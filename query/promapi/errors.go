package promapi

import (
	"context"
	"errors"
	"fmt"

	"github.com/prometheus/prometheus/promql"
	"github.com/valyala/fasthttp"
)

// statusClientClosedRequest is nginx's code, which Prometheus borrows.
const statusClientClosedRequest = 499

// badDataError marks a fault in the request itself.
type badDataError struct{ error }

func invalidParameter(name string, err error) error {
	return badDataError{fmt.Errorf("invalid parameter %q: %w", name, err)}
}

func is[E error](err error) bool {
	var target E
	return errors.As(err, &target)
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
	case is[promql.ErrStorage](err):
		return "internal", fasthttp.StatusInternalServerError
	default:
		return "execution", fasthttp.StatusUnprocessableEntity
	}
}
