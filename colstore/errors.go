package colstore

import (
	"errors"
	"fmt"

	"github.com/halitedb/halite/colstore/storage"
)

// Errors that callers act on. Damaged data gives a *storage.CorruptionError.
var (
	// ErrInvalid marks a request that can never succeed.
	ErrInvalid = errors.New("invalid request")
	// ErrTooLarge is the ErrInvalid of a call that passes a limit which its caller has set:
	// a Selection's MaxSize, or a Mutation's MaxRepeated. Nothing was done.
	ErrTooLarge = invalid("too many cells at once")
	// ErrOverloaded means that flushes lag behind writes; try again shortly.
	ErrOverloaded  = errors.New("writes are arriving faster than they can be flushed")
	ErrClosed      = errors.New("store is closed")
	ErrNoTable     = errors.New("no such table")
	ErrNoFamily    = errors.New("no such column family")
	ErrTableExists = errors.New("table already exists")
	ErrDisabled    = errors.New("table is disabled")
	ErrNotDisabled = errors.New("table is enabled; disable it first")
	ErrReadOnly    = errors.New("table is read-only")

	// ErrNotOwner means that some of the keys are another run's. Nothing was done.
	ErrNotOwner = errors.New("the region is not served here")
	// ErrUnavailable means that a shared store cannot reach its storage or its peers,
	// or cannot be sure that it still owns its regions. Nothing was done.
	ErrUnavailable = errors.New("the cluster is unavailable")
	// ErrInDoubt means that a shared store cannot tell whether a write or a change was
	// stored, or whether every run knows of it.
	ErrInDoubt = errors.New("the outcome is unknown")

	ErrNoNamespace     = errors.New("no such namespace")
	ErrNamespaceExists = errors.New("namespace already exists")
	ErrNoSnapshot      = errors.New("no such snapshot")
	ErrSnapshotExists  = errors.New("snapshot already exists")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}

// about names the thing that an error concerns.
func about(name string, err error) error { return fmt.Errorf("%w: %s", err, name) }

// unavailable marks a failure that did nothing. err may be nil.
func unavailable(err error) error {
	if err == nil || errors.Is(err, ErrUnavailable) {
		return err
	}
	return fmt.Errorf("%w: %w", ErrUnavailable, err)
}

// inDoubt keeps only the cause's text, or it might pass for a failure that did nothing.
func inDoubt(cause error) error { return fmt.Errorf("%w: %s", ErrInDoubt, cause.Error()) }

// markUnreachable gives the failure of a remote storage, in a call that changed
// nothing, the error that callers act on.
func markUnreachable(err error) error {
	if err != nil && errors.Is(err, storage.ErrUnavailable) {
		return unavailable(err)
	}
	return err
}
