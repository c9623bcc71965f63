package tsdb

import (
	"sync"
	"testing"
	"time"

	"github.com/halitedb/halite/colstore/cluster/clustertest"
)

// testCluster is a database on several nodes, among which its buckets are dealt out.
type testCluster struct {
	*clustertest.Cluster
	t       testing.TB
	options Options // for the next node

	mu  sync.Mutex
	dbs map[int]*testDB // by node
}

func openTestCluster(t testing.TB, n int, opts Options) *testCluster {
	c := &testCluster{t: t, options: opts, dbs: map[int]*testDB{}}
	options := clustertest.Options{Setup: c.open}
	options.Node.Unit, options.Node.Store.Memory = Unit, 1<<30
	if _, ok := t.(*testing.B); ok {
		options.Node.Heartbeat = 500 * time.Millisecond // as often as a server's
	}
	c.Cluster = clustertest.New(t, n, options)
	for i := range n {
		check(t, c.db(i).Start(t.Context()))
	}
	c.Spread()
	return c
}

func (c *testCluster) open(node *clustertest.Node) {
	opts := c.options
	opts.Node = node.Node
	db, err := Open(node.Store(), opts)
	check(c.t, err)
	c.t.Cleanup(func() { check(c.t, db.Close()) })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.dbs[node.Index] = &testDB{DB: db, t: c.t}
}

func (c *testCluster) db(node int) *testDB {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dbs[node]
}

// add starts another node, and returns the error of its Start.
func (c *testCluster) add() (*testDB, error) {
	db := c.db(c.Add().Index)
	return db, db.Start(c.t.Context())
}

func (c *testCluster) moveBucket(bucket int, to *clustertest.Node) {
	c.Move(TableName, []byte{byte(bucket)}, to)
}

func (c *testCluster) moveHome(to *clustertest.Node) { c.Move(metaTable, []byte{0}, to) }

// arrange gives the home to one node, and all buckets to another.
func (c *testCluster) arrange(home, buckets int) {
	c.moveHome(c.Nodes[home])
	for bucket := range c.db(home).SaltBuckets() {
		c.moveBucket(bucket, c.Nodes[buckets])
	}
	c.Settle()
}
