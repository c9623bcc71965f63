package demo

import (
	"context"
	"net"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/internal/server"
)

func TestServePassesOverATakenAddress(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var got string
	require.NoError(t, serve(ctx, []string{taken.Addr().String(), "127.0.0.1:0"}, server.Options{
		DataDir: t.TempDir(), Memory: serverMemory,
		Ready: func(address string) { got = address; stop() },
	}))
	require.NotEmpty(t, got)
	require.NotEqual(t, taken.Addr().String(), got)
}
