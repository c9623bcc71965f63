package auth

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/routed"
	"github.com/halitedb/halite/httpkit"
)

func TestNodesThatRaceKeepOneAdmin(t *testing.T) {
	var services []*routed.Service
	c := clustertest.New(t, 3, clustertest.Options{Setup: func(n *clustertest.Node) { services = append(services, routed.New(n.Node)) }})
	var nodes []*Users
	for _, tables := range services {
		policy, err := access.OpenSharedPolicy(t.Context(), tables, tables)
		require.NoError(t, err)
		t.Cleanup(policy.Close)
		users, err := OpenUsers(t.Context(), tables, policy)
		require.NoError(t, err)
		nodes = append(nodes, users)
	}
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
