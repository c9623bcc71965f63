package auth

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/routed"
	"github.com/halitedb/halite/httpkit"
)

func openCluster(t *testing.T, n int) (_ *clustertest.Cluster, nodes []*Users) {
	var services []*routed.Service
	c := clustertest.New(t, n, clustertest.Options{Setup: func(n *clustertest.Node) { services = append(services, routed.New(n.Node)) }})
	for _, tables := range services {
		policy, err := access.OpenSharedPolicy(t.Context(), tables, tables)
		require.NoError(t, err)
		t.Cleanup(policy.Close)
		users, err := OpenUsers(t.Context(), tables, policy)
		require.NoError(t, err)
		nodes = append(nodes, users)
	}
	return c, nodes
}

func TestNodesThatRaceKeepOneAdmin(t *testing.T) {
	c, nodes := openCluster(t, 3)
	race := func(change Change) (firsts, failures int) {
		var mu sync.Mutex
		var racers sync.WaitGroup
		for i, users := range nodes {
			change.User = fmt.Sprint("user", i)
			own := change
			racers.Go(func() {
				outcome, err := users.Apply(t.Context(), own)
				mu.Lock()
				defer mu.Unlock()
				if err != nil {
					failures++
				} else if outcome.First {
					firsts++
				}
			})
		}
		racers.Wait()
		return firsts, failures
	}

	firsts, failures := race(Change{Op: Add, Admin: new(true), AddToken: "a", Metrics: new(access.Read)})
	require.Equal(t, []int{1, 0}, []int{firsts, failures})
	for _, users := range nodes {
		require.Len(t, users.List(), 3)
	}
	_, failures = race(Change{Op: Remove})
	require.Equal(t, 1, failures)
	for _, users := range nodes {
		require.Len(t, users.List(), 1)
		require.Len(t, users.policy.Grants(), 1, "the admin who stays keeps its grant")
	}

	c.Nodes[2].Kill()
	var rc fasthttp.RequestCtx
	NewGate(nodes[2], GateOptions{}).Guard(httpkit.Read, httpkit.RefuseInText, nil)(&rc)
	require.Equal(t, fasthttp.StatusServiceUnavailable, rc.Response.StatusCode(), "a node that may have missed a change")
}

// loseEtcd returns once the first node is without its lease.
func loseEtcd(c *clustertest.Cluster) {
	c.Coordinator.SetDown(true)
	c.Await("the lease to run out", func() bool { return c.Nodes[0].Alive() != nil })
}

func TestOperatorsAreLetInByTheLastKnownGrants(t *testing.T) {
	c, nodes := openCluster(t, 1)
	users, tokens := nodes[0], map[string]string{"nobody": "wrong"}
	for _, change := range []Change{{User: "root", Admin: new(true)}, {User: "reader", Metrics: new(access.Read)}} {
		change.Op, change.AddToken = Add, "a"
		outcome, err := users.Apply(t.Context(), change)
		require.NoError(t, err)
		tokens[change.User] = outcome.Token
	}
	strict := NewGate(users, GateOptions{})
	status := func(gate *Gate, user string, need httpkit.Access) int {
		rc := request("127.0.0.1", "Bearer "+tokens[user])
		gate.Guard(need, httpkit.RefuseInText, func(*fasthttp.RequestCtx) {})(rc)
		return rc.Response.StatusCode()
	}
	expectLastKnown := func() {
		gate := strict.LastKnown()
		require.Equal(t, fasthttp.StatusOK, status(gate, "root", httpkit.Operate))
		require.Equal(t, fasthttp.StatusOK, status(gate, "reader", httpkit.Read))
		require.Equal(t, fasthttp.StatusForbidden, status(gate, "reader", httpkit.Operate))
		require.Equal(t, fasthttp.StatusUnauthorized, status(gate, "nobody", httpkit.Read))
		require.Equal(t, fasthttp.StatusServiceUnavailable, status(strict, "root", httpkit.Read))
	}

	loseEtcd(c)
	expectLastKnown()
	require.Error(t, users.policy.Publish(t.Context(), TableName))
	require.Error(t, users.policy.Current())
	expectLastKnown()
}

type loopbackConn struct{ net.Conn }

func (loopbackConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)} }

func TestTelnetWaitsForTheLease(t *testing.T) {
	c, nodes := openCluster(t, 1)
	_, err := nodes[0].Apply(t.Context(), Change{Op: Add, User: "root", Admin: new(true), AddToken: "a"})
	require.NoError(t, err)
	gate := NewGate(nodes[0], GateOptions{Trusted: []Trust{{netip.MustParsePrefix("127.0.0.0/8"), "root"}}})

	loseEtcd(c)
	retries, permitted := c.Nodes[0].Stats().Retries, make(chan error, 1)
	go func() { permitted <- gate.PermitConn(loopbackConn{}, httpkit.Write) }()
	c.Await("a second try", func() bool { return c.Nodes[0].Stats().Retries > retries || len(permitted) > 0 })
	c.Coordinator.SetDown(false)
	require.NoError(t, <-permitted)
}
