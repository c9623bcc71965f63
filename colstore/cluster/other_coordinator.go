package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/halitedb/halite/colstore"
)

// ErrOtherCoordinator means that a node of the same storage has a lease that this node's coordinator does not know.
var ErrOtherCoordinator = errors.New("a node on the same bucket uses another etcd")

func (n *Node) endIfOnOtherCoordinator(ctx context.Context) error {
	if err := n.checkCoordinator(ctx); err != nil {
		n.fail(err)
	}
	return nil
}

// checkCoordinator fails if an older run that is missing here finds itself listed. Left alone,
// the two would take each other for dead while both serve.
func (n *Node) checkCoordinator(ctx context.Context) error {
	missing := n.roll.Load().missing
	suspects := slices.DeleteFunc(n.others(), func(run colstore.Run) bool {
		_, isMissing := missing[run.ID]
		return !isMissing || run.ID > n.Run().ID || Address(run) == n.options.Address
	})
	return each(suspects, func(run colstore.Run) error {
		ctx, cancel := context.WithTimeout(ctx, n.options.Lease/2)
		defer cancel()
		// Each is gone in the other's eyes, so the call is nobody's, and on a link of its own.
		p := n.newPeer(run.ID, 0)
		defer p.cut()
		link, err := n.acquireFrom(ctx, p, colstore.Run{}, run)
		s := Stream{node: n, ctx: ctx, to: run, link: link}
		if err == nil {
			err = s.send(methodListed, nil)
		}
		if err == nil {
			_, err = s.whole(nil)
		}
		if err == nil {
			return fmt.Errorf("%w: %s", ErrOtherCoordinator, Address(run))
		}
		return nil
	})
}

// serveListed succeeds if the node's coordinator lists it now.
func (n *Node) serveListed(ctx context.Context, _, _ []byte) ([]byte, error) {
	entries, err := n.options.Coordinator.List(ctx, n.prefix()+key(keyNode, n.name))
	if err == nil && len(entries) == 0 {
		err = ErrLeaseLost
	}
	return nil, err
}
