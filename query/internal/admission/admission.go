// Package admission keeps heavy queries from running all at once.
//
// Nothing tells beforehand how much a query will hold. So one that finds a free
// turn runs under the full limits, and any other starts at once under light
// ones. Only if it outgrows those does it wait for a turn and start again.
//
// Invariants:
//   - A query within the light limits never waits and never runs twice.
//   - A query that waits holds nothing.
//   - A large answer keeps its turn until it is sent or the client has left.
package admission

import (
	"context"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"
)

// Light returns the limit for a query without a turn.
func Light(full int) int { return max(1, full/16) }

// An Attempt runs a query under the full limits or the light ones. If it fails,
// heavy says that higher limits might help; otherwise, that the answer is large.
type Attempt func(ctx context.Context, full bool) (heavy bool, err error)

// Run makes one or two attempts. The second, and the wait for it, end at
// timeout after the request began. If turns is nil, every query has one.
func Run(ctx context.Context, rc *fasthttp.RequestCtx, turns *semaphore.Weighted, timeout time.Duration, attempt Attempt) (err error) {
	if turns == nil {
		_, err = attempt(ctx, true)
		return err
	}
	if !turns.TryAcquire(1) {
		if heavy, err := attempt(ctx, false); err == nil || !heavy {
			return err
		}
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, rc.Time().Add(timeout))
		defer cancel()
		if err := turns.Acquire(ctx, 1); err != nil {
			return err
		}
	}
	heavy := false
	defer func() {
		if heavy && err == nil {
			rc.SetUserValue(turnKey{}, turn{turns})
		} else {
			turns.Release(1)
		}
	}()
	heavy, err = attempt(ctx, true)
	return err
}

type turnKey struct{}

// A turn is closed by fasthttp, as a user value, when its request is over.
type turn struct{ of *semaphore.Weighted }

func (t turn) Close() error {
	t.of.Release(1)
	return nil
}
