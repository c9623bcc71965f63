package admission

import (
	"bufio"
	"context"
	"io"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/tsdb/allowance"
)

func TestMemoryIsDivided(t *testing.T) {
	for memory, want := range map[int64][2]int64{1 << 20: {1 << 20, 1}, 7e9: {fullMemory, 1}, 18e9: {fullMemory, 4}} {
		g := New(Options{Memory: memory})
		require.Equal(t, want, [2]int64{g.turns.memory, free(g.turns)})
		require.LessOrEqual(t, g.light.memory*free(g.light), memory/2)
	}
}

// free counts the places of a lane that nobody has.
func free(l *lane) (n int64) {
	for l.places.TryAcquire(1) {
		n++
	}
	l.places.Release(n)
	return n
}

// runHeavy runs a query that outgrows a light place.
func runHeavy(ctx context.Context, g *Gate) error {
	return g.Run(ctx, new(fasthttp.RequestCtx), time.Hour, func(ctx context.Context) error {
		if g.IsLight(ctx) {
			return allowance.ErrExceeded
		}
		return nil
	})
}

func TestPlacesAndQueuesAreBounded(t *testing.T) {
	g := New(Options{Memory: 1 << 20})
	places := free(g.turns) + free(g.light)
	started, finish := make(chan struct{}, places+maxWaiting), make(chan struct{})
	var queries sync.WaitGroup
	for range places + maxWaiting {
		queries.Go(func() {
			_ = g.Run(t.Context(), new(fasthttp.RequestCtx), time.Hour, func(context.Context) error {
				started <- struct{}{}
				<-finish
				return nil
			})
		})
	}
	require.Eventually(t, func() bool { return g.light.waiting.Load() == maxWaiting && len(started) == int(places) }, time.Minute, time.Millisecond)
	require.ErrorIs(t, runHeavy(t.Context(), g), ErrBusy)
	close(finish)
	queries.Wait()
	require.Len(t, started, int(places+maxWaiting))
	require.Equal(t, places, free(g.turns)+free(g.light))
}

func TestAPanicGivesThePlaceBack(t *testing.T) {
	g := New(Options{Memory: 1 << 20})
	require.Panics(t, func() {
		_ = g.Run(t.Context(), new(fasthttp.RequestCtx), time.Hour, func(context.Context) error { panic("a bug") })
	})
	require.EqualValues(t, 1, free(g.turns))
}

// stall starts an endless answer that claims a size, and returns its unread body.
func stall(t *testing.T, g *Gate, size int) io.ReadCloser {
	url := httpkittest.Serve(t, httpkit.Route{Methods: []string{"GET"}, Path: "/", Access: httpkit.Read, Handler: func(rc *fasthttp.RequestCtx) {
		_ = g.Run(t.Context(), rc, time.Hour, func(context.Context) error {
			httpkit.Stream(rc, "text/plain", func(w *bufio.Writer) (err error) {
				for page := make([]byte, 4096); err == nil; {
					_, err = w.Write(page)
				}
				return err
			})
			Sending(rc, size)
			return nil
		})
	}})
	resp, err := http.Get(url + "/")
	require.NoError(t, err)
	t.Cleanup(func() { resp.Body.Close() })
	return resp.Body
}

func TestASlowClientLocksNobodyOut(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	t.Run("an answer with room gives up its turn", func(t *testing.T) {
		g := New(Options{Memory: 4 << 20, Patience: time.Hour})
		body := stall(t, g, 1<<20)
		require.NoError(t, runHeavy(ctx, g))
		require.False(t, g.sending.TryAcquire(1))
		require.NoError(t, body.Close())
		require.NoError(t, g.sending.Acquire(ctx, 1<<20))
	})
	t.Run("one without is cut off, but only for a query that waits", func(t *testing.T) {
		g := New(Options{Memory: 4 << 20, Patience: 20 * time.Millisecond})
		body := stall(t, g, 2<<20)
		time.Sleep(3 * g.patience)
		_, err := io.CopyN(io.Discard, body, 32<<20)
		require.NoError(t, err)
		require.Zero(t, free(g.turns))
		require.NoError(t, runHeavy(ctx, g))
		_, err = io.Copy(io.Discard, body)
		require.Error(t, err)
	})
}
