package cluster_test

import (
	"context"
	"errors"
	"fmt"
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
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/colstore/storage/segmented"
)

func TestDeathLosesNoWrite(t *testing.T) {
	for name, victim := range map[string]int{"the master": 0, "another node": 1} {
		t.Run(name, func(t *testing.T) {
			c := start(t, 3, cluster.Options{})
			w := startWriter(t, c.Nodes[2])
			w.awaitRound(c)
			c.Nodes[victim].Kill()
			w.awaitRound(c)
			c.Settle()
			requireFilled(t, c.Nodes[2], w.stop())
			assert.Equal(t, []int{8, 8}, regionCounts(c))
			assert.True(t, c.Running()[0].Stats().Master)
			assert.False(t, c.Running()[1].Stats().Master)
		})
	}
}

// The harness fails a test in which a run is recovered while it trusts its lease.
func TestPausedNodeServesNothing(t *testing.T) {
	for name, pause := range map[string]func(*clustertest.Node){
		"its lease runs out": (*clustertest.Node).Pause, "its lease is taken": (*clustertest.Node).Evict, "its machine sleeps": (*clustertest.Node).Suspend,
	} {
		for victim := range 2 {
			t.Run(name, func(t *testing.T) {
				c := start(t, 3, cluster.Options{})
				paused, its := c.Nodes[victim], row(victim, victim)
				w := startWriter(t, c.Nodes[2])
				w.awaitRound(c)
				pause(paused)
				_, err := getHere(paused, its)
				require.ErrorIs(t, err, colstore.ErrUnavailable)
				w.awaitRound(c) // so calls to it have ended
				c.Settle()

				paused.Resume()
				_, err = getHere(paused, its)
				require.Error(t, err)
				require.Error(t, putHere(t.Context(), paused, its))
				<-paused.Done()
				_ = paused.Leave(t.Context()) // it fails unless it has already learnt that it is fenced
				c.Settle()
				requireFilled(t, c.Nodes[2], w.stop())
			})
		}
	}
}

func TestMasterPausedInARecovery(t *testing.T) {
	c := start(t, 3, cluster.Options{})
	fill(t, c.Nodes[2], 100)
	master, dead := c.Nodes[0], c.Nodes[1]
	var once sync.Once
	reached, proceed := make(chan struct{}), make(chan struct{})
	c.Bucket.SetFault(func(op, _ string) error {
		if op == "commit" && master.Store().Placement().IsFenced(dead.Run()) {
			once.Do(func() { close(reached); <-proceed })
		}
		return nil
	})
	dead.Kill()
	<-reached
	c.Bucket.SetFault(nil)
	master.Pause()
	c.Settle()
	fill(t, c.Nodes[2], 200)

	close(proceed)
	master.Resume()
	<-master.Done()
	_ = master.Leave(t.Context()) // it waits for the recovery to fail
	c.Settle()
	requireFilled(t, c.Nodes[2], 200)
	assert.Equal(t, []int{buckets}, regionCounts(c))
}

func TestCoordinatorOutage(t *testing.T) {
	c := start(t, 3, cluster.Options{Patience: time.Second})
	fill(t, c.Nodes[0], 50)
	c.Coordinator.SetDown(true)
	c.Await("the leases to run out", func() bool {
		return !slices.ContainsFunc(c.Nodes, func(n *clustertest.Node) bool { return n.Alive() == nil })
	})
	_, err := route(c.Nodes[0], "put", row(1, 1))
	require.ErrorIs(t, err, colstore.ErrUnavailable)
	_, err = getHere(c.Nodes[0], row(0, 0))
	require.ErrorIs(t, err, colstore.ErrUnavailable)
	for _, node := range c.Nodes[0].Status(t.Context()).Nodes {
		assert.Equal(t, cluster.Lapsed, node.State)
	}

	c.Coordinator.SetDown(false)
	c.Settle()
	require.Len(t, c.Running(), 3)
	requireFilled(t, c.Nodes[1], 50)
	assert.Zero(t, c.Nodes[0].Stats().Recoveries)
	assert.Positive(t, c.Nodes[0].Stats().FailedRenewals)
}

func TestCoordinatorLosesEverything(t *testing.T) {
	for name, lose := range map[string]func(*clustertest.Coordinator){
		"keys and leases": (*clustertest.Coordinator).Wipe, "keys alone": (*clustertest.Coordinator).DeleteKeys,
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, 2, cluster.Options{})
			fill(t, c.Nodes[0], 50)
			lose(c.Coordinator)
			for _, n := range c.Nodes {
				<-n.Done()
				require.ErrorIs(t, n.Err(), cluster.ErrLeaseLost)
				require.ErrorIs(t, n.Alive(), colstore.ErrUnavailable)
			}
			c.Nodes[0].Stop()
			c.Nodes[1].Kill()
			restarted := c.Restart(c.Nodes[1])
			c.Settle()
			requireFilled(t, restarted, 50)
		})
	}
}

func TestFencedNodeEnds(t *testing.T) {
	c := start(t, 1, cluster.Options{})
	files := segmented.Wrap(c.Bucket)
	other, err := colstore.Open(colstore.Options{Storage: files, Sharing: &colstore.Sharing{
		Name: "127.0.0.1:0#other", Seal: files.Seal,
		Ask: func(context.Context, colstore.Run, []byte) ([]byte, error) { return nil, errors.ErrUnsupported },
	}})
	require.NoError(t, err)
	defer other.Abandon()
	n := c.Nodes[0]
	require.NoError(t, other.Recover(t.Context(), n.Run(), func(string, []byte) colstore.Run { return other.Run() }))
	_ = n.Store().CatchUp(t.Context(), 0) // it may report the fence too
	<-n.Done()
	require.ErrorContains(t, n.Err(), "for dead")
	require.NoError(t, n.Leave(t.Context()))
	assert.Empty(t, c.Coordinator.Entries())
}

func TestRecoveryOutlastsABucketOutage(t *testing.T) {
	c := start(t, 2, cluster.Options{})
	fill(t, c.Nodes[0], 50)
	var refused atomic.Int64
	c.Bucket.SetFault(func(op, _ string) error {
		if op != "commit" {
			return nil
		}
		refused.Add(1)
		return errors.New("the bucket is away")
	})
	c.Nodes[1].Kill()
	c.Await("the recovery to fail", func() bool { return refused.Load() > 2 })
	c.Bucket.SetFault(nil)
	c.Settle()
	requireFilled(t, c.Nodes[0], 50)
}

func TestNodeThatAloneLosesTheBucketGivesWay(t *testing.T) {
	t.Run("when its writes fail", func(t *testing.T) {
		c := start(t, 2, cluster.Options{})
		fill(t, c.Nodes[0], 50)
		c.Coordinator.Freeze() // nobody waits for its lease
		c.Nodes[1].LoseBucket()
		require.Error(t, putHere(t.Context(), c.Nodes[1], row(1, 1)))
		c.Await("its run to end", func() bool { return c.Nodes[1].Err() != nil })
		c.Settle()
		requireFilled(t, c.Nodes[0], 50)
	})
	t.Run("when it is an idle master with a node to recover", func(t *testing.T) {
		c := start(t, 3, cluster.Options{})
		fill(t, c.Nodes[0], 50)
		c.Nodes[0].LoseBucket()
		c.Nodes[1].Kill()
		c.Await("its run to end", func() bool { return c.Nodes[0].Err() != nil })
		c.Settle()
		requireFilled(t, c.Nodes[2], 50)
	})
}

func TestNodesThatAllLoseTheBucketStay(t *testing.T) {
	c := start(t, 2, cluster.Options{})
	fill(t, c.Nodes[0], 50)
	var probes atomic.Int64
	c.Bucket.SetFault(func(_, name string) error {
		if name == cluster.IdentityFile {
			probes.Add(1)
		}
		return errors.New("the bucket is away")
	})
	require.Error(t, putHere(t.Context(), c.Nodes[1], row(1, 1)))
	c.Await("the node to ask the other", func() bool { return probes.Load() > 5 })
	c.Bucket.SetFault(nil)
	fill(t, c.Nodes[0], 100)
	require.Len(t, c.Running(), 2)
}

// This is the way out that docs/cluster.md gives.
func TestDamagedLogIsGivenUpOnlyByHand(t *testing.T) {
	c := start(t, 2, cluster.Options{})
	fill(t, c.Nodes[0], 20)
	dead := c.Nodes[1]
	require.NoError(t, dead.Store().Flush(t.Context()))
	require.NoError(t, putHere(t.Context(), dead, row(1, 100)))
	log := fmt.Sprintf("%d0000000002.log", dead.Run().ID)
	require.NoError(t, c.Bucket.Delete(log+".0000000001"))
	require.NoError(t, storage.WriteFile(c.Bucket, log+".0000000001", []byte("junk")))
	var reads atomic.Int64
	c.Bucket.SetFault(func(op, name string) error {
		if op == "read" && name == log+".0000000001" {
			reads.Add(1)
		}
		return nil
	})
	dead.Kill()
	c.Await("the recovery to fail again", func() bool { return reads.Load() > 2 })
	require.Equal(t, dead, c.Owner(table, row(1, 100)))

	c.Nodes[0].Stop()
	parts, err := storage.ListPrefix(c.Bucket, log)
	require.NoError(t, err)
	require.NoError(t, storage.DeleteAll(c.Bucket, parts))
	restarted := c.Add()
	c.Settle()
	requireFilled(t, restarted, 20)
}

func TestOneBucketWithTwoCoordinators(t *testing.T) {
	c := start(t, 1, cluster.Options{})
	fill(t, c.Nodes[0], 20)
	_, err := clustertest.New(t, 0, clustertest.Options{Bucket: c.Bucket}).Join()
	require.ErrorIs(t, err, cluster.ErrOtherCoordinator)
	c.Settle()
	requireFilled(t, c.Nodes[0], 20)
}

func TestOneCoordinatorWithTwoBuckets(t *testing.T) {
	a := start(t, 1, cluster.Options{})
	b := clustertest.New(t, 1, clustertest.Options{Coordinator: a.Coordinator})
	var ids []string
	for _, n := range []*clustertest.Node{a.Nodes[0], b.Nodes[0]} {
		status := n.Status(t.Context())
		require.Len(t, status.Nodes, 1)
		assert.True(t, status.Nodes[0].Master)
		ids = append(ids, status.ID)
	}
	assert.NotEqual(t, ids[0], ids[1])
}
