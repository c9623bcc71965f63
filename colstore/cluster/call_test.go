package cluster_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/cluster"
	"github.com/halitedb/halite/colstore/cluster/clustertest"
	"github.com/halitedb/halite/colstore/storage"
)

func echo(_ context.Context, request, reply []byte) ([]byte, error) {
	return append(reply, request...), nil
}

func pair(t testing.TB, options cluster.Options) (c *clustertest.Cluster, caller, callee *clustertest.Node) {
	c = clustertest.New(t, 2, clustertest.Options{Node: options, Setup: func(n *clustertest.Node) { n.Handle("echo", echo) }})
	c.Settle()
	return c, c.Nodes[0], c.Nodes[1]
}

// serveWaiting adds the method "wait", and tells when a call of it has begun and ended.
func serveWaiting(n *clustertest.Node) (begun, ended chan struct{}) {
	begun, ended = make(chan struct{}), make(chan struct{})
	n.Handle("wait", func(ctx context.Context, _, _ []byte) ([]byte, error) {
		defer close(ended)
		close(begun)
		<-ctx.Done()
		return nil, ctx.Err()
	})
	return begun, ended
}

func callInBackground(ctx context.Context, from, to *clustertest.Node, method string) <-chan error {
	result := make(chan error, 1)
	go func() {
		_, err := from.Call(ctx, to.Run(), method, nil, nil)
		result <- err
	}()
	return result
}

func TestCall(t *testing.T) {
	c, caller, _ := pair(t, cluster.Options{})
	errOwn := errors.New("a package's own")
	for _, callee := range c.Nodes {
		callee.CarryErrors(errOwn)
		call := func(method string, request []byte) ([]byte, error) {
			return caller.Call(t.Context(), callee.Run(), method, request, []byte("before"))
		}
		for _, size := range []int{0, 1, 20_000, 5 << 20} {
			request := bytes.Repeat([]byte{7}, size)
			answer, err := call("echo", request)
			require.NoError(t, err)
			require.True(t, bytes.Equal(append([]byte("before"), request...), answer))
		}

		failWith := func(cause error) error {
			callee.Handle("fail", func(context.Context, []byte, []byte) ([]byte, error) { return nil, fmt.Errorf("step: %w", cause) })
			_, err := call("fail", nil)
			require.EqualError(t, err, "step: "+cause.Error())
			return err
		}
		for _, sentinel := range []error{errOwn, colstore.ErrNotOwner, colstore.ErrNoTable, colstore.ErrOverloaded} {
			require.ErrorIs(t, failWith(sentinel), sentinel)
			require.NotErrorIs(t, failWith(sentinel), colstore.ErrInvalid)
		}
		require.NotErrorIs(t, failWith(cluster.ErrUnreachable), cluster.ErrUnreachable, "the handler has run")
		require.ErrorIs(t, failWith(cluster.ErrUnreachable), colstore.ErrUnavailable)
		var damage *storage.CorruptionError
		require.ErrorAs(t, failWith(&storage.CorruptionError{File: "f", Offset: 3, Cause: io.EOF}), &damage)
		assert.Equal(t, "f", damage.File)

		callee.Handle("panic", func(context.Context, []byte, []byte) ([]byte, error) { panic("a bug") })
		_, err := call("panic", nil)
		require.ErrorContains(t, err, "by a bug")
		_, err = call("unknown", nil)
		require.ErrorIs(t, err, cluster.ErrUnreachable)
		_, err = call("echo", nil)
		require.NoError(t, err)
	}
	_, err := caller.Call(t.Context(), c.Nodes[1].Run(), "echo", make([]byte, cluster.MaxMessageSize+1), nil)
	require.ErrorIs(t, err, colstore.ErrInvalid)
	_, err = caller.Call(t.Context(), colstore.Run{}, "echo", nil, nil)
	require.ErrorIs(t, err, colstore.ErrNotOwner)
}

func TestCalleeKnowsTheCallersManifest(t *testing.T) {
	c := start(t, 2, cluster.Options{})
	for i := range 10 {
		from, to := c.Nodes[i%2], c.Nodes[1-i%2]
		require.NoError(t, from.Move(t.Context(), table, row(0, 0), to.Run()))
		_, err := from.Call(t.Context(), to.Run(), "put", row(0, i), nil)
		require.NoError(t, err)
	}
}

func TestCallThatIsUnderWay(t *testing.T) {
	check := func(name string, options cluster.Options, want error, event func(caller, callee *clustertest.Node, cancel func())) {
		t.Run(name, func(t *testing.T) {
			_, caller, callee := pair(t, options)
			begun, ended := serveWaiting(callee)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			result := callInBackground(ctx, caller, callee, "wait")
			<-begun
			event(caller, callee, cancel)
			require.ErrorIs(t, <-result, want)
			callee.Resume()
			<-ended
		})
	}
	check("is cancelled", cluster.Options{}, context.Canceled, func(_, _ *clustertest.Node, cancel func()) { cancel() })
	check("loses its callee", cluster.Options{}, cluster.ErrInterrupted, func(_, callee *clustertest.Node, _ func()) { callee.Kill() })
	check("has its callee paused", cluster.Options{}, cluster.ErrInterrupted, func(_, callee *clustertest.Node, _ func()) { callee.Pause() })
	check("has its caller paused", cluster.Options{}, cluster.ErrInterrupted, func(caller, _ *clustertest.Node, _ func()) { caller.Pause() })
	check("loses the network", cluster.Options{Lease: time.Second}, cluster.ErrInterrupted, func(_, callee *clustertest.Node, _ func()) { callee.Isolate() })
}

func TestRestartedNodeIsAnotherRun(t *testing.T) {
	c, caller, old := pair(t, cluster.Options{})
	_, err := caller.Call(t.Context(), old.Run(), "echo", nil, nil) // leaves an idle link
	require.NoError(t, err)
	c.Coordinator.SetDown(true) // so that the caller does not hear of the death
	old.Kill()
	_, err = caller.Call(t.Context(), old.Run(), "echo", nil, nil)
	require.ErrorIs(t, err, cluster.ErrUnreachable)

	c.Coordinator.SetDown(false)
	restarted := c.Restart(old)
	require.NotEqual(t, old.Run().ID, restarted.Run().ID)
	_, err = caller.Call(t.Context(), old.Run(), "echo", nil, nil)
	require.ErrorIs(t, err, cluster.ErrUnreachable)
	c.Settle()
	_, err = caller.Call(t.Context(), colstore.Run{ID: caller.Run().ID, Name: restarted.Run().Name}, "echo", nil, nil)
	require.ErrorContains(t, err, "restarted")
	_, err = caller.Call(t.Context(), restarted.Run(), "echo", nil, nil)
	require.NoError(t, err)
}

func TestStream(t *testing.T) {
	c, caller, _ := pair(t, cluster.Options{})
	for _, callee := range c.Nodes {
		stopped := make(chan struct{})
		callee.HandleStream("spell", func(_ context.Context, request []byte, send func([]byte) error) (err error) {
			for _, word := range strings.Fields(string(request)) {
				if word == "fail" {
					return colstore.ErrNoTable
				}
				for err = send([]byte(word)); word == "forever" && err == nil; {
					err = send([]byte(word))
				}
			}
			if err != nil {
				close(stopped)
			}
			return err
		})
		read := func(request string) (pieces []string, _ error) {
			s, err := caller.Stream(t.Context(), callee.Run(), "spell", []byte(request))
			require.NoError(t, err)
			defer s.Close()
			for len(pieces) < 3 {
				piece, err := s.Next()
				if err != nil {
					return pieces, err
				}
				pieces = append(pieces, string(piece))
			}
			return pieces, nil
		}
		pieces, err := read("one two")
		assert.Equal(t, []any{[]string{"one", "two"}, io.EOF}, []any{pieces, err})
		pieces, err = read("one fail")
		assert.Equal(t, []string{"one"}, pieces)
		require.ErrorIs(t, err, colstore.ErrNoTable)
		_, err = read("forever")
		require.NoError(t, err)
		<-stopped
		whole, err := caller.Call(t.Context(), callee.Run(), "spell", []byte("a b"), nil)
		require.NoError(t, err)
		assert.Equal(t, "ab", string(whole))
	}
}

func TestBroadcast(t *testing.T) {
	c, caller, callee := pair(t, cluster.Options{})
	_, err := c.Join() // it has not started
	require.NoError(t, err)
	c.Add().Kill()
	answers, err := caller.Broadcast(t.Context(), "echo", []byte("hello"))
	require.NoError(t, err)
	assert.Equal(t, map[colstore.Run][]byte{callee.Run(): []byte("hello")}, answers)
}

func TestRetry(t *testing.T) {
	n := clustertest.New(t, 1, clustertest.Options{}).Nodes[0]
	type retry = func(context.Context, func(*colstore.Placement) error) error
	repeats := func(retry retry, first error) bool {
		return retry(t.Context(), func(*colstore.Placement) (err error) {
			err, first = first, nil
			return err
		}) == nil
	}
	for err, want := range map[error][2]bool{
		colstore.ErrNotOwner: {true, true}, cluster.ErrUnreachable: {true, true},
		cluster.ErrInterrupted: {false, true}, colstore.ErrUnavailable: {false, true},
		errors.Join(colstore.ErrNotOwner, cluster.ErrInterrupted): {false, true},
		colstore.ErrNoTable: {false, false},
	} {
		assert.Equal(t, want, [2]bool{repeats(n.Retry, err), repeats(n.RetryIdempotent, err)}, err)
	}

	hasty := clustertest.New(t, 1, clustertest.Options{Node: cluster.Options{Patience: 20 * time.Millisecond}}).Nodes[0]
	err := hasty.Retry(t.Context(), func(*colstore.Placement) error { return colstore.ErrNotOwner })
	require.ErrorIs(t, err, colstore.ErrUnavailable)
	require.NotErrorIs(t, err, colstore.ErrNotOwner)
	require.ErrorContains(t, err, colstore.ErrNotOwner.Error())
}

func TestStrangersAreRefused(t *testing.T) {
	c, caller, callee := pair(t, cluster.Options{})
	connect := func() net.Conn {
		conn, err := net.Dial("tcp", cluster.Address(callee.Run()))
		require.NoError(t, err)
		t.Cleanup(func() { conn.Close() })
		_, err = conn.Write([]byte{cluster.Marker})
		require.NoError(t, err)
		return conn
	}
	_, err := io.WriteString(connect(), "GET / HTTP/1.1\r\n\r\n")
	require.NoError(t, err)
	for _, certificates := range [][]tls.Certificate{nil, cluster.CertificatesOfNewCluster(t)} {
		_, err = tls.Client(connect(), &tls.Config{InsecureSkipVerify: true, Certificates: certificates}).Read(make([]byte, 1))
		require.ErrorContains(t, err, "remote error: tls")
	}
	c.Await("three refusals", func() bool { return callee.Stats().RefusedConnections == 3 })

	// Nor does a node talk to another cluster's, which has taken an address over.
	_, _, stranger := pair(t, cluster.Options{})
	_, err = caller.Call(t.Context(), colstore.Run{ID: callee.Run().ID, Name: stranger.Run().Name}, "echo", nil, nil)
	require.ErrorIs(t, err, cluster.ErrUnreachable)
	require.ErrorContains(t, err, "certificate")
}

// BenchmarkCall counts both ends, so run it with -cpu 1 to see what a call costs.
func BenchmarkCall(b *testing.B) {
	_, caller, callee := pair(b, cluster.Options{Heartbeat: 200 * time.Millisecond})
	callee.Handle("take", func(context.Context, []byte, []byte) ([]byte, error) { return nil, nil })
	for _, size := range []int{100, 20_000, 1 << 20} {
		b.Run(fmt.Sprint(size), func(b *testing.B) {
			request := make([]byte, size)
			b.ReportAllocs()
			for b.Loop() {
				if _, err := caller.Call(b.Context(), callee.Run(), "take", request, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
