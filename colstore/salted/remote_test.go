package salted_test

import (
	"net"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/httpkit"
)

func TestSaltedTableMatchesAPlainOneThroughAServer(t *testing.T) {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	server := &fasthttp.Server{Handler: httpkit.NewRouter(remote.Routes(embedded(t))).Handler}
	served := make(chan error, 1)
	go func() { served <- server.Serve(listener) }()
	client := must(remote.Dial(listener.Addr().String()))
	defer func() {
		client.Close()
		require.NoError(t, server.Shutdown())
		require.NoError(t, <-served)
	}()
	matchPlain(t, client, 5, 80)
}
