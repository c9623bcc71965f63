package harness

import (
	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/remote"
)

// Gateway returns the HOST:PORT of the door "rest" or "thrift", which the server
// must have been started with, as by "--rest", "127.0.0.1:0".
func (s Server) Gateway(door string) string {
	s.Process.t.Helper()
	return s.AwaitOutput(`msg=listening door=` + door + ` address=(\S+)\s`)
}

// Tables returns a Go client of the server's tables, closed when the test ends.
func (s Server) Tables() *remote.Client {
	t := s.Process.t
	t.Helper()
	client, err := remote.Dial(s.Address)
	require.NoError(t, err)
	t.Cleanup(client.Close)
	return client
}
