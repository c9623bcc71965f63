package remote_test

import (
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/httpkit/httpkittest"
)

func TestABusyServerRefusesAWriteButOnlyDelaysALoad(t *testing.T) {
	routes := remote.Routes(embed(t))
	for i, route := range routes {
		if strings.HasSuffix(route.Path, "/mutate") || strings.HasSuffix(route.Path, "/load-add") {
			var refused atomic.Bool
			routes[i].Handler = func(rc *fasthttp.RequestCtx) {
				if refused.Swap(true) {
					route.Handler(rc)
					return
				}
				rc.Error("busy", fasthttp.StatusServiceUnavailable)
				rc.Response.Header.Set("Retry-After", "1")
			}
		}
	}
	client := dial(t, httpkittest.Serve(t, routes...))
	require.ErrorIs(t, client.Mutate(t.Context(), "t", put("a", "1")), colstore.ErrOverloaded)
	load, err := client.Load(t.Context(), "t")
	require.NoError(t, err)
	defer load.Close()
	require.NoError(t, load.Add(t.Context(), put("b", "2")))
	require.NoError(t, load.Commit(t.Context()))
	require.Equal(t, []string{"b f:q @1 2"}, scanAll(t, client, "t", service.Scan{}))
}
