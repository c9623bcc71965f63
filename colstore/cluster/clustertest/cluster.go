// Package clustertest runs the nodes of a cluster in one process, on a storage and a
// coordinator in memory and on loopback, and lets a test kill, pause and move them.
package clustertest

import (
	"cmp"
	"context"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/storage"
)

// Options configure a Cluster. All are optional.
type Options struct {
	// Node is the pattern of each node's options. Unless it says otherwise, nothing is balanced.
	Node cluster.Options
	// Setup is called for each node between Join and Start, to register handlers. Cleanups
	// that it adds to the test run while the node is still open.
	Setup func(*Node)
	// Bucket and Coordinator are new unless they are given.
	Bucket      *storage.Memory
	Coordinator *Coordinator
}

// Cluster is closed with its test. Its methods fail the test if they cannot do their work.
type Cluster struct {
	// Nodes are all that were ever added, in order. The first is the first master.
	Nodes       []*Node
	Bucket      *storage.Memory
	Coordinator *Coordinator

	t       testing.TB
	options Options
	mu      sync.Mutex // guards Nodes against the nodes' own goroutines
}

// New starts a cluster of n nodes.
func New(t testing.TB, n int, options Options) *Cluster {
	t.Helper()
	o := &options.Node
	o.Lease = cmp.Or(o.Lease, time.Minute) // it also bounds waits in real time
	o.Heartbeat = cmp.Or(o.Heartbeat, 10*time.Millisecond)
	o.BalanceInterval = cmp.Or(o.BalanceInterval, -1)
	o.Store.Memory = cmp.Or(o.Store.Memory, 64<<20)
	c := &Cluster{
		Bucket: cmp.Or(options.Bucket, storage.NewMemory()), Coordinator: cmp.Or(options.Coordinator, new(Coordinator)),
		t: t, options: options,
	}
	ctx, stopClock := context.WithCancel(context.Background())
	var clock sync.WaitGroup
	clock.Go(func() {
		for ticks := time.Tick(o.Heartbeat); ; {
			select {
			case <-ticks:
				c.Coordinator.tick(o.Lease / 2)
			case <-ctx.Done():
				return
			}
		}
	})
	t.Cleanup(func() {
		stopClock()
		clock.Wait()
		for _, node := range c.Nodes {
			node.gate.resume(true)
		}
		for _, node := range c.Nodes {
			node.Kill()
		}
	})
	for range n {
		c.Add()
	}
	return c
}

// Add starts another node.
func (c *Cluster) Add() *Node {
	c.t.Helper()
	return c.start("127.0.0.1:0")
}

// Restart starts another node at the address of one that has been killed or stopped.
func (c *Cluster) Restart(old *Node) *Node {
	c.t.Helper()
	return c.start(cluster.Address(old.Run()))
}

func (c *Cluster) start(address string) *Node {
	c.t.Helper()
	n, err := c.join(address)
	require.NoError(c.t, err)
	if c.options.Setup != nil {
		c.options.Setup(n)
	}
	n.Start()
	return n
}

// Join adds a node that is neither set up nor started.
func (c *Cluster) Join() (*Node, error) { return c.join("127.0.0.1:0") }

func (c *Cluster) join(address string) (*Node, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	n := &Node{Index: len(c.Nodes), cluster: c, listener: listener}
	if err := n.join(); err != nil {
		n.Kill()
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.Nodes = append(c.Nodes, n)
	return n, nil
}

func (c *Cluster) all() []*Node {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.Nodes)
}

// Running returns the nodes that are not paused, and whose runs are not over.
func (c *Cluster) Running() []*Node {
	return slices.DeleteFunc(c.all(), func(n *Node) bool { return !n.isRunning() })
}

// newest has all running nodes read the newest manifest.
func (c *Cluster) newest() *colstore.Placement {
	c.t.Helper()
	running := c.Running()
	require.NotEmpty(c.t, running, "no node is running")
	for _, n := range running {
		require.NoError(c.t, n.Store().CatchUp(context.Background(), 0))
	}
	return running[0].Store().Placement()
}

// Move gives the unit that holds a row to a node. Other nodes may not know of it yet.
func (c *Cluster) Move(table string, row []byte, to *Node) {
	c.t.Helper()
	require.NoError(c.t, to.Move(context.Background(), table, row, to.Run()))
}

// Spread deals all units out to the running nodes in turn, and lets all of them know.
func (c *Cluster) Spread() {
	c.t.Helper()
	placement, running := c.newest(), c.Running()
	dealt, turn := map[string]bool{}, 0
	for _, table := range placement.Tables() {
		for _, region := range placement.Regions(table) {
			unit := ""
			if c.options.Node.Unit != nil {
				unit = c.options.Node.Unit(table, region.Keys.Start)
			}
			if unit == "" || !dealt[unit] {
				c.Move(table, region.Keys.Start, running[turn%len(running)])
				dealt[unit], turn = true, turn+1
			}
		}
	}
	c.newest()
}

// Owner returns the node that owns a row, or nil.
func (c *Cluster) Owner(table string, row []byte) *Node {
	c.t.Helper()
	owner, _ := c.newest().Owner(table, row)
	for _, n := range c.all() {
		if n.Run() == owner {
			return n
		}
	}
	return nil
}

// Settle waits until the killed and paused nodes have been recovered, every region has an
// owner, and every running node knows it.
func (c *Cluster) Settle() {
	c.t.Helper()
	c.Await("the cluster to settle", func() bool {
		running := c.Running()
		return !slices.ContainsFunc(running, func(n *Node) bool {
			stats := n.Stats()
			unknown := func(other *Node) bool { return !slices.Contains(n.Store().Placement().Runs(), other.Run()) }
			return !stats.Alive || stats.Nodes != len(running) || stats.UnownedRegions > 0 || slices.ContainsFunc(running, unknown)
		})
	})
}

// Await waits for a condition, for far longer than any should take.
func (c *Cluster) Await(what string, holds func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("gave up waiting for %s", what)
		}
	}
}
