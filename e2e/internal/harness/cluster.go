package harness

import (
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/etcd/etcdtest"
	"github.com/halitedb/halite/colstore/storage/s3/s3test"
)

// Site is one server or the nodes of a cluster, with a client that asks each in turn.
type Site struct {
	*Client
	Servers []Server
}

// NewSite returns the site of the given servers.
func NewSite(t testing.TB, servers ...Server) Site {
	var addresses []string
	for _, s := range servers {
		addresses = append(addresses, s.Address)
	}
	return Site{NewClient(t, addresses...), servers}
}

// Server returns the i-th server, counting round.
func (s Site) Server(i int) Server { return s.Servers[i%len(s.Servers)] }

// Stop stops one server after another, and requires clean exits.
func (s Site) Stop() {
	for _, server := range s.Servers {
		server.Stop()
	}
}

// Cluster is real binaries on a real etcd and MinIO.
type Cluster struct {
	Etcd   *etcdtest.Server
	Store  s3test.Endpoint
	Prefix string // in s3test.Bucket
	Flags  []string
	Nodes  []*Node

	t testing.TB
}

// Node is a place in a cluster, which keeps its address from one process to the next.
type Node struct {
	Server
	Cache  string        // its --data
	Bucket *s3test.Proxy // its own way to the store

	cluster *Cluster
	address string
}

var prefixes atomic.Int64

// NewCluster returns a cluster that has no nodes yet, on an etcd of its own and a new
// prefix of the store.
func NewCluster(t testing.TB, store s3test.Endpoint, flags ...string) *Cluster {
	t.Helper()
	return &Cluster{Etcd: etcdtest.Start(t), Store: store, Prefix: fmt.Sprint("cluster", prefixes.Add(1)), Flags: flags, t: t}
}

// Grow starts nodes until there are n, and waits until each has regions of samples.
func (c *Cluster) Grow(n int) Site {
	c.t.Helper()
	for len(c.Nodes) < n {
		c.Add()
	}
	c.AwaitSpread()
	return c.Site()
}

// Add starts another node, and waits until it is ready.
func (c *Cluster) Add() *Node {
	c.t.Helper()
	n := &Node{Cache: c.t.TempDir(), Bucket: c.Store.Proxy(c.t), cluster: c, address: etcdtest.FreeAddress(c.t)}
	n.Start()
	c.Nodes = append(c.Nodes, n)
	return n
}

// Launch starts a process in the node's place, and does not wait for it.
func (n *Node) Launch(flags ...string) *Process {
	c := n.cluster
	c.t.Helper()
	cmd := Halite(c.t, slices.Concat([]string{
		"serve", "--data", n.Cache, "--listen", n.address, "--etcd", c.Etcd.Address, "--storage", s3test.URL(c.Prefix),
	}, c.Flags, flags)...)
	cmd.Env = n.Bucket.Env()
	return Launch(c.t, cmd)
}

// Start starts a node that is not running, and waits until it is ready.
func (n *Node) Start(flags ...string) {
	n.cluster.t.Helper()
	n.Server = awaitServer(n.Launch(flags...))
}

// Destroy is the loss of the machine: kill -9, with the cache wiped.
func (n *Node) Destroy() {
	n.Kill()
	require.NoError(n.cluster.t, os.RemoveAll(n.Cache))
}

// Site returns all the nodes, running or not.
func (c *Cluster) Site() Site {
	var servers []Server
	for _, n := range c.Nodes {
		servers = append(servers, n.Server)
	}
	return NewSite(c.t, servers...)
}

// Status asks a node about the cluster.
func (n *Node) Status() (status cluster.Status, err error) {
	err = n.TryJSON("/api/admin/cluster", &status)
	return status, err
}

// Master returns the node that is the master, and another.
func (c *Cluster) Master() (master, other *Node) {
	c.t.Helper()
	Eventually(c.t, func() error {
		status, err := c.Nodes[0].Status()
		for _, told := range status.Nodes {
			if i := slices.IndexFunc(c.Nodes, func(n *Node) bool { return n.Address == told.Address }); i >= 0 && told.Master {
				master, other = c.Nodes[i], c.Nodes[(i+1)%len(c.Nodes)]
				return nil
			}
		}
		return fmt.Errorf("no master among %+v (error: %w)", status.Nodes, err)
	})
	return master, other
}

// AwaitSpread waits until the nodes, and no others, are serving, and each has regions of samples.
func (c *Cluster) AwaitSpread() {
	c.t.Helper()
	Eventually(c.t, func() error {
		status, err := c.Nodes[0].Status()
		if err != nil {
			return err
		}
		owners := map[string]int{}
		for _, r := range status.Regions {
			if r.Table == "tsdb" || r.Owner == "" {
				owners[r.Owner]++
			}
		}
		allServe := !slices.ContainsFunc(status.Nodes, func(n cluster.NodeStatus) bool { return n.State != cluster.Serving })
		if !allServe || len(status.Nodes) != len(c.Nodes) || len(owners) != len(c.Nodes) || owners[""] > 0 {
			return fmt.Errorf("regions of samples are %v, and nodes %+v", owners, status.Nodes)
		}
		return nil
	})
}
