package cluster

import (
	"context"
	"errors"
	"time"
)

// ErrLeaseLost means that a lease has expired, or that the coordinator does not know it.
var ErrLeaseLost = errors.New("the node's lease is gone")

// Coordinator is the part of etcd that a cluster needs: keys that last as long as a
// lease. It holds nothing that must be kept. Every method ends with its context.
type Coordinator interface {
	// Grant starts a lease that ends when it has not been renewed for ttl or a little more.
	Grant(ctx context.Context, ttl time.Duration) (Lease, error)
	// List returns the keys that start with prefix, in the order in which they were
	// first put. It is linearizable: never served from a cache or by a cut-off member.
	List(ctx context.Context, prefix string) ([]Entry, error)
}

// Entry is a key of a [Coordinator], whole, and its value.
type Entry struct{ Key, Value string }

// Lease owns keys, which vanish with it.
type Lease interface {
	// Renew asks once for another ttl. It fails with ErrLeaseLost if the lease is gone.
	Renew(ctx context.Context) error
	// Put sets a key, which keeps its place in the order if it exists.
	Put(ctx context.Context, key, value string) error
	// Delete removes a key, if it exists.
	Delete(ctx context.Context, key string) error
	// Revoke ends the lease.
	Revoke(ctx context.Context) error
}
