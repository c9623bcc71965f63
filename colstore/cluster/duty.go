package cluster

import (
	"context"
	"time"

	"github.com/halitedb/halite/colstore/internal/wake"
)

func (n *Node) startDuties() {
	o := n.options
	n.duties.Go(func() {
		select {
		case <-n.store.Fenced():
			n.fail(errFenced)
		case <-n.working.Done():
		}
	})
	n.repeat("read the manifest", o.Heartbeat, n.followDue, n.follow)
	n.repeat("give way if cut off", o.Heartbeat, nil, n.giveWayIfCutOff)
	n.repeat("end calls to dead nodes", o.Heartbeat, nil, n.cutGonePeers)
	n.repeat("end calls to silent nodes", o.Lease, nil, n.cutSilentPeers)
	n.repeat("look for another etcd", o.Heartbeat, nil, n.endIfOnOtherCoordinator)
	n.repeat("measure load", o.sampleInterval(), nil, n.measure)
	n.startMastering()
}

// repeat does a duty at an interval, and whenever due is raised, for as long as the node works.
func (n *Node) repeat(what string, interval time.Duration, due wake.Signal, duty func(context.Context) error) {
	n.duties.Go(func() { n.loop(n.working, what, interval, due, duty) })
}

// loop logs only the first of a series of failures.
func (n *Node) loop(ctx context.Context, what string, interval time.Duration, due wake.Signal, duty func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ticker.C:
		case <-due:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			return
		}
		err := duty(ctx)
		if err != nil && !failing && ctx.Err() == nil {
			n.logger.Warn("cannot "+what+", and will try again", "error", err)
		}
		failing = err != nil
	}
}
