package remote

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
)

// errorKinds are the sentinels that keep their identity. The status is for
// proxies and metrics; the client goes by the name.
var errorKinds = []struct {
	name     string
	sentinel error
	status   int
}{
	{"invalid", colstore.ErrInvalid, http.StatusBadRequest},
	{"too-large", colstore.ErrTooLarge, http.StatusBadRequest},
	{"overloaded", colstore.ErrOverloaded, http.StatusServiceUnavailable},
	{"unavailable", colstore.ErrUnavailable, http.StatusServiceUnavailable},
	{"in-doubt", colstore.ErrInDoubt, http.StatusServiceUnavailable},
	{"closed", colstore.ErrClosed, http.StatusServiceUnavailable},
	{"no-table", colstore.ErrNoTable, http.StatusNotFound},
	{"no-family", colstore.ErrNoFamily, http.StatusNotFound},
	{"no-namespace", colstore.ErrNoNamespace, http.StatusNotFound},
	{"no-snapshot", colstore.ErrNoSnapshot, http.StatusNotFound},
	{"table-exists", colstore.ErrTableExists, http.StatusConflict},
	{"namespace-exists", colstore.ErrNamespaceExists, http.StatusConflict},
	{"snapshot-exists", colstore.ErrSnapshotExists, http.StatusConflict},
	{"schema-changed", service.ErrSchemaChanged, http.StatusConflict},
	{"disabled", colstore.ErrDisabled, http.StatusConflict},
	{"not-disabled", colstore.ErrNotDisabled, http.StatusConflict},
	{"read-only", colstore.ErrReadOnly, http.StatusForbidden},
	{"protected", service.ErrProtected, http.StatusForbidden},
	{"unauthenticated", access.ErrUnauthenticated, http.StatusUnauthorized},
	{"denied", access.ErrDenied, http.StatusForbidden},
	{"too-many-scans", service.ErrTooManyScans, http.StatusServiceUnavailable},
	{"canceled", context.Canceled, http.StatusServiceUnavailable},
	{"deadline", context.DeadlineExceeded, http.StatusServiceUnavailable},
}

// serverError is an error as it crosses the wire.
type serverError struct {
	Message string   `json:"message"`
	Kinds   []string `json:"kinds,omitempty"`
	Damage  *damage  `json:"damage,omitempty"`
}

// busyError is the server's refusal of a request that it has not looked at.
type busyError string

func (e busyError) Error() string { return string(e) }
func (busyError) Unwrap() error   { return colstore.ErrOverloaded }

// damage is a storage.CorruptionError.
type damage struct {
	File   string `json:"file"`
	Offset int64  `json:"offset"`
	Cause  string `json:"cause"`
}

func (e *serverError) Error() string { return e.Message }

func (e *serverError) Unwrap() (causes []error) {
	for _, kind := range errorKinds {
		if slices.Contains(e.Kinds, kind.name) {
			causes = append(causes, kind.sentinel)
		}
	}
	if d := e.Damage; d != nil {
		causes = append(causes, &storage.CorruptionError{File: d.File, Offset: d.Offset, Cause: errors.New(d.Cause)})
	}
	return causes
}

func encodeError(err error) (body []byte, status int) {
	e, status := serverError{Message: err.Error()}, http.StatusInternalServerError
	for _, kind := range errorKinds {
		if errors.Is(err, kind.sentinel) {
			e.Kinds, status = append(e.Kinds, kind.name), kind.status
		}
	}
	if c, isDamage := errors.AsType[*storage.CorruptionError](err); isDamage {
		e.Damage = &damage{c.File, c.Offset, fmt.Sprint(c.Cause)}
	}
	body, _ = json.Marshal(e) // strings and numbers cannot fail
	return body, status
}

// decodeError never returns nil.
func decodeError(body []byte) error {
	e := new(serverError)
	if err := json.Unmarshal(body, e); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	return e
}

// invalid marks err, if there is one, as the fault of the request.
func invalid(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", colstore.ErrInvalid, err)
}
