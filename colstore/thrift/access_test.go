package thrift

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
	"github.com/halitedb/halite/httpkit"
)

// connect starts a gateway with options, and connects to it.
func connect(t *testing.T, d dialect, svc service.Service, options Options) client {
	listener, done := must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	go func() { done <- New(svc, options).Serve(t.Context(), listener) }()
	conn := must(net.Dial("tcp", listener.Addr().String()))
	t.Cleanup(func() { require.NoError(t, errors.Join(conn.Close(), <-done)) })
	return d.client(t, conn)
}

func TestGrantsAndLabels(t *testing.T) {
	tables, root := newService(t), access.With(t.Context(), access.System)
	guard := access.NewGuard(tables, must(access.OpenPolicy(root, tables)), access.GuardOptions{})
	var who atomic.Pointer[access.Principal]
	c := connect(t, dialect{}, guard, Options{Identify: func(ctx context.Context, _ net.Conn) (context.Context, error) {
		if who.Load() == nil {
			return nil, errors.New("a stranger")
		}
		return access.With(ctx, who.Load()), nil
	}})
	become := func(name string) { who.Store(&access.Principal{Name: name}) }
	grant := func(name string, rights access.Rights) {
		check(guard.Grant(root, access.Grant{Grantee: name, Scope: access.Table("t"), Rights: rights}))
	}
	check(errors.Join(guard.AddLabels(root, "hr"), guard.SetAuths(root, "ann", "hr")))
	grant("ann", access.Read|access.Write)
	grant("bob", access.Write)
	hr := attrs{"VISIBILITY": "\x0a\x02hr"}

	c.wantError("IOError", "a stranger", "getTableNames")
	become("bob")
	c.want("[t]", "getTableNames")
	c.want("", "mutateRow", "t", "a", list{put("f:q", "secret")}, hr)
	c.wantError("IllegalArgument", "not defined", "mutateRow", "t", "a", list{put("f:q", "v")}, attrs{"VISIBILITY": "\x0a\x01x"})
	for _, malformed := range []string{"hr", "", "\x0a\x00", "\x0a\x09hr", "\x0a\x02hr\x0a\x02hr"} {
		c.wantError("IllegalArgument", "VISIBILITY", "mutateRow", "t", "a", list{put("f:q", "v")}, attrs{"VISIBILITY": malformed})
	}
	c.want("", "increment", st{"t", "n", "f:n", int64(1)})
	c.wantError("IOError", "AccessDeniedException: .*bob lacks R", "atomicIncrement", "t", "n", "f:n", int64(1))
	grant("bob", access.Read)
	c.want("[]", "get", "t", "a", "f:q", hr)

	become("ann")
	c.want("[(1=secret 2=1000)]", "get", "t", "a", "f:q")
	c.want("[]", "get", "t", "a", "f:q", attrs{"VISIBILITY": ""})
	id := c.open("scannerOpen", "t", "")
	become("bob")
	c.wantError("IllegalArgument", "no scanner", "scannerGet", id)
	c.wantError("IllegalArgument", "no scanner", "scannerClose", id)
	become("ann")
	require.Contains(t, c.call("scannerGet", id), "secret")
	grant("ann", access.Write)
	c.wantError("IOError", "AccessDeniedException", "scannerGet", id)
	c.want("", "deleteAllRow", "t", "a", hr)
	grant("ann", access.Read)
	c.want("[]", "get", "t", "a", "f:q")
}

func TestLargeRequestsBorrowFromTheBudget(t *testing.T) {
	for _, d := range dialects {
		budget := httpkit.NewBudget(1 << 30)
		svc := &servicetest.BudgetWatcher{Service: newService(t), Budget: budget}
		c := connect(t, d, svc, Options{Budget: budget})
		for _, size := range []int{2 * smallRequest, usualRequest + 1, 1} {
			c.want("", "mutateRow", "t", "a", list{put("f:q", strings.Repeat("x", size))})
			require.Equal(t, size > smallRequest, svc.Used.Load() >= int64(expansion*size), "%+v, %d bytes", d, size)
			require.Zero(t, budget.Used())
		}
	}
}

func TestUnframedRequestsBorrowInProportion(t *testing.T) {
	conn, peer := net.Pipe()
	defer conn.Close()
	defer peer.Close()
	const roomy, tight = 4 << 30, 256 << 20

	budget := httpkit.NewBudget(roomy)
	memory := allowance{ctx: t.Context(), budget: budget, conn: conn}
	require.NoError(t, memory.take(usualRequest))
	for read := usualRequest + 1<<20; read <= maxRequestSize; read += 1 << 20 {
		require.NoError(t, memory.take(1<<20))
		require.GreaterOrEqual(t, budget.Used(), int64(expansion*read))
		require.LessOrEqual(t, budget.Used(), int64(2*expansion*read))
	}
	memory.release()
	require.Zero(t, budget.Used())

	// Requests that are in each other's way take turns, and all get through.
	budget = httpkit.NewBudget(tight)
	var requests errgroup.Group
	for range 4 {
		requests.Go(func() (err error) {
			memory := allowance{ctx: t.Context(), budget: budget, conn: conn}
			defer memory.release()
			for memory.read < maxRequestSize && err == nil {
				err = memory.take(1 << 20)
			}
			return err
		})
	}
	require.NoError(t, requests.Wait())
	require.Zero(t, budget.Used())
}

func TestAStrangerBorrowsNothing(t *testing.T) {
	for _, d := range dialects {
		c := connect(t, d, newService(t), Options{
			Budget:   httpkit.NewBudget(1 << 30),
			Identify: func(context.Context, net.Conn) (context.Context, error) { return nil, errors.New("a stranger") },
		})
		c.wantError("IOError", "a stranger", "mutateRow", "t", "a", list{put("f:q", strings.Repeat("x", 2*smallRequest))})
	}
	budget, stranger := httpkit.NewBudget(1<<30), errors.New("a stranger")
	memory := allowance{ctx: t.Context(), budget: budget, conn: &net.TCPConn{}, refusal: stranger, frame: maxRequestSize}
	require.NoError(t, memory.take(smallRequest))
	require.ErrorIs(t, memory.take(1), stranger)
	require.Zero(t, budget.Used())
}

func FuzzAttributes(f *testing.F) {
	f.Add([]byte("\x0a\x02hr\x0a\x00"))
	f.Fuzz(func(t *testing.T, value []byte) {
		var a attributes
		a.set(visibilityKey, value)
		require.NotNil(t, a.texts)
		require.LessOrEqual(t, len(strings.Join(a.texts, "")), len(value))
	})
}
