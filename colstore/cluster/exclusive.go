package cluster

import (
	"context"
	"crypto/rand"
)

// Exclusive runs f while no other node is in Exclusive, and with the newest manifest known.
// A node that loses its lease loses its turn too, so f must not rely on it for safety.
func (n *Node) Exclusive(ctx context.Context, f func(context.Context) error) error {
	select {
	case n.exclusive <- struct{}{}:
		defer func() { <-n.exclusive }()
	case <-ctx.Done():
		return ctx.Err()
	}
	// The heartbeat puts and deletes the key, so that no failure leaves it behind.
	queueWith := func(ticket string) {
		n.ticket.Store(ticket)
		n.beatDue.Raise()
	}
	ticket, mine := rand.Text(), key(keyTurn, n.name)
	queueWith(ticket)
	defer queueWith("")
	if err := n.await(ctx, func() bool {
		r := n.roll.Load()
		return r.turn == mine && r.values[mine] == ticket
	}); err != nil {
		return err
	}
	if err := n.store.CatchUp(ctx, 0); err != nil {
		return err
	}
	return f(ctx)
}
