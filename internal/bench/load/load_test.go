package load

import (
	"bufio"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/bench/workload"
)

func spooled(t testing.TB, name string, scale float64) (*Spool, workload.Workload) {
	w, err := workload.New(name, workload.Options{Scale: scale, Day: time.Unix(1_700_000_000, 0)})
	require.NoError(t, err)
	s, err := NewSpool(t.Context(), t.TempDir(), w.Data, w.Protocol)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, s.Close()) })
	return s, w
}

func serve(t testing.TB, handler http.HandlerFunc) (addr string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func TestEveryBodyArrivesOnceDespiteOverloadAndClosedConnections(t *testing.T) {
	s, w := spooled(t, "devops", 0.001)
	var (
		mu        sync.Mutex
		got, want []string
		requests  int
	)
	addr := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		if requests++; requests%3 == 0 {
			w.Header().Set("Connection", "close")
		}
		if requests%4 == 0 {
			http.Error(w, "busy", http.StatusServiceUnavailable)
			return
		}
		got = append(got, string(body))
		w.WriteHeader(http.StatusNoContent)
	})
	acked := 0
	require.NoError(t, s.Send(t.Context(), []string{addr}, 0, func(a Ack) { acked += a.Samples }))
	require.Equal(t, 43_200, acked)
	for number := range workload.Shards {
		for batch := range w.Data.Batches(number, w.Protocol, new(workload.Tally)) {
			want = append(want, string(batch.Body))
		}
	}
	require.ElementsMatch(t, want, got)
}

func TestRefusalEndsTheLoad(t *testing.T) {
	s, _ := spooled(t, "put", 0.001)
	addr := serve(t, func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		http.Error(w, "missing tags", http.StatusBadRequest)
	})
	require.ErrorContains(t, s.Send(t.Context(), []string{addr}, 0, nil), "400 Bad Request: missing tags")
}

func TestPaceSpreadsTheRequests(t *testing.T) {
	s, _ := spooled(t, "devops", 0.001)
	addr := serve(t, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	begin := time.Now()
	require.NoError(t, s.Send(t.Context(), []string{addr}, 300*time.Millisecond, func(Ack) {}))
	require.Greater(t, time.Since(begin), 200*time.Millisecond)
}

func TestTelnetEndsWhenTheServerHasStoredEveryLine(t *testing.T) {
	s, _ := spooled(t, "telnet", 0.001)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	defer listener.Close()
	var stored atomic.Int64
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				defer conn.Close()
				var read int64
				for lines := bufio.NewScanner(conn); lines.Scan(); {
					read++
				}
				time.Sleep(50 * time.Millisecond)
				stored.Add(read)
			}()
		}
	}()
	require.NoError(t, s.Send(t.Context(), []string{listener.Addr().String()}, 0, nil))
	require.EqualValues(t, 7200, stored.Load())
}

// BenchmarkSend bounds what the sender can do: its server only discards.
func BenchmarkSend(b *testing.B) {
	s, _ := spooled(b, "devops", 0.05)
	addr := serve(b, func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) })
	for b.Loop() {
		require.NoError(b, s.Send(b.Context(), []string{addr}, 0, func(Ack) {}))
	}
	b.ReportMetric(float64(b.Elapsed())/float64(b.N*s.Samples), "ns/sample")
}
