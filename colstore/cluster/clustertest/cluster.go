// Package clustertest runs the nodes of a cluster in one process, on a storage and a
// coordinator in memory and on loopback, and lets a test kill, pause and move them.
package clustertest

import (
	"testing"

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
}

// Cluster is closed with its test. Its methods fail the test if they cannot do their work.
type Cluster struct {
	// Nodes are all that were ever added, in order. The first is the first master.
	Nodes  []*Node
	Bucket *storage.Memory
}

// Node is a member of a Cluster.
type Node struct {
	*cluster.Node
	// Index is its place in Cluster.Nodes.
	Index int
}

// New starts a cluster of n nodes.
func New(t testing.TB, n int, options Options) *Cluster { return nil }

// Add starts another node.
func (c *Cluster) Add() *Node { return nil }

// Move gives the unit that holds a row to a node. Other nodes may not know of it yet.
func (c *Cluster) Move(table string, row []byte, to *Node) {}

// Spread deals all units out to the running nodes in turn, and lets all of them know.
func (c *Cluster) Spread() {}

// Owner returns the node that owns a row, or nil.
func (c *Cluster) Owner(table string, row []byte) *Node { return nil }

// Settle waits until the killed and paused nodes have been recovered, every region has an
// owner, and every running node knows it.
func (c *Cluster) Settle() {}

// Kill ends the node as a crash would. Its lease runs out at once.
func (n *Node) Kill() {}

// Pause holds up all that the node says to or hears from the bucket, the coordinator and other
// nodes, until Resume. Its lease runs out at once. The test can still call it.
func (n *Node) Pause() {}

// Resume lets a paused node go on.
func (n *Node) Resume() {}

// Stop makes the node leave.
func (n *Node) Stop() {}
