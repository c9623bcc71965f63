package cluster_test

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
)

func byBucket(_ string, start []byte) string {
	if len(start) == 0 {
		return "\x00"
	}
	return string(start[:1])
}

func TestJoiningNodesTakeTheirShare(t *testing.T) {
	c := start(t, 1, cluster.Options{BalanceInterval: 100 * time.Millisecond})
	w := startWriter(t, c.Nodes[0])
	w.awaitRound(c)
	c.Add()
	c.Add()
	unstarted, err := c.Join()
	require.NoError(t, err)
	c.Await("an even load", func() bool {
		counts := regionCounts(c)[:3]
		return slices.Min(counts) >= 4 && slices.Max(counts) <= 6
	})
	requireFilled(t, c.Nodes[1], w.stop())
	assert.Zero(t, unstarted.Stats().Regions)
}

func TestHotRegionsAreSpread(t *testing.T) {
	c := start(t, 3, cluster.Options{BalanceInterval: 100 * time.Millisecond})
	hot := []int{0, 3, 6, 9, 12, 15} // all on the first node, though the counts are even
	written := 0
	c.Await("two hot regions on each node", func() bool {
		owned := map[*clustertest.Node]int{}
		for _, b := range hot {
			for range 20 {
				_, err := route(c.Nodes[0], "put", row(b, written))
				require.NoError(t, err)
				written++
			}
			owned[c.Owner(table, row(b, 0))]++
		}
		return !slices.ContainsFunc(c.Nodes, func(n *clustertest.Node) bool { return owned[n] != 2 })
	})
}

func TestUnitsAreReunited(t *testing.T) {
	c := start(t, 3, cluster.Options{Unit: byBucket, BalanceInterval: time.Hour})
	fill(t, c.Nodes[0], buckets)
	createTable(t, c.Nodes[1], "index")
	c.Await("each bucket to be on one node", func() bool {
		for b := range buckets {
			if c.Owner("index", row(b, 0)) != c.Nodes[b%3] {
				return false
			}
		}
		return true
	})
	for b := range buckets {
		assert.Same(t, c.Nodes[b%3], c.Owner(table, row(b, 0)), "the data stays where it is")
	}

	c.Nodes[2].Kill()
	c.Settle()
	for b := range buckets {
		assert.Same(t, c.Owner(table, row(b, 0)), c.Owner("index", row(b, 0)))
	}
}

func TestRollingRestartNeedsNoRecovery(t *testing.T) {
	c := start(t, 3, cluster.Options{})
	client, err := c.Join() // it never starts, so it only routes
	require.NoError(t, err)
	w := startWriter(t, client)
	for _, n := range c.Nodes[:3] {
		w.awaitRound(c)
		require.NoError(t, n.Drain(t.Context()))
		require.Zero(t, n.Stats().Regions)
		require.Zero(t, n.Stats().UnownedRegions)
		n.Stop()
		c.Restart(n)
	}
	c.Settle()
	requireFilled(t, client, w.stop())
	for _, n := range c.Nodes {
		assert.Zero(t, n.Stats().Recoveries)
	}
}

func TestStoppingAllAtOnceNeedsNoRecovery(t *testing.T) {
	c := start(t, 3, cluster.Options{})
	fill(t, c.Nodes[0], 100)
	var stops sync.WaitGroup
	for _, n := range c.Nodes {
		stops.Go(n.Stop)
	}
	stops.Wait()
	assert.Empty(t, c.Coordinator.Entries())

	n, err := c.Join()
	require.NoError(t, err)
	stats := n.Stats()
	assert.Equal(t, []int{1, buckets}, []int{stats.Nodes, stats.UnownedRegions})
	serveRows(n)
	n.Start()
	requireFilled(t, n, 100)
}

func TestOneHandOverServesAllMoves(t *testing.T) {
	c := start(t, 3, cluster.Options{})
	leaving := c.Nodes[0]
	var events []any
	refusal := errors.New("not now")
	leaving.OnRelease(func(_ context.Context, moves []colstore.Move) (func(), error) {
		events = append(events, len(moves))
		return func() { events = append(events, leaving.Stats().Regions) }, refusal
	})
	require.ErrorIs(t, leaving.Drain(t.Context()), refusal)
	refusal = nil
	require.NoError(t, leaving.Drain(t.Context()))
	assert.Equal(t, []any{6, 6, 6, 0}, events)
	assert.Equal(t, []int{0, 8, 8}, regionCounts(c))
}

func TestCollectionSparesAnOpenScan(t *testing.T) {
	c := start(t, 2, cluster.Options{CollectInterval: 20 * time.Millisecond})
	const rows = 4000
	reader, err := c.Nodes[1].Store().Table(table)
	require.NoError(t, err)
	for i := range 2 {
		batch := make([]byte, 200)
		for r := i; r < rows; r += 2 {
			require.NoError(t, reader.Mutate(t.Context(), colstore.NewMutation(row(1, r)).Put("f", nil, batch)))
		}
		require.NoError(t, c.Nodes[1].Store().Flush(t.Context()))
	}
	scanner, err := reader.Scan(colstore.Selection{}, colstore.Prefix([]byte{1}))
	require.NoError(t, err)
	defer scanner.Close()
	require.True(t, scanner.Next())

	// Memory's open files outlive their deletion, which a bucket's do not.
	var deleted sync.Map
	c.Bucket.SetFault(func(op, name string) error {
		if op == "delete" {
			deleted.Store(name, true)
		} else if _, isDeleted := deleted.Load(name); isDeleted && op == "read" {
			return errors.New("it has been deleted")
		}
		return nil
	})
	c.Move(table, row(1, 0), c.Nodes[0])
	compacted, err := c.Nodes[0].Store().Table(table)
	require.NoError(t, err)
	require.NoError(t, compacted.Compact(t.Context()))
	_, err = c.Nodes[0].Store().CollectFiles(t.Context())
	require.NoError(t, err)

	c.Nodes[1].Store().DropCaches()
	count := 1
	for scanner.Next() {
		count++
	}
	require.NoError(t, scanner.Err())
	require.Equal(t, rows, count)
	before := c.Nodes[0].Stats().CollectedFiles
	scanner.Close()
	c.Await("the master to collect the scan's files", func() bool { return c.Nodes[0].Stats().CollectedFiles >= before+2 })
}

func TestExclusive(t *testing.T) {
	c := clustertest.New(t, 3, clustertest.Options{})
	var inside, created atomic.Int64
	var all sync.WaitGroup
	for _, n := range slices.Repeat(c.Nodes, 2) {
		all.Go(func() {
			assert.NoError(t, n.Exclusive(t.Context(), func(context.Context) error {
				defer inside.Add(-1)
				assert.EqualValues(t, 1, inside.Add(1))
				if _, err := n.Store().Table(table); err != nil {
					createTable(t, n, table)
					created.Add(1)
				}
				return nil
			}))
		})
	}
	all.Wait()
	assert.EqualValues(t, 1, created.Load())

	// A node that dies in its turn holds nobody up.
	require.NoError(t, c.Nodes[0].Exclusive(t.Context(), func(ctx context.Context) error {
		c.Nodes[0].Kill()
		return c.Nodes[1].Exclusive(ctx, func(context.Context) error { return nil })
	}))
}

func TestStatus(t *testing.T) {
	c := start(t, 3, cluster.Options{Lease: 2 * time.Second})
	fill(t, c.Nodes[0], 2*buckets)
	var status cluster.Status
	awaitStates := func(want ...cluster.State) {
		c.Await("the nodes' states", func() bool {
			status = c.Nodes[1].Status(t.Context())
			return slices.EqualFunc(status.Nodes, want, func(n cluster.NodeStatus, s cluster.State) bool { return n.State == s })
		})
	}
	awaitStates(cluster.Serving, cluster.Serving, cluster.Serving)
	require.Len(t, status.Regions, buckets)
	for b, region := range status.Regions {
		owner := c.Nodes[b%3].Run()
		assert.Equal(t, []any{table, cluster.Address(owner), owner.ID, int64(2)}, []any{region.Table, region.Owner, region.Run, region.Writes})
		assert.Positive(t, region.Bytes)
	}
	for i, node := range status.Nodes {
		assert.Equal(t, []any{i == 0, c.Nodes[i].Stats().Regions}, []any{node.Master, node.Regions})
		assert.Positive(t, node.Bytes)
	}

	c.Nodes[2].Isolate()
	awaitStates(cluster.Serving, cluster.Serving, cluster.Unreachable)
	assert.NotEmpty(t, status.Nodes[2].Error)
	assert.Equal(t, 5, status.Nodes[2].Regions)
	assert.Len(t, status.Regions, buckets)
}
