package httpkit

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"
)

// serveWithin serves handler on a loopback port, and returns its address.
func serveWithin(t *testing.T, connections *Connections, budget *Budget, handler Handler) string {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	t.Cleanup(func() { listener.Close() })
	wrapped := budget.Wrap(handler)
	server := NewHeaderServer(func(rc *fasthttp.RequestCtx) {
		defer func() {
			if recover() != nil {
				rc.SetStatusCode(fasthttp.StatusInternalServerError)
			}
		}()
		wrapped(rc)
	})
	go func() { _ = server.Serve(limitedListener{listener, connections}) }()
	return listener.Addr().String()
}

func send(t *testing.T, address, text string) net.Conn {
	conn, err := net.Dial("tcp", address)
	require.NoError(t, err)
	t.Cleanup(func() { conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
	_, err = io.WriteString(conn, text)
	require.NoError(t, err)
	return conn
}

// upload returns a request that declares size bytes and brings sent of them.
func upload(size, sent int) string {
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: %d\r\n\r\n%s", size, strings.Repeat("x", sent))
}

func answerOn(t *testing.T, conn net.Conn) (http.Response, string) {
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return *response, string(body)
}

func requireStatus(t *testing.T, want int, conn net.Conn) {
	t.Helper()
	response, body := answerOn(t, conn)
	require.Equal(t, want, response.StatusCode, body)
	if want == http.StatusServiceUnavailable {
		require.Equal(t, "1", response.Header.Get("Retry-After"))
	}
}

func eventually(t *testing.T, condition func() bool) {
	t.Helper()
	require.Eventually(t, condition, time.Minute, time.Millisecond)
}

func work(rc *fasthttp.RequestCtx) {
	if _, err := Body(rc, nil, MaxBodySize); err != nil {
		rc.Error(err.Error(), fasthttp.StatusBadRequest)
	}
}

func TestBodiesOfEverySizeArriveWhole(t *testing.T) {
	budget := NewBudget(4 << 20)
	address := serveWithin(t, NewConnections(10), budget, func(rc *fasthttp.RequestCtx) { rc.SetBody(rc.PostBody()) })
	var text []byte
	for i := 0; len(text) < 9<<20; i++ {
		text = strconv.AppendInt(text, int64(i), 10)
	}
	for _, size := range []int{0, 1, 8 << 10, allowance - 1, allowance, allowance + 1, firstStep, smallBody - 1, smallBody, smallBody + 1, 9 << 20} {
		for _, body := range []io.Reader{bytes.NewReader(text[:size]), io.MultiReader(bytes.NewReader(text[:size]))} { // the second is sent in chunks
			response, err := http.Post("http://"+address, "text/plain", body)
			require.NoError(t, err)
			echo, err := io.ReadAll(response.Body)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			require.True(t, bytes.Equal(text[:size], echo), "%d bytes came back as %d", size, len(echo))
			require.Zero(t, budget.Used())
		}
	}
}

func TestBodyCutShortIsNotHandled(t *testing.T) {
	conn := send(t, serveWithin(t, NewConnections(10), NewBudget(16<<20), work), upload(100_000, 50_000))
	require.NoError(t, conn.(*net.TCPConn).CloseWrite())
	requireStatus(t, http.StatusBadRequest, conn)
}

func TestBusyServerRefusesLargeRequestsAndServesSmallOnes(t *testing.T) {
	budget := NewBudget(16 << 20)
	budget.maxWait = 10 * time.Millisecond
	address := serveWithin(t, NewConnections(10), budget, work)
	for _, full := range []*lane{&budget.wholeBodies, &budget.largeWork} {
		lease, err := full.wait(t.Context(), 1<<30)
		require.NoError(t, err)
		requireStatus(t, http.StatusServiceUnavailable, send(t, address, upload(3<<20, 3<<20)))
		requireStatus(t, http.StatusOK, send(t, address, upload(100_000, 100_000)))
		lease.Release()
		requireStatus(t, http.StatusOK, send(t, address, upload(3<<20, 3<<20)))
	}
	require.EqualValues(t, 2, budget.Refused())
	require.Zero(t, budget.Used())
}

func TestSlowSenderGivesUpItsMemoryToOthers(t *testing.T) {
	budget := NewBudget(16 << 20)
	budget.maxWait, budget.senders.patience = time.Minute, 200*time.Millisecond
	address := serveWithin(t, NewConnections(10), budget, work)
	slow := send(t, address, upload(30<<20, 100_000))
	eventually(t, func() bool { return budget.Used() == firstStep })
	_, err := slow.Write(make([]byte, 3<<20))
	require.NoError(t, err)
	eventually(t, func() bool { return budget.wholeBodies.used.Load() > 0 })

	other := send(t, address, upload(3<<20, 2<<20+1))
	requireStatus(t, http.StatusServiceUnavailable, slow)
	// Nobody waits now, so this one may take its time.
	time.Sleep(2 * budget.senders.patience)
	_, err = other.Write(make([]byte, 1<<20-1))
	require.NoError(t, err)
	requireStatus(t, http.StatusOK, other)
}

func TestPanicGivesTheMemoryBack(t *testing.T) {
	budget := NewBudget(16 << 20)
	address := serveWithin(t, NewConnections(10), budget, func(rc *fasthttp.RequestCtx) {
		work(rc)
		panic("a bug")
	})
	requireStatus(t, http.StatusInternalServerError, send(t, address, upload(3<<20, 3<<20)))
	require.Zero(t, budget.Used())
}

type limitedListener struct {
	*net.TCPListener
	limit *Connections
}

func (l limitedListener) Accept() (net.Conn, error) {
	for {
		socket, err := l.AcceptTCP()
		if err != nil {
			return nil, err
		}
		if c := l.limit.Admit(socket); c != nil {
			return c, nil
		}
	}
}

func TestConnectionsBeyondTheLimitAreRefused(t *testing.T) {
	connections := NewConnections(1)
	address := serveWithin(t, connections, nil, work)
	first := send(t, address, upload(1, 1))
	requireStatus(t, http.StatusOK, first)

	response, text := answerOn(t, send(t, address, upload(1, 1)))
	require.Equal(t, http.StatusServiceUnavailable, response.StatusCode)
	require.Contains(t, text, "limit of 1 connections")
	reply, err := io.ReadAll(send(t, address, "put m 1 1\n"))
	require.Error(t, err, "an orderly close would say that the point is stored")
	require.Empty(t, reply)
	require.EqualValues(t, 2, connections.Refused())

	require.NoError(t, first.Close())
	eventually(t, func() bool { return connections.Open() == 0 })
	requireStatus(t, http.StatusOK, send(t, address, upload(1, 1)))
}

func TestSilentConnectionMakesWayAtTheLimit(t *testing.T) {
	connections := NewConnections(1)
	connections.maxSilence = 0
	address := serveWithin(t, connections, nil, work)
	silent := send(t, address, "")
	eventually(t, func() bool {
		connections.mu.Lock()
		defer connections.mu.Unlock()
		for c := range connections.open {
			return c.waitingSince.Load() != 0
		}
		return false
	})
	requireStatus(t, http.StatusOK, send(t, address, upload(1, 1)))
	_, err := silent.Read(make([]byte, 1))
	require.ErrorIs(t, err, io.EOF)
}
