package portmux

import (
	"io"
	"log/slog"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit"
)

func TestPeersOutlastClientsAndPassTheirLimit(t *testing.T) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	require.NoError(t, err)
	clients, logger := httpkit.NewConnections(1), slog.New(slog.DiscardHandler)
	port := NewPort(listener, PortOptions{Clients: clients, Logger: logger, Peers: &Peers{
		Mark: 0xC1, Limit: httpkit.NewConnections(3), Serve: func(conn net.Conn) { _, _ = io.Copy(conn, conn) },
	}})
	defer port.Close()
	echoes := func(conn net.Conn, text string) error {
		_, _ = io.WriteString(conn, text) // the read tells of a failure
		answer := make([]byte, len(text))
		_, err := io.ReadFull(conn, answer)
		require.True(t, err != nil || string(answer) == text, "%q", answer)
		return err
	}
	try := func(text string) (net.Conn, error) {
		conn, err := net.Dial("tcp", port.Addr().String())
		if err != nil {
			return nil, err
		}
		t.Cleanup(func() { conn.Close() })
		require.NoError(t, conn.SetDeadline(time.Now().Add(time.Minute)))
		return conn, echoes(conn, text)
	}
	f := func(text string, want error) net.Conn {
		t.Helper()
		conn, err := try(text)
		require.ErrorIs(t, err, want)
		return conn
	}

	mux := Serve(port.Lend(), Options{Telnet: echo, Logger: logger})
	peer := f("\xC1first", nil)
	client := f("version\n", nil)
	f("version\n", syscall.ECONNRESET)
	f("\xC1second", nil)
	require.EqualValues(t, 1, clients.Refused())

	mux.Shutdown(0)
	require.Error(t, echoes(client, "more"))
	mux = Serve(port.Lend(), Options{Telnet: echo, Logger: logger})
	f("version\n", nil)

	port.CloseToClients()
	mux.Shutdown(0)
	f("version\n", syscall.ECONNRESET)
	f("\xC1third", nil)
	_, err = try("\xC1one too many")
	require.Error(t, err)
	require.NoError(t, echoes(peer, "more"))

	port.Close()
	require.Error(t, echoes(peer, "more"))
}
