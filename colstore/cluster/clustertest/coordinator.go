package clustertest

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/halitedb/halite/colstore/cluster"
)

var errDown = errors.New("the coordinator is down")

// Coordinator is an etcd in memory, and keeps the time of all leases. That time moves only when
// every node that can has renewed its lease. So no healthy node ever loses one, however slow
// the machine, and a dead node's runs out within a few heartbeats.
type Coordinator struct {
	now atomic.Int64

	mu     sync.Mutex
	down   bool
	frozen bool
	leases []*lease
	keys   []leasedKey // oldest first
}

type leasedKey struct {
	cluster.Entry
	lease *lease
}

type lease struct {
	client
	ttl, renewed time.Duration
	renewals     int // since the time last moved
}

// SetDown starts or ends an outage. As with etcd, leases start afresh after it.
func (c *Coordinator) SetDown(down bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.down = down
	for _, l := range c.leases {
		l.renewed, l.renewals = c.clock(), 0
	}
}

// Freeze stops the time, so that no lease runs out any more.
func (c *Coordinator) Freeze() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.frozen = true
}

// Wipe loses all leases and keys.
func (c *Coordinator) Wipe() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.leases, c.keys = nil, nil
}

// DeleteKeys loses all keys, but no lease.
func (c *Coordinator) DeleteKeys() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys = nil
}

func (c *Coordinator) evict(n *Node) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.leases, func(l *lease) bool { return l.node == n }); i >= 0 {
		c.end(c.leases[i])
	}
}

// Entries returns all keys.
func (c *Coordinator) Entries() (entries []cluster.Entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, k := range c.keys {
		entries = append(entries, k.Entry)
	}
	return entries
}

func (c *Coordinator) clock() time.Duration { return time.Duration(c.now.Load()) }

// tick moves the time on, unless a node has yet to renew its lease.
func (c *Coordinator) tick(step time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.frozen {
		return
	}
	if c.down {
		c.now.Add(int64(step))
		return
	}
	// The first renewal may have been sent earlier. The third shows that the second has counted.
	if slices.ContainsFunc(c.leases, func(l *lease) bool { return l.renewals < 3 && l.node.isRunning() }) {
		return
	}
	c.now.Add(int64(step))
	for _, l := range slices.Clone(c.leases) {
		if l.renewals = 0; c.clock() >= l.renewed+l.ttl {
			c.end(l)
		}
	}
}

// end needs mu.
func (c *Coordinator) end(l *lease) {
	c.leases = slices.DeleteFunc(c.leases, func(other *lease) bool { return other == l })
	c.keys = slices.DeleteFunc(c.keys, func(k leasedKey) bool { return k.lease == l })
}

// client is one node's connection to a Coordinator.
type client struct {
	*Coordinator
	node *Node
}

func (c client) do(ctx context.Context, operation func() error) error {
	return c.node.gate.do(func() error {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.down {
			return errDown
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		return operation()
	})
}

func (c client) Grant(ctx context.Context, ttl time.Duration) (cluster.Lease, error) {
	l := &lease{client: c, ttl: ttl}
	return l, c.do(ctx, func() error {
		l.renewed, c.leases = c.clock(), append(c.leases, l)
		return nil
	})
}

func (c client) List(ctx context.Context, prefix string) (entries []cluster.Entry, _ error) {
	err := c.do(ctx, func() error {
		for _, k := range c.keys {
			if strings.HasPrefix(k.Key, prefix) {
				entries = append(entries, k.Entry)
			}
		}
		return nil
	})
	return entries, err
}

func (l *lease) whileHeld(ctx context.Context, operation func()) error {
	return l.do(ctx, func() error {
		if !slices.Contains(l.leases, l) {
			return cluster.ErrLeaseLost
		}
		operation()
		return nil
	})
}

func (l *lease) Renew(ctx context.Context) error {
	return l.whileHeld(ctx, func() { l.renewed, l.renewals = l.clock(), l.renewals+1 })
}

func (l *lease) Put(ctx context.Context, key, value string) error {
	return l.whileHeld(ctx, func() {
		if i := slices.IndexFunc(l.keys, func(k leasedKey) bool { return k.Key == key }); i >= 0 {
			l.keys[i].Value = value
		} else {
			l.keys = append(l.keys, leasedKey{cluster.Entry{Key: key, Value: value}, l})
		}
	})
}

func (l *lease) Delete(ctx context.Context, key string) error {
	return l.whileHeld(ctx, func() { l.keys = slices.DeleteFunc(l.keys, func(k leasedKey) bool { return k.Key == key }) })
}

func (l *lease) Revoke(ctx context.Context) error { return l.whileHeld(ctx, func() { l.end(l) }) }
