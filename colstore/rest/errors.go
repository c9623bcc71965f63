package rest

import (
	"context"
	"errors"
	"fmt"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/lease"
	"github.com/halitedb/halite/httpkit"
)

// statusError is an error that knows its HTTP status.
type statusError struct {
	status  int
	message string
}

func (e *statusError) Error() string { return e.message }

func refusal(status int, format string, args ...any) error {
	return &statusError{status, fmt.Sprintf(format, args...)}
}

func malformed(format string, args ...any) error {
	return refusal(fasthttp.StatusBadRequest, format, args...)
}

// statuses are tried in order: an unknown family, say, is also ErrInvalid.
var statuses = []struct {
	status int
	errors []error
}{
	{fasthttp.StatusUnauthorized, []error{access.ErrUnauthenticated}},
	{fasthttp.StatusForbidden, []error{access.ErrDenied, service.ErrProtected, colstore.ErrReadOnly}},
	{fasthttp.StatusNotFound, []error{colstore.ErrNoTable, colstore.ErrNoFamily, colstore.ErrNoNamespace, lease.ErrUnknown}},
	{fasthttp.StatusGone, []error{lease.ErrExpired, lease.ErrFailed}},
	{fasthttp.StatusConflict, []error{colstore.ErrTableExists, colstore.ErrNamespaceExists}},
	{fasthttp.StatusRequestEntityTooLarge, []error{httpkit.ErrTooLarge}},
	{fasthttp.StatusBadRequest, []error{colstore.ErrInvalid, httpkit.ErrEncoding}},
	{fasthttp.StatusServiceUnavailable, []error{colstore.ErrDisabled, colstore.ErrOverloaded, colstore.ErrUnavailable, colstore.ErrInDoubt, lease.ErrTooMany, colstore.ErrClosed, context.Canceled, httpkit.ErrBusy, httpkit.ErrDisconnected}},
}

// statusOf also says whether err is one that a healthy server gives.
func statusOf(err error) (status int, expected bool) {
	if known, ok := errors.AsType[*statusError](err); ok {
		return known.status, true
	}
	for _, s := range statuses {
		for _, target := range s.errors {
			if errors.Is(err, target) {
				return s.status, true
			}
		}
	}
	return fasthttp.StatusServiceUnavailable, false
}

func (g *Gateway) refuse(rc *fasthttp.RequestCtx, err error) {
	status, expected := statusOf(err)
	if !expected {
		g.logger.Error("request failed", "method", string(rc.Method()), "path", string(rc.URI().PathOriginal()), "err", err)
	}
	httpkit.RefuseInText(rc, status, err.Error())
	if errors.Is(err, colstore.ErrUnavailable) {
		rc.Response.Header.Set(fasthttp.HeaderRetryAfter, "1")
	}
}
