//go:build unix

package e2e_test

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/colstore/storage/s3/s3test"
	"github.com/halitedb/halite/e2e/internal/harness"
)

// Each case has a cluster of its own, under traffic. None may lose an acknowledged write,
// give a partial or stale answer, or fail with anything but 503.
func TestChaos(t *testing.T) {
	t.Parallel()
	store := s3test.Start(t)
	// The cases mostly wait for leases, so more run at once than t.Parallel would allow.
	var cases errgroup.Group
	cases.SetLimit(4)
	f := func(name string, nodes int, upset func(*testing.T, *harness.Cluster, *traffic), flags ...string) {
		cases.Go(func() error {
			t.Run(name, func(t *testing.T) {
				c := harness.NewCluster(t, store, flags...)
				c.Grow(nodes)
				tr := startTraffic(t, c)
				upset(t, c, tr)
				tr.verify()
			})
			return nil
		})
	}
	f("bucket", 3, bucketFailsAndCrawls)
	f("etcd", 3, etcdIsAwayThenWiped)
	f("cut off", 3, nodeIsCutOffFromTheBucket)
	f("pause", 3, nodePausesPastItsLease)
	f("rolling restart", 3, nodesRestartInTurn, "--region-split-size", "16KiB")
	f("master", 3, masterDiesWhileSplitting, "--region-split-size", "16KiB")
	f("kill", 3, machineIsLost)
	f("growth", 1, oneNodeBecomesThree)
	_ = cases.Wait() // the cases report to t
}

func machineIsLost(_ *testing.T, c *harness.Cluster, tr *traffic) {
	master, victim := c.Master()
	victim.Destroy()
	tr.awaitService(master, "kill -9", time.Now())
	victim.Start()
}

func nodePausesPastItsLease(t *testing.T, c *harness.Cluster, tr *traffic) {
	victim, other := c.Master()
	tables := victim.Tables()
	victim.Signal(syscall.SIGSTOP)
	tr.awaitService(other, "SIGSTOP", time.Now())
	tr.sendTo(other.Client)
	tr.goOn()

	// These wait in its socket, and are the first that it sees on waking with old data.
	var waiting sync.WaitGroup
	for _, table := range tr.rows.tables {
		waiting.Go(func() { _ = tr.rows.read(t.Context(), tables, table) })
		waiting.Go(func() { _ = tr.rows.write(t.Context(), tables, table) })
	}
	waiting.Go(func() { assert.NotErrorIs(t, tr.samples.Query(victim.Client), harness.ErrWrongAnswer) })
	time.Sleep(pace)
	victim.Signal(syscall.SIGCONT)
	woke := time.Now()
	waiting.Wait()
	tr.sendTo(c.Site().Client)
	tr.awaitService(victim, "SIGCONT, on the node that was paused", woke)
	require.Contains(t, victim.Output(), "joined the cluster again")
}

// masterDiesWhileSplitting kills it when a split is in the bucket, but it has not heard so.
func masterDiesWhileSplitting(t *testing.T, c *harness.Cluster, tr *traffic) {
	master, other := c.Master()
	var dropped atomic.Bool
	master.Bucket.SetFunc(func(r *http.Request) s3test.Fault {
		if !strings.Contains(r.URL.Path, "manifest") {
			return s3test.Fault{}
		}
		if dropped.Load() {
			master.Kill()
			return s3test.Fault{Status: http.StatusServiceUnavailable}
		}
		return s3test.Fault{DropReply: r.Method == http.MethodPut && dropped.CompareAndSwap(false, true)}
	})
	table, tables := tr.rows.tables[slices.Index(c.Nodes, master)], master.Tables()
	for key := byte('a'); tables.Split(t.Context(), table, []byte{key}) == nil; key++ {
		require.Less(t, key, byte('z'), "the master wrote no manifest")
	}
	require.True(t, dropped.Load())
	master.Destroy()
	tr.awaitService(other, "the master's death", time.Now())

	require.NoError(t, other.Tables().Split(t.Context(), table, []byte("zz")))
	for _, name := range []string{table, "tsdb"} {
		regions := other.Regions(name)
		for i, r := range regions {
			require.Equal(t, r.End, regions[(i+1)%len(regions)].Start, "regions must cover the table once")
		}
	}
	master.Bucket.Set(s3test.Fault{})
	master.Start()
}

func etcdIsAwayThenWiped(t *testing.T, c *harness.Cluster, tr *traffic) {
	c.Etcd.Kill()
	for _, n := range c.Nodes {
		awaitUnready(t, n.Server)
	}
	awaitUnavailable(t, func() error { return writeEverywhere(c.Nodes[0].Client) })
	c.Etcd.Restart()
	tr.awaitService(c.Nodes[1], "etcd's return", time.Now())
	tr.goOn()

	c.Etcd.Wipe()
	c.Etcd.Restart()
	wiped := time.Now()
	for _, n := range c.Nodes {
		n.AwaitOutput(`(joined the cluster again)`)
	}
	tr.awaitService(c.Nodes[2], "etcd's return with nothing in it", wiped)
}

func nodeIsCutOffFromTheBucket(t *testing.T, c *harness.Cluster, tr *traffic) {
	victim, other := c.Master()
	victim.Bucket.Set(s3test.Fault{Status: http.StatusBadGateway})
	tr.awaitService(other, "the cut", time.Now())
	awaitUnready(t, victim.Server)
	victim.Bucket.Set(s3test.Fault{})
	tr.awaitService(victim, "its end, on the node that was cut off", time.Now())
}

func bucketFailsAndCrawls(t *testing.T, c *harness.Cluster, tr *traffic) {
	set := func(choose func(*http.Request) s3test.Fault) {
		for _, n := range c.Nodes {
			n.Bucket.SetFunc(choose)
		}
	}
	set(func(*http.Request) s3test.Fault { return s3test.Fault{Status: http.StatusInternalServerError} })
	awaitUnavailable(t, func() error { return writeEverywhere(c.Nodes[0].Client) })

	var requests atomic.Int64
	set(func(*http.Request) s3test.Fault {
		return map[int64]s3test.Fault{0: {Status: http.StatusServiceUnavailable}, 4: {DropReply: true}}[requests.Add(1)%9]
	})
	tr.awaitService(c.Nodes[1], "the bucket's return, still failing two requests in nine", time.Now())
	tr.goOn()

	set(func(*http.Request) s3test.Fault { return s3test.Fault{Delay: 200 * time.Millisecond} })
	tr.goOn()
	set(func(*http.Request) s3test.Fault { return s3test.Fault{} })
}

func nodesRestartInTurn(t *testing.T, c *harness.Cluster, tr *traffic) {
	for i, n := range c.Nodes {
		next, signalled := c.Nodes[(i+1)%len(c.Nodes)], time.Now()
		n.Stop()
		status, err := next.Status()
		require.NoError(t, err)
		for _, r := range status.Regions {
			require.NotContains(t, []string{"", n.Address}, r.Owner, "a region of %s was not handed over", r.Table)
		}
		tr.awaitService(next, "SIGTERM", signalled)
		n.Start()
		tr.goOn()
	}
}

// oneNodeBecomesThree counts the samples that each node's regions take, and does not rely
// on the rates by which the master goes.
func oneNodeBecomesThree(t *testing.T, c *harness.Cluster, tr *traffic) {
	began := time.Now()
	c.Grow(3)
	harness.Eventually(t, func() error {
		before := c.Nodes[0].Regions("tsdb")
		tr.goOn()
		after, taken, total := c.Nodes[0].Regions("tsdb"), map[string]int64{}, int64(0)
		if !slices.EqualFunc(before, after, func(a, b harness.Region) bool { return a.Start == b.Start && a.Node == b.Node }) {
			return errors.New("regions are still moving")
		}
		for i, r := range after {
			taken[r.Node] += r.Writes - before[i].Writes
			total += r.Writes - before[i].Writes
		}
		ratio := float64(slices.Max(slices.Collect(maps.Values(taken)))) * 3 / float64(total)
		if ratio > 1.3 {
			return fmt.Errorf("the nodes take %v", taken)
		}
		t.Logf("the busiest node takes %.2f times the mean, %v after the second was started", ratio, time.Since(began).Round(time.Second))
		return nil
	})
}
