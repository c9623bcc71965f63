package cluster

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/halitedb/halite/colstore"
)

// Retry calls attempt with ever newer placements for as long as it fails in a way that
// shows that nothing was done: colstore.ErrNotOwner or ErrUnreachable. When
// Options.Patience is over, the error is colstore.ErrUnavailable.
func (n *Node) Retry(ctx context.Context, attempt func(*colstore.Placement) error) error {
	return n.retry(ctx, attempt, func(err error) bool {
		return (errors.Is(err, colstore.ErrNotOwner) || errors.Is(err, ErrUnreachable)) && !errors.Is(err, ErrInterrupted)
	})
}

// RetryIdempotent is Retry for reads, and for writes that may be done twice. It also repeats
// after ErrInterrupted, any other colstore.ErrUnavailable, and colstore.ErrClosed.
func (n *Node) RetryIdempotent(ctx context.Context, attempt func(*colstore.Placement) error) error {
	return n.retry(ctx, attempt, func(err error) bool {
		return errors.Is(err, colstore.ErrNotOwner) || errors.Is(err, colstore.ErrUnavailable) || errors.Is(err, colstore.ErrClosed)
	})
}

func (n *Node) retry(ctx context.Context, attempt func(*colstore.Placement) error, mayRepeat func(error) bool) error {
	placement := n.store.Placement()
	err := attempt(placement)
	if err == nil || !mayRepeat(err) {
		return err
	}
	patient, cancel := context.WithTimeout(ctx, n.options.Patience)
	defer cancel()
	pauses := backoff.ExponentialBackOff{InitialInterval: 2 * time.Millisecond, Multiplier: 2, RandomizationFactor: 0.5, MaxInterval: 200 * time.Millisecond}
	for err != nil && mayRepeat(err) {
		if n.catchUp(patient) != nil || n.store.Placement() == placement {
			n.sleep(patient, pauses.NextBackOff())
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if patient.Err() != nil || n.Err() != nil {
			return gaveUpError{err}
		}
		n.counters.retries.Add(1)
		placement = n.store.Placement()
		err = attempt(placement)
	}
	return err
}

// gaveUpError is colstore.ErrUnavailable, and no longer says that another try is safe or useful.
type gaveUpError struct{ last error }

func (gaveUpError) Unwrap() error { return colstore.ErrUnavailable }

func (e gaveUpError) Error() string {
	if errors.Is(e.last, colstore.ErrUnavailable) {
		return e.last.Error()
	}
	return fmt.Sprintf("%v: %v", colstore.ErrUnavailable, e.last)
}

// sleep ends early with ctx or the run.
func (n *Node) sleep(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	case <-n.Done():
	}
}

// await waits for a condition that is cheap to test and seldom waited for.
func (n *Node) await(ctx context.Context, holds func() bool) error {
	for !holds() {
		if err := errors.Join(ctx.Err(), n.Err()); err != nil {
			return err
		}
		n.sleep(ctx, 5*time.Millisecond)
	}
	return nil
}
