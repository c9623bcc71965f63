package tlsfiles_test

import (
	"crypto/tls"
	"log/slog"
	"net"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/tlsfiles"
	"github.com/halitedb/halite/internal/tlsfiles/tlstest"
)

// handshake returns the name in the server's certificate, and the server's error.
func handshake(t *testing.T, server, client *tls.Config) (name string, _ error) {
	listener, err := tls.Listen("tcp", "127.0.0.1:0", server)
	require.NoError(t, err)
	defer listener.Close()
	accepted := make(chan error, 1)
	go func() {
		var conn net.Conn
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = conn.(*tls.Conn).Handshake()
		}
		accepted <- err
	}()
	conn, err := tls.Dial("tcp", listener.Addr().String(), client)
	require.NoError(t, err)
	defer conn.Close()
	return conn.ConnectionState().PeerCertificates[0].Subject.CommonName, <-accepted
}

func TestServerFollowsItsFiles(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	files, renewed := authority.Issue("old"), authority.Issue("new")
	server, err := files.Server(slog.New(slog.DiscardHandler))
	require.NoError(t, err)
	serves := func(want string) {
		t.Helper()
		name, err := handshake(t, server, authority.Client("ada"))
		require.NoError(t, err)
		require.Equal(t, want, name)
	}
	serves("old")
	require.NoError(t, os.Rename(renewed.Cert, files.Cert))
	serves("old")
	require.NoError(t, os.Rename(renewed.Key, files.Key))
	serves("new")

	forged := tlstest.NewAuthority(t).Issue("ada")
	forged.CA = authority.File
	client, err := forged.Client()
	require.NoError(t, err)
	_, err = handshake(t, server, client)
	require.ErrorContains(t, err, "unknown authority")
}

func TestBadFilesAreNamed(t *testing.T) {
	good := tlstest.NewAuthority(t).Issue("a")
	for want, files := range map[string]tlsfiles.Files{
		"given together":                   {Cert: good.Cert},
		good.Key + " holds no certificate": {CA: good.Key},
		"with key " + good.CA:              {Cert: good.Cert, Key: good.CA},
		"no such file":                     {CA: good.CA + ".missing"},
	} {
		_, err := files.Client()
		require.ErrorContains(t, err, want)
	}
}
