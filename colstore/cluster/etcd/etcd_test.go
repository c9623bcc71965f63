package etcd

import (
	"context"
	"errors"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/etcd/etcdtest"
)

func dial(t *testing.T, options Options) *Coordinator {
	t.Helper()
	c, err := Dial(t.Context(), options)
	require.NoError(t, err)
	t.Cleanup(c.Close)
	return c
}

// grant returns a lease that holds a key, whose value is its name.
func grant(t *testing.T, c *Coordinator, ttl time.Duration, key string) cluster.Lease {
	t.Helper()
	l, err := c.Grant(t.Context(), ttl)
	require.NoError(t, err)
	require.NoError(t, l.Put(t.Context(), key, key))
	require.NoError(t, l.Renew(t.Context()))
	return l
}

func values(t *testing.T, c *Coordinator, prefix string) (all []string) {
	t.Helper()
	entries, err := c.List(t.Context(), prefix)
	require.NoError(t, err)
	for _, e := range entries {
		all = append(all, e.Value)
	}
	return all
}

func briefly(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
	t.Cleanup(cancel)
	return ctx
}

// renewOnceBack returns the outcome of the first renewal that etcd answers.
func renewOnceBack(t *testing.T, l cluster.Lease) (err error) {
	require.Eventually(t, func() bool {
		err = l.Renew(briefly(t))
		return err == nil || errors.Is(err, cluster.ErrLeaseLost)
	}, time.Minute, 10*time.Millisecond)
	return err
}

// The oldest key is the master's, so their order is the election.
func TestKeysAreListedByAgeAndEndWithTheirLease(t *testing.T) {
	t.Parallel()
	ctx, c := t.Context(), dial(t, Options{Endpoints: []string{etcdtest.FreeAddress(t), etcdtest.Start(t).Address}})
	oldest, middle := grant(t, c, time.Hour, "a/z"), grant(t, c, time.Hour, "a/m")
	grant(t, c, time.Hour, "a/a")
	grant(t, c, time.Hour, "b/other")
	require.NoError(t, oldest.Put(ctx, "a/z", "changed"))
	now, err := c.client.Get(ctx, "a/z")
	require.NoError(t, err)
	_, err = c.client.Compact(ctx, now.Header.Revision, clientv3.WithCompactPhysical())
	require.NoError(t, err)
	require.Equal(t, []string{"changed", "a/m", "a/a"}, values(t, c, "a/"))

	require.NoError(t, middle.Delete(ctx, "a/m"))
	require.NoError(t, middle.Delete(ctx, "a/m"))
	require.NoError(t, middle.Put(ctx, "a/m", "again"))
	require.NoError(t, oldest.Revoke(ctx))
	require.NoError(t, oldest.Revoke(ctx))
	require.Equal(t, []string{"a/a", "again"}, values(t, c, "a/"))
	require.ErrorIs(t, oldest.Renew(ctx), cluster.ErrLeaseLost)
	require.ErrorIs(t, oldest.Put(ctx, "a/z", "back"), cluster.ErrLeaseLost)
}

func TestLeaseRunsOutUnlessRenewed(t *testing.T) {
	t.Parallel()
	c := dial(t, Options{Endpoints: []string{etcdtest.Start(t).Address}})
	granted, err := c.Grant(t.Context(), 2500*time.Millisecond)
	require.NoError(t, err)
	state, err := c.client.TimeToLive(t.Context(), granted.(*lease).id)
	require.NoError(t, err)
	require.EqualValues(t, 3, state.GrantedTTL, "never less than was asked for")

	renewed, left := grant(t, c, 4*time.Second, "renewed"), grant(t, c, 4*time.Second, "left")
	for len(values(t, c, "left")) > 0 {
		require.NoError(t, renewed.Renew(t.Context()))
		time.Sleep(50 * time.Millisecond)
	}
	require.ErrorIs(t, left.Renew(t.Context()), cluster.ErrLeaseLost)
	require.Equal(t, []string{"renewed"}, values(t, c, "re"))
}

func TestLeaseOutlivesAnOutageButNotAWipe(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t)
	c := dial(t, Options{Endpoints: []string{"http://" + server.Address}})
	l := grant(t, c, time.Hour, "node")

	server.Kill()
	for range 2 { // on the old stream, and without one
		err := l.Renew(briefly(t))
		require.Error(t, err)
		require.NotErrorIs(t, err, cluster.ErrLeaseLost)
	}
	_, err := c.List(briefly(t), "node")
	require.Error(t, err)
	_, err = Dial(briefly(t), Options{Endpoints: []string{server.Address}})
	require.ErrorContains(t, err, "cannot reach etcd at "+server.Address)
	server.Restart()
	require.NoError(t, renewOnceBack(t, l))
	require.Equal(t, []string{"node"}, values(t, c, "node"))

	server.Wipe()
	server.Restart()
	require.ErrorIs(t, renewOnceBack(t, l), cluster.ErrLeaseLost)
	grant(t, c, time.Hour, "node again")
	require.Equal(t, []string{"node again"}, values(t, c, "node"))
}

func TestUserNeedsOnlyItsPrefix(t *testing.T) {
	t.Parallel()
	ctx, endpoints := t.Context(), []string{etcdtest.Start(t, "--bcrypt-cost", "4").Address}
	anonymous := dial(t, Options{Endpoints: endpoints})
	must := func(_ any, err error) { require.NoError(t, err) }
	for _, name := range []string{"root", "halite"} {
		must(anonymous.client.UserAdd(ctx, name, "secret"))
		must(anonymous.client.RoleAdd(ctx, name))
		must(anonymous.client.UserGrantRole(ctx, name, name))
	}
	must(anonymous.client.RoleGrantPermission(ctx, "halite", "halite/", clientv3.GetPrefixRangeEnd("halite/"), clientv3.PermissionType(clientv3.PermReadWrite)))
	must(anonymous.client.AuthEnable(ctx))

	_, err := anonymous.List(ctx, "halite/")
	require.ErrorContains(t, err, "user name is empty")
	_, err = Dial(ctx, Options{Endpoints: endpoints, User: "halite", Password: "wrong"})
	require.ErrorContains(t, err, "authentication failed")
	c := dial(t, Options{Endpoints: endpoints, User: "halite", Password: "secret"})
	l := grant(t, c, time.Hour, "halite/node")
	require.Equal(t, []string{"halite/node"}, values(t, c, "halite/"))
	require.NoError(t, l.Revoke(ctx))
}

// relay stands for a member. It passes connections on to address until it is silenced,
// and then swallows what they send.
func relay(t *testing.T, address string, silent *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	pass := func(to, from net.Conn) {
		defer to.Close()
		for buffer := make([]byte, 1<<12); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			if !silent.Load() {
				_, _ = to.Write(buffer[:n]) // the other direction's read fails too
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", address); err == nil {
				go pass(client, server)
				go pass(server, client)
			}
		}
	}()
	return listener.Addr().String()
}

func TestASilentMemberFailsNoRequest(t *testing.T) {
	t.Parallel()
	var silent [3]atomic.Bool
	server, endpoints := etcdtest.Start(t), make([]string, len(silent))
	for i := range endpoints {
		endpoints[i] = relay(t, server.Address, &silent[i])
	}
	c := dial(t, Options{Endpoints: endpoints})
	l := grant(t, c, time.Hour, "node")
	for _, member := range []int{0, 1} {
		silent[member].Store(true)
		for range 6 {
			require.NoError(t, l.Renew(t.Context()))
			require.Equal(t, []string{"node"}, values(t, c, "node"))
		}
	}
}
