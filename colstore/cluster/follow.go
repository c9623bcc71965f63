package cluster

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/internal/wake"
)

// follower is what a node knows of manifests that its store may not have read.
type follower struct {
	followDue wake.Signal
	// newest is the highest version of the manifest that the node has heard of.
	newest atomic.Uint64
	// inDoubt means that there may be manifests that nobody will tell of.
	inDoubt atomic.Bool
	// lagging means that the last try to read newer manifests failed.
	lagging atomic.Bool
}

// version is that of the newest manifest that the store has read.
func (n *Node) version() uint64 { return n.store.Placement().Version }

// hearOf notes that a version of the manifest exists.
func (n *Node) hearOf(version uint64) {
	for known := n.newest.Load(); version > known; known = n.newest.Load() {
		if n.newest.CompareAndSwap(known, version) {
			n.followDue.Raise()
		}
	}
}

// catchUp reads the manifests that the node has heard of.
func (n *Node) catchUp(ctx context.Context) error {
	if newest := n.newest.Load(); newest > n.version() {
		return n.store.CatchUp(ctx, newest)
	}
	return nil
}

// follow keeps the store's manifest fresh, at no cost to the storage while nothing changes.
func (n *Node) follow(ctx context.Context) (err error) {
	if !n.inDoubt.Swap(false) {
		err = n.catchUp(ctx)
	} else if err = n.store.CatchUp(ctx, 0); err != nil {
		n.inDoubt.Store(true)
	}
	n.lagging.Store(err != nil)
	return err
}

func findRun(p *colstore.Placement, id uint64) (colstore.Run, bool) {
	for _, run := range p.Runs() {
		if run.ID == id {
			return run, true
		}
	}
	return colstore.Run{}, false
}

// isLive goes by the manifest alone.
func isLive(p *colstore.Placement, id uint64) bool {
	run, ok := findRun(p, id)
	return ok && !p.IsFenced(run)
}

// isGone reports whether a run has ended or lost its lease, and so is not worth waiting for.
func (n *Node) isGone(p *colstore.Placement, id uint64) bool {
	_, missing := n.roll.Load().missing[id]
	return missing || !isLive(p, id)
}

func (n *Node) others() []colstore.Run {
	return slices.DeleteFunc(slices.Clone(n.store.Placement().Runs()), func(run colstore.Run) bool { return run == n.Run() })
}
