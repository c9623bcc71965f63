// Package info serves the OpenTSDB endpoints that describe the server rather
// than its data, and says what to use in place of those that Halite leaves out.
//
// Invariants:
//   - Telnet's version and stats commands tell the same as their endpoints.
//   - No figure is made up: what Halite does not measure is absent.
package info

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// Options tell an API about its server. All are required.
type Options struct {
	// Config is the answer of /api/config. It must hold no secret.
	Config map[string]string
	// Metrics is the source of the statistics: those named halite_*.
	Metrics prometheus.Gatherer
	// DropCaches frees memory. It changes no data and no answer.
	DropCaches func()
}

// API answers the endpoints that describe a server.
type API struct {
	opts    Options
	build   build
	started time.Time
}

// New returns the API of a server that has just started.
func New(opts Options) *API { return &API{opts, readBuild(), time.Now()} }

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	return append(leftOutRoutes(),
		describe("/api/aggregators", eval.AggregatorNames),
		describe("/api/config", func() map[string]string { return a.opts.Config }),
		describe("/api/config/filters", func() map[string]filterHelp { return filters }),
		describe("/api/version", func() build { return a.build }),
		describe("/api/stats", a.stats),
		describe("/api/stats/jvm", a.runtimeStats),
		httpkit.Route{
			Methods: []string{fasthttp.MethodPost, fasthttp.MethodDelete},
			Path:    "/api/dropcaches", Access: httpkit.Operate, Handler: a.dropCaches,
		},
	)
}

func describe[T any](path string, answer func() T) httpkit.Route {
	return httpkit.Route{
		Methods: []string{fasthttp.MethodGet, fasthttp.MethodHead, fasthttp.MethodPost},
		Path:    path, Access: httpkit.Read,
		Handler: func(rc *fasthttp.RequestCtx) { opentsdbkit.Respond(rc, fasthttp.StatusOK, answer()) },
	}
}

func (a *API) dropCaches(rc *fasthttp.RequestCtx) {
	a.opts.DropCaches()
	opentsdbkit.Respond(rc, fasthttp.StatusOK, map[string]string{"status": "200", "message": "Caches dropped"})
}
