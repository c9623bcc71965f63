package access_test

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/routed"
	"github.com/halitedb/halite/colstore/service"
)

// member is a node's policy and guard. While it is blind, it cannot scan the policy's table.
type member struct {
	*routed.Service
	blind  atomic.Bool
	policy *access.Policy
	guard  *access.Guard
}

func (m *member) Scan(ctx context.Context, table string, scan service.Scan) (service.Scanner, error) {
	if m.blind.Load() {
		return nil, errors.New("out of reach")
	}
	return m.Service.Scan(ctx, table, scan)
}

func newMembers(t *testing.T) (_ *clustertest.Cluster, members []*member) {
	c := clustertest.New(t, 3, clustertest.Options{Setup: func(n *clustertest.Node) {
		members = append(members, &member{Service: routed.New(n.Node)})
	}})
	for _, m := range members {
		m.policy = must(access.OpenSharedPolicy(t.Context(), m, m))
		m.guard = access.NewGuard(m, m.policy, access.GuardOptions{})
		t.Cleanup(m.policy.Close)
	}
	require.NoError(t, members[0].CreateTable(t.Context(), schema("t")))
	return c, members
}

func (m *member) mayRead(t *testing.T, user string) error {
	return errorOf(m.guard.Get(access.With(t.Context(), principal(user)), "t", service.Read{}, []byte("r")))
}

func (m *member) give(t *testing.T, user string, rights access.Rights, scope access.Scope) error {
	return m.guard.Grant(access.With(t.Context(), principal("root")), access.Grant{Grantee: user, Scope: scope, Rights: rights})
}

func TestAChangeHoldsOnEveryNodeWhenItReturns(t *testing.T) {
	c, members := newMembers(t)
	require.NoError(t, members[0].give(t, "ann", access.Read, access.Table("t")))
	for _, m := range members {
		require.NoError(t, m.mayRead(t, "ann"))
	}
	c.Nodes[0].Kill() // with the policy's table
	require.NoError(t, members[1].give(t, "ann", 0, access.Table("t")))
	for _, m := range members[1:] {
		require.ErrorIs(t, m.mayRead(t, "ann"), access.ErrDenied)
	}
}

func TestANodeThatCannotReadAChangeGivesNoRightUntilItCan(t *testing.T) {
	t.Parallel()
	_, members := newMembers(t)
	require.NoError(t, members[0].give(t, "ann", access.Read, access.Table("t")))
	members[1].blind.Store(true)
	require.NoError(t, members[0].give(t, "ann", 0, access.Table("t")))
	for _, user := range []string{"ann", "root"} {
		require.ErrorIs(t, members[1].mayRead(t, user), colstore.ErrUnavailable)
	}
	members[1].blind.Store(false)
	require.Eventually(t, func() bool { return members[1].mayRead(t, "root") == nil }, time.Minute, 20*time.Millisecond)
	require.ErrorIs(t, members[1].mayRead(t, "ann"), access.ErrDenied)
}

func TestAChangeThatWasNotAnnouncedIsFound(t *testing.T) {
	t.Parallel()
	_, members := newMembers(t)
	silent := must(access.OpenPolicy(t.Context(), members[0]))
	require.NoError(t, silent.Grant(t.Context(), access.Grant{Grantee: "ann", Scope: access.Table("t"), Rights: access.Read}))
	require.Eventually(t, func() bool { return members[2].mayRead(t, "ann") == nil }, time.Minute, 20*time.Millisecond)
}

func TestNoGrantOutlivesATableDroppedOnAnotherNode(t *testing.T) {
	_, members := newMembers(t)
	root := access.With(t.Context(), principal("root"))
	for range 8 {
		require.NoError(t, members[0].guard.CreateTable(root, schema("u")))
		require.NoError(t, members[0].guard.Do(root, "u", service.Disable))
		var racers sync.WaitGroup
		racers.Go(func() { assert.NoError(t, members[1].guard.Do(root, "u", service.Drop)) })
		racers.Go(func() {
			if err := members[2].give(t, "ann", access.Read, access.Table("u")); err != nil {
				assert.ErrorIs(t, err, colstore.ErrNoTable)
			}
		})
		racers.Wait()
		require.Empty(t, members[0].policy.Grants())
	}
}
