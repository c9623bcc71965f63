package clustertest

import (
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/storage/segmented"
)

// Node is a member of a Cluster.
type Node struct {
	*cluster.Node
	// Index is its place in Cluster.Nodes.
	Index int

	cluster  *Cluster
	gate     gate
	network  gate                          // before the calls to it alone
	bucket   gate                          // before its dealings with the bucket alone
	stopped  atomic.Pointer[time.Duration] // where its monotonic clock stands, once suspended
	joined   atomic.Bool
	listener net.Listener
	serving  sync.WaitGroup
}

func (n *Node) join() (err error) {
	c := n.cluster
	files := segmented.Wrap(gatedStorage{gatedStorage{c.Bucket, &n.bucket}, &n.gate})
	options := c.options.Node
	options.Store.Storage, options.Address = files, n.listener.Addr().String()
	options.Coordinator, options.Clock = client{c.Coordinator, n}, n.clock
	options.WallClock = func() time.Time { return time.Unix(0, int64(c.Coordinator.clock())) }
	options.Seal = func(log string) (bool, error) {
		n.checkFencing()
		return files.Seal(log)
	}
	if n.Node, err = cluster.Join(context.Background(), options); err != nil {
		return err
	}
	n.joined.Store(true)
	n.serving.Go(func() {
		for {
			conn, err := n.listener.Accept()
			if err != nil {
				return
			}
			n.serving.Go(func() { n.ServeConn(gatedConn{gatedConn{conn, &n.network}, &n.gate}) })
		}
	})
	return nil
}

func (n *Node) clock() time.Duration {
	if stopped := n.stopped.Load(); stopped != nil {
		return *stopped
	}
	return n.cluster.Coordinator.clock()
}

// checkFencing fails the test if the node is recovering a run that would still serve a read.
func (n *Node) checkFencing() {
	if !n.joined.Load() {
		return
	}
	placement := n.Store().Placement()
	for _, other := range n.cluster.all() {
		if placement.IsFenced(other.Run()) && other.Alive() == nil {
			n.cluster.t.Errorf("node %d recovers node %d, which still trusts its lease", n.Index, other.Index)
		}
	}
}

// isRunning is true of a node that is still joining.
func (n *Node) isRunning() bool { return n.gate.isOpen() && (!n.joined.Load() || n.Err() == nil) }

// Kill ends the node as a crash would. Its lease runs out within a few heartbeats.
func (n *Node) Kill() {
	n.gate.resume(true)
	n.network.resume(true)
	n.listener.Close()
	if n.joined.Load() {
		n.Abandon()
	}
	n.serving.Wait()
}

// Pause holds up the node's dealings with the bucket and the coordinator, and the calls to it,
// until Resume. It returns when the node no longer trusts its lease. The test can still call it.
func (n *Node) Pause() {
	n.cluster.t.Helper()
	n.gate.pause()
	n.cluster.t.Cleanup(n.Resume)
	n.cluster.Await("the paused node's lease to run out", func() bool { return n.Alive() != nil })
}

// Suspend is Pause with the node's monotonic clock stopped, as that of a sleeping machine is.
func (n *Node) Suspend() {
	n.cluster.t.Helper()
	n.stopped.Store(new(n.clock()))
	n.Pause()
}

// Evict is Pause with the node's lease taken from the coordinator while the node still trusts it.
func (n *Node) Evict() {
	n.cluster.t.Helper()
	n.gate.pause()
	n.cluster.Coordinator.evict(n)
	n.Pause()
}

// Isolate holds up the calls to the node until Resume, while it keeps its lease.
func (n *Node) Isolate() {
	n.network.pause()
	n.cluster.t.Cleanup(n.Resume)
}

// LoseBucket fails the node's dealings with the bucket for good, while it keeps its lease.
func (n *Node) LoseBucket() { n.bucket.resume(true) }

// Resume lets a paused or isolated node go on.
func (n *Node) Resume() {
	n.gate.resume(false)
	n.network.resume(false)
}

// Stop makes the node leave. Several may be stopped at once, by different goroutines.
func (n *Node) Stop() {
	n.cluster.t.Helper()
	assert.NoError(n.cluster.t, n.Leave(context.Background()))
	n.Kill()
}
