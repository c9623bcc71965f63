// Package executortest opens clusters whose nodes perform each other's tasks.
package executortest

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/tsdbtest"
)

// Nodes is the size of a Cluster.
const Nodes = 3

// Cluster is one database on three nodes in this process.
type Cluster struct {
	*tsdbtest.Cluster
	// Tasks counts, by node, those that it performed for another.
	Tasks [Nodes]atomic.Int64
}

// Open returns an empty cluster with two buckets on each node, whose nodes speak a
// language. If gate is not nil, it gives each node the gate of its tasks.
func Open(t testing.TB, language executor.Language, gate func() *admission.Gate) *Cluster {
	t.Helper()
	c := &Cluster{Cluster: tsdbtest.OpenCluster(t, Nodes, tsdb.Options{SaltBuckets: 2 * Nodes})}
	for node, db := range c.DBs {
		counted := language
		counted.Perform = func(ctx context.Context, db *tsdb.DB, task *executor.Task) ([]byte, error) {
			c.Tasks[node].Add(1)
			return language.Perform(ctx, db, task)
		}
		var own *admission.Gate
		if gate != nil {
			own = gate()
		}
		executor.Serve(db, own, counted)
	}
	return c
}

// Traffic returns the bytes that the nodes have sent each other so far.
func (c *Cluster) Traffic() (bytes int64) {
	for _, node := range c.Nodes {
		bytes += node.Stats().SentBytes
	}
	return bytes
}
