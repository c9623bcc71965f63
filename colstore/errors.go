package colstore

import (
	"errors"
	"fmt"
)

// Errors that callers act on. Damaged data gives a *storage.CorruptionError.
var (
	// ErrInvalid marks a request that can never succeed.
	ErrInvalid = errors.New("invalid request")
	// ErrOverloaded means that flushes lag behind writes; try again shortly.
	ErrOverloaded  = errors.New("writes are arriving faster than they can be flushed")
	ErrClosed      = errors.New("store is closed")
	ErrNoTable     = errors.New("no such table")
	ErrNoFamily    = errors.New("no such column family")
	ErrTableExists = errors.New("table already exists")
)

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrInvalid, fmt.Sprintf(format, args...))
}
