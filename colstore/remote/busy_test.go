package remote_test

import (
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unsafe"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore"
	"github.com/halitedb/halite/colstore/remote"
	"github.com/halitedb/halite/colstore/service"
	"github.com/halitedb/halite/colstore/service/servicetest"
	"github.com/halitedb/halite/httpkit"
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

func TestCallsReserveForTheirItemsAndTheirAnswers(t *testing.T) {
	svc := &servicetest.BudgetWatcher{Service: embed(t), Budget: httpkit.NewBudget(100 << 20)}
	client, row := dial(t, httpkittest.ServeWithin(t, svc.Budget, remote.Routes(svc)...)), []byte("r")

	require.NoError(t, client.Mutate(t.Context(), "t", &colstore.Mutation{Row: row, Changes: make([]colstore.Change, 50_000)}))
	require.Greater(t, svc.Used.Load(), int64(50_000*unsafe.Sizeof(colstore.Change{})))

	const size = 5 << 20
	require.NoError(t, svc.Service.Mutate(t.Context(), "t", put("r", strings.Repeat("v", size))))
	result, err := client.Apply(t.Context(), "t", nil, colstore.NewMutation(row).Append("f", []byte("q"), row))
	require.NoError(t, err)
	require.Len(t, result.Cells[0].Value, size+1, "appended once, though tried with less room before")
	require.Greater(t, svc.Used.Load(), int64(3*size))
	require.Eventually(t, func() bool { return svc.Budget.Used() == 0 }, time.Minute, time.Millisecond)
}
