package cluster

import (
	"context"
	"sync/atomic"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/storage"
)

// giveWayIfCutOff ends the run if it alone has lost the storage. Its lease would otherwise keep
// its regions, and perhaps the master's work, from nodes that can serve them. The others are
// asked before and after, so that the start or end of an outage for all ends no run.
func (n *Node) giveWayIfCutOff(ctx context.Context) error {
	inTrouble := n.store.Err() != nil || n.lagging.Load()
	if inTrouble && n.anotherReachesStorage(ctx) && !n.reachesStorage(ctx) && n.anotherReachesStorage(ctx) {
		n.resign(ctx)
	}
	return nil
}

// resign ends the run and says so, which spares the master the wait for its lease.
func (n *Node) resign(ctx context.Context) {
	n.fail(errCutOff)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), n.options.Lease/4)
	defer cancel()
	if n.lease.Put(ctx, n.prefix()+key(keyResigned, n.name), "") == nil {
		_ = n.lease.Delete(ctx, n.prefix()+key(keyNode, n.name)) // else the lease runs out
	}
}

// reachesStorage gives the node as long as the others get. The storage itself would try for longer.
func (n *Node) reachesStorage(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, n.options.Lease/2)
	defer cancel()
	probed := make(chan error, 1)
	n.duties.Go(func() { probed <- n.probeStorage() })
	select {
	case err := <-probed:
		return err == nil
	case <-ctx.Done():
		return false
	}
}

func (n *Node) anotherReachesStorage(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, n.options.Lease/2)
	defer cancel()
	var reaches atomic.Bool
	_ = each(n.others(), func(run colstore.Run) error { // one success is all that counts
		_, err := n.Call(ctx, run, methodProbe, nil, nil)
		if err == nil {
			reaches.Store(true)
			cancel()
		}
		return err
	})
	return reaches.Load()
}

func (n *Node) serveProbe(context.Context, []byte, []byte) ([]byte, error) {
	return nil, n.probeStorage()
}

// probeStorage reads a file that is always there, and never cached.
func (n *Node) probeStorage() error {
	_, err := storage.ReadFile(n.options.Store.Storage, IdentityFile)
	return err
}
