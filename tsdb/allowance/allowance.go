// Package allowance counts the memory of one request against a limit.
//
// An allowance travels in the request's context, so that every layer which
// allocates in proportion to the data can draw on it. Sizes are estimates, and
// are spent before the memory is taken wherever they are known by then.
package allowance

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
)

// ErrExceeded marks the failure of a request that more memory might cure.
var ErrExceeded = errors.New("memory allowance exceeded")

// Exceeded marks err as an [ErrExceeded], and keeps its words.
func Exceeded(err error) error { return exceeded{err} }

type exceeded struct{ error }

func (e exceeded) Unwrap() []error { return []error{e.error, ErrExceeded} }

// Allowance is safe for concurrent use. A nil one has no limit.
type Allowance struct {
	limit int64
	spent atomic.Int64
}

// New returns an allowance of limit bytes.
func New(limit int64) *Allowance { return &Allowance{limit: limit} }

type key struct{}

// With returns a context that carries a, which may be nil.
func With(ctx context.Context, a *Allowance) context.Context { return context.WithValue(ctx, key{}, a) }

// Of returns the allowance that ctx carries, or nil.
func Of(ctx context.Context) *Allowance {
	a, _ := ctx.Value(key{}).(*Allowance)
	return a
}

// Spend counts bytes, even when it fails because they pass the limit.
func (a *Allowance) Spend(bytes int) error {
	if a == nil || a.spent.Add(int64(bytes)) <= a.limit {
		return nil
	}
	return Exceeded(fmt.Errorf("the query needs more than the %d bytes of memory that one may take: ask for fewer series or less time, or raise --memory", a.limit))
}

// Refund takes back bytes that were spent, and are no longer held.
func (a *Allowance) Refund(bytes int) {
	if a != nil {
		a.spent.Add(-int64(bytes))
	}
}

// Spent returns the bytes counted so far.
func (a *Allowance) Spent() int64 {
	if a == nil {
		return 0
	}
	return a.spent.Load()
}

// Limit returns the bytes that may be spent in all.
func (a *Allowance) Limit() int64 {
	if a == nil {
		return math.MaxInt64
	}
	return a.limit
}

// Left returns the bytes that may still be spent.
func (a *Allowance) Left() int64 { return max(0, a.Limit()-a.Spent()) }
