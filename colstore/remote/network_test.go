package remote_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/storage"
	"github.com/halitedb/halite/httpkit/httpkittest"
)

// watched makes up its scans, and counts the scans and loads that are open.
type watched struct {
	service.Service
	cells int64                       // of 1 KiB, in each scan
	then  func(context.Context) error // ends a scan

	open, scanned atomic.Int64
}

func (w *watched) Scan(ctx context.Context, _ string, _ service.Scan) (service.Scanner, error) {
	w.open.Add(1)
	return &madeUpScanner{w: w, ctx: ctx, left: w.cells, cell: colstore.Cell{Row: []byte("r"), Value: make([]byte, 1<<10)}}, nil
}

func (w *watched) Load(ctx context.Context, table string) (service.Loader, error) {
	w.open.Add(1)
	loader, err := w.Service.Load(ctx, table)
	return watchedLoader{loader, w}, err
}

func (w *watched) awaitAllClosed(t *testing.T) {
	t.Helper()
	require.Eventually(t, func() bool { return w.open.Load() == 0 }, 10*time.Second, time.Millisecond)
}

type madeUpScanner struct {
	w    *watched
	ctx  context.Context
	left int64
	cell colstore.Cell
}

func (s *madeUpScanner) Next() bool {
	s.w.scanned.Add(1)
	s.left--
	return s.left >= 0
}

func (s *madeUpScanner) Cell() *colstore.Cell { return &s.cell }
func (s *madeUpScanner) Err() error           { return s.w.then(s.ctx) }
func (s *madeUpScanner) Close()               { s.w.open.Add(-1) }

type watchedLoader struct {
	service.Loader
	w *watched
}

func (l watchedLoader) Close() {
	l.Loader.Close()
	l.w.open.Add(-1)
}

func count(scanner service.Scanner) (cells int64) {
	for scanner.Next() {
		cells++
	}
	return cells
}

func TestScanEndsWithItsClient(t *testing.T) {
	search := func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() }
	for name, cells := range map[string]int64{"while sending": 1 << 40, "while searching": 100} {
		t.Run(name, func(t *testing.T) {
			w := &watched{cells: cells, then: search}
			client := serve(t, w)
			scanner, err := client.Scan(t.Context(), "t", service.Scan{})
			require.NoError(t, err)
			require.True(t, scanner.Next())
			time.Sleep(100 * time.Millisecond)
			require.Less(t, w.scanned.Load(), int64(32<<10), "the server must wait for a slow reader")
			scanner.Close()
			require.False(t, scanner.Next())
			w.awaitAllClosed(t)

			ctx, cancel := context.WithCancel(t.Context())
			scanner, err = client.Scan(ctx, "t", service.Scan{})
			require.NoError(t, err)
			defer scanner.Close()
			time.AfterFunc(10*time.Millisecond, cancel)
			count(scanner)
			require.ErrorIs(t, scanner.Err(), context.Canceled)
			w.awaitAllClosed(t)
		})
	}
}

func TestScanDeliversItsCellsAndThenItsError(t *testing.T) {
	damage := &storage.CorruptionError{File: "7.cells", Offset: 12, Cause: errors.New("bad checksum")}
	for _, cells := range []int64{0, 3, 1000} {
		w := &watched{cells: cells, then: func(context.Context) error { return damage }}
		scanner, err := serve(t, w).Scan(t.Context(), "t", service.Scan{})
		require.NoError(t, err)
		require.Equal(t, cells, count(scanner))
		got, _ := errors.AsType[*storage.CorruptionError](scanner.Err())
		require.Equal(t, damage, got)
		require.Zero(t, w.open.Load(), "the server must not wait for Close")
		scanner.Close()
	}
}

// A proxy may end an answer in good order though the server broke it off.
func TestShortenedScanIsAnError(t *testing.T) {
	address := httpkittest.Serve(t, remote.Routes(&watched{cells: 200, then: context.Context.Err})...)
	var keep atomic.Int64
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body)
		response, err := http.Post(address+r.URL.Path, "", bytes.NewReader(request))
		if err != nil {
			panic(err)
		}
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		firstFrameEnd := 5 + int(answer[2])<<16 + int(answer[3])<<8 + int(answer[4])
		w.Header().Set("Content-Type", response.Header.Get("Content-Type"))
		_, _ = w.Write(answer[:[]int{0, 3, firstFrameEnd, len(answer) - 1}[keep.Load()]])
	}))
	defer proxy.Close()
	for i := range int64(4) {
		keep.Store(i)
		scanner, err := dial(t, proxy.URL).Scan(t.Context(), "t", service.Scan{})
		require.NoError(t, err)
		count(scanner)
		require.ErrorIs(t, scanner.Err(), io.ErrUnexpectedEOF)
		scanner.Close()
	}
}

func TestUnfinishedLoadLeavesNothing(t *testing.T) {
	svc := embed(t)
	w := &watched{Service: svc}
	client := serve(t, w)
	mutations, _ := manyRows()
	for name, spoil := range map[string]func(service.Loader, context.CancelFunc) error{
		"closed": func(l service.Loader, _ context.CancelFunc) error { l.Close(); return colstore.ErrInvalid },
		"abandoned": func(_ service.Loader, cancel context.CancelFunc) error {
			cancel()
			w.awaitAllClosed(t)
			return context.Canceled
		},
		"bad cell": func(l service.Loader, _ context.CancelFunc) error {
			_ = l.Add(t.Context(), colstore.NewMutation([]byte("r")).Put("absent", nil, nil))
			return colstore.ErrNoFamily
		},
	} {
		ctx, cancel := context.WithCancel(t.Context())
		loader, err := client.Load(ctx, "t")
		require.NoError(t, err)
		for _, m := range mutations {
			require.NoError(t, loader.Add(ctx, m))
		}
		want := spoil(loader, cancel)
		require.ErrorIs(t, loader.Commit(t.Context()), want, name)
		w.awaitAllClosed(t)
		require.Empty(t, scanAll(t, svc, "t", service.Scan{}), name)
		cancel()
	}
}

func TestLimits(t *testing.T) {
	ctx, client := t.Context(), serve(t, embed(t))
	huge := &colstore.Mutation{Row: make([]byte, remote.MaxRequestSize)}
	require.ErrorIs(t, client.Mutate(ctx, "t", huge), colstore.ErrInvalid)
	err := errorOf(client.Get(ctx, "t", service.Read{}, make([][]byte, remote.MaxRequestItems+1)...))
	require.ErrorIs(t, err, colstore.ErrInvalid)
	require.ErrorContains(t, err, "at most 1048576")

	var loader service.Loader
	for range remote.MaxLoads {
		loader, err = client.Load(ctx, "t")
		require.NoError(t, err)
		defer loader.Close()
	}
	require.ErrorIs(t, errorOf(client.Load(ctx, "t")), colstore.ErrOverloaded)
	require.NoError(t, loader.Commit(ctx))
	loader, err = client.Load(ctx, "t")
	require.NoError(t, err)
	loader.Close()
}

func TestCallsShareAConnection(t *testing.T) {
	var dialed atomic.Int64
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{ConnectStart: func(_, _ string) { dialed.Add(1) }})
	client := serve(t, embed(t))
	mutations, _ := manyRows()
	require.NoError(t, client.Mutate(ctx, "t", mutations...))
	require.Error(t, client.Mutate(ctx, "absent"))
	for _, limit := range []int{2, 0, 2} {
		scanner, err := client.Scan(ctx, "t", service.Scan{Limit: limit})
		require.NoError(t, err)
		if limit == 0 {
			count(scanner)
		}
		scanner.Close()
	}
	require.EqualValues(t, 1, dialed.Load())
	client.Close()
	require.ErrorIs(t, client.Mutate(ctx, "t"), colstore.ErrClosed)
}

func TestAddresses(t *testing.T) {
	for _, bad := range []string{"", "ftp://127.0.0.1", "127.0.0.1:port", "http://"} {
		require.ErrorContains(t, errorOf(remote.Dial(bad)), "neither HOST:PORT nor")
	}
	address := httpkittest.Serve(t, remote.Routes(embed(t))...)
	for _, good := range []string{address + "/", strings.TrimPrefix(address, "http://")} {
		require.NoError(t, errorOf(dial(t, good).Tables(t.Context())))
	}
	require.ErrorContains(t, errorOf(dial(t, httpkittest.Serve(t)).Tables(t.Context())), "does not answer as Halite's tables do: 404")
}

func TestNoRouteAnswersGET(t *testing.T) {
	for _, route := range remote.Routes(nil) {
		require.Equal(t, []string{http.MethodPost}, route.Methods, route.Path)
	}
}
