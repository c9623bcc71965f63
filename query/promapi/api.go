// Package promapi serves Prometheus's HTTP query API.
//
// Invariants:
//   - Parameters, errors and the text of numbers are those of Prometheus.
//   - A query is evaluated in full before its status is sent.
//   - A query stops when it times out or its client leaves.
package promapi

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/query/promengine"
	"github.com/halitedb/halite/tsdb"
)

// bytesPerSample covers a value that the executor and Prometheus's engine both
// hold, with that engine's statistics for each step of a subquery.
const bytesPerSample = 80

// Options configure an API. The zero value gives Prometheus's defaults.
type Options struct {
	// Timeout bounds a query or look-up. A request may ask for less.
	Timeout time.Duration
	// MaxSamples bounds the values that one query holds in memory.
	MaxSamples int
	// Gate, if set, admits requests, and lowers MaxSamples to fit its memory.
	Gate *admission.Gate
	// Now gives the time of an instant query that names none, and of /federate.
	Now    func() time.Time
	Logger *slog.Logger
}

// API answers the endpoints that read from a database: /federate, and those under /api/v1.
type API struct {
	db        *tsdb.DB
	gate      *admission.Gate
	queryable storage.Queryable
	timeout   time.Duration
	started   time.Time
	now       func() time.Time
	logger    *slog.Logger

	full, light limits // for the requests that have a turn, and the others
}

// limits is how much a request may hold, and the engine that keeps to that.
type limits struct {
	maxSamples int
	engine     promql.QueryEngine
}

// New returns the API of db.
func New(db *tsdb.DB, opts Options) *API {
	a := &API{
		db:        db,
		gate:      opts.Gate,
		queryable: promengine.NewQueryable(db),
		timeout:   cmp.Or(opts.Timeout, promengine.DefaultTimeout),
		now:       opts.Now,
		logger:    cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
	}
	if a.now == nil {
		a.now = time.Now
	}
	a.started = a.now()
	seriesCheck.Serve(db)
	full, light := opts.Gate.Fit(cmp.Or(opts.MaxSamples, promengine.DefaultMaxSamples), bytesPerSample)
	a.full, a.light = a.newLimits(full), a.newLimits(light)
	return a
}

func (a *API) newLimits(maxSamples int) limits {
	return limits{maxSamples, promengine.New(promengine.Options{Timeout: a.timeout, MaxSamples: maxSamples, Logger: a.logger})}
}

func (a *API) limits(ctx context.Context) limits {
	if a.gate.IsLight(ctx) {
		return a.light
	}
	return a.full
}

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	return []httpkit.Route{
		a.admitted("/api/v1/query", a.instantQuery, a.queryTimeout),
		a.admitted("/api/v1/query_range", a.rangeQuery, a.queryTimeout),
		a.lookup("/api/v1/series", a.series),
		a.lookup("/api/v1/labels", a.labelNames),
		a.lookup("/api/v1/label/{name}/values", a.labelValues),
		a.lookup("/api/v1/query_exemplars", a.exemplars),
		a.lookup("/api/v1/metadata", a.metadata),
		a.lookup("/api/v1/format_query", formatQuery),
		a.lookup("/api/v1/status/tsdb", a.cardinality),
		describe("/api/v1/status/buildinfo", buildInfo),
		describe("/api/v1/status/runtimeinfo", a.runtimeInfo),
		describe("/api/v1/status/flags", a.flags),
		route("/federate", a.federate),

		// Halite neither scrapes nor evaluates rules, so these lists are empty.
		a.lookup("/api/v1/rules", rules),
		describe("/api/v1/alerts", fixed(`{"alerts":[]}`)),
		describe("/api/v1/alertmanagers", fixed(`{"activeAlertmanagers":[],"droppedAlertmanagers":[]}`)),
		describe("/api/v1/scrape_pools", fixed(`{"scrapePools":[]}`)),
		describe("/api/v1/targets", fixed(`{"activeTargets":[],"droppedTargets":[],"droppedTargetCounts":{}}`)),
		a.lookup("/api/v1/targets/metadata", targetMetadata),
	}
}

// describe serves an answer that depends on neither the request nor the data.
func describe(path string, get func() answer) httpkit.Route {
	return route(path, func(rc *fasthttp.RequestCtx) { get().send(rc) })
}

func route(path string, handler httpkit.Handler) httpkit.Route {
	return httpkit.Route{Methods: []string{fasthttp.MethodGet, fasthttp.MethodPost}, Path: path, Access: httpkit.Read, Handler: handler}
}

// A reading is an endpoint whose work depends on the request or the data.
type reading func(context.Context, *fasthttp.RequestCtx, *promkit.Form) (answer, error)

// lookup is admitted for a request that cannot choose its timeout.
func (a *API) lookup(path string, serve reading) httpkit.Route {
	return a.admitted(path, serve, func(promkit.Form) time.Duration { return a.timeout })
}

// admitted has a reading pass the gate, and puts its outcome into Prometheus's envelope.
func (a *API) admitted(path string, serve reading, timeout func(promkit.Form) time.Duration) httpkit.Route {
	return route(path, func(rc *fasthttp.RequestCtx) {
		form := promkit.ReadForm(rc)
		ctx, cancel := httpkit.ContextWithTimeout(rc, timeout(form))
		defer cancel()
		err := a.gate.Run(ctx, rc, a.timeout, func(ctx context.Context) error {
			ans, err := serve(ctx, rc, form.Within(ctx))
			if err == nil {
				ans.send(rc)
			}
			return err
		})
		if err != nil {
			promkit.Fail(rc, a.logger, err)
		}
	})
}
