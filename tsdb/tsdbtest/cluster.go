package tsdbtest

import (
	"context"
	"testing"

	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/tsdb"
)

// Cluster is one database on several nodes in this process.
type Cluster struct {
	*clustertest.Cluster
	// DBs are those of the Nodes, in the same order.
	DBs []*tsdb.DB
	// Options are those with which the next node opens its DB.
	Options tsdb.Options

	t testing.TB
}

// OpenCluster returns an empty database whose buckets are dealt out to n nodes.
// It is closed when the test ends.
func OpenCluster(t testing.TB, n int, opts tsdb.Options) *Cluster {
	t.Helper()
	c := &Cluster{Options: opts, t: t}
	options := clustertest.Options{Setup: c.open}
	options.Node.Unit = tsdb.Unit
	c.Cluster = clustertest.New(t, n, options)
	for _, db := range c.DBs {
		c.start(db)
	}
	c.Spread()
	return c
}

func (c *Cluster) open(node *clustertest.Node) {
	opts := c.Options
	opts.Node = node.Node
	db, err := tsdb.Open(node.Store(), opts)
	if err != nil {
		c.t.Fatalf("open the database of node %d: %v", node.Index, err)
	}
	c.t.Cleanup(func() {
		if err := db.Close(); err != nil {
			c.t.Errorf("close the database of node %d: %v", node.Index, err)
		}
	})
	c.DBs = append(c.DBs, db)
}

func (c *Cluster) start(db *tsdb.DB) {
	c.t.Helper()
	if err := db.Start(c.t.Context()); err != nil {
		c.t.Fatalf("start the database: %v", err)
	}
}

// Add starts another node, which owns nothing.
func (c *Cluster) Add() *clustertest.Node {
	c.t.Helper()
	node := c.Cluster.Add()
	c.start(c.DBs[node.Index])
	return node
}

// MoveBucket gives a salt bucket to a node.
func (c *Cluster) MoveBucket(bucket int, to *clustertest.Node) {
	c.Move(tsdb.TableName, []byte{byte(bucket)}, to)
}

// MoveHome gives the UIDs, metadata, notes and settings to a node.
func (c *Cluster) MoveHome(to *clustertest.Node) { c.Move("tsdb_meta", []byte{0}, to) }

// Compact moves the samples of every node to files.
func (c *Cluster) Compact(ctx context.Context) error {
	for _, node := range c.Nodes {
		if err := node.Store().Compact(ctx); err != nil {
			return err
		}
	}
	return nil
}
