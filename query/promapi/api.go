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

// Prometheus's defaults.
const (
	defaultTimeout    = 2 * time.Minute
	defaultMaxSamples = 50_000_000
	lookback          = 5 * time.Minute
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
	db         *tsdb.DB
	engine     promql.QueryEngine
	gate       *admission.Gate
	queryable  storage.Queryable
	timeout    time.Duration
	maxSamples int
	started    time.Time
	now        func() time.Time
	logger     *slog.Logger

	full, light *API // for the requests that have a turn, and the others
}

// New returns the API of db.
func New(db *tsdb.DB, opts Options) *API {
	a := &API{
		db:        db,
		gate:      opts.Gate,
		queryable: promengine.NewQueryable(db),
		timeout:   cmp.Or(opts.Timeout, defaultTimeout),
		now:       opts.Now,
		logger:    cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
	}
	if a.now == nil {
		a.now = time.Now
	}
	a.started = a.now()
	seriesCheck.Serve(db)
	full, light := opts.Gate.Fit(cmp.Or(opts.MaxSamples, defaultMaxSamples), bytesPerSample)
	a.full = a
	a.light = new(*a)
	a.full.allow(full)
	a.light.allow(light)
	return a
}

func (a *API) allow(maxSamples int) {
	a.maxSamples = maxSamples
	a.engine = promengine.New(promengine.Options{Timeout: a.timeout, LookbackDelta: lookback, MaxSamples: maxSamples, Logger: a.logger})
}

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	return []httpkit.Route{
		a.admitted("/api/v1/query", (*API).instantQuery, a.queryTimeout),
		a.admitted("/api/v1/query_range", (*API).rangeQuery, a.queryTimeout),
		a.lookup("/api/v1/series", (*API).series),
		a.lookup("/api/v1/labels", (*API).labelNames),
		a.lookup("/api/v1/label/{name}/values", (*API).labelValues),
		a.lookup("/api/v1/query_exemplars", (*API).exemplars),
		a.lookup("/api/v1/metadata", (*API).metadata),
		a.lookup("/api/v1/format_query", (*API).formatQuery),
		a.lookup("/api/v1/status/tsdb", (*API).cardinality),
		a.route("/api/v1/status/buildinfo", buildInfo),
		a.route("/api/v1/status/runtimeinfo", a.runtimeInfo),
		a.route("/api/v1/status/flags", a.flags),
		{Methods: getOrPost, Path: "/federate", Access: httpkit.Read, Handler: a.federate},

		// Halite neither scrapes nor evaluates rules, so these lists are empty.
		a.lookup("/api/v1/rules", (*API).rules),
		a.route("/api/v1/alerts", fixed(`{"alerts":[]}`)),
		a.route("/api/v1/alertmanagers", fixed(`{"activeAlertmanagers":[],"droppedAlertmanagers":[]}`)),
		a.route("/api/v1/scrape_pools", fixed(`{"scrapePools":[]}`)),
		a.route("/api/v1/targets", fixed(`{"activeTargets":[],"droppedTargets":[],"droppedTargetCounts":{}}`)),
		a.lookup("/api/v1/targets/metadata", (*API).targetMetadata),
	}
}

var getOrPost = []string{fasthttp.MethodGet, fasthttp.MethodPost}

type endpoint func(*fasthttp.RequestCtx) (answer, error)

// route puts what serve returns into Prometheus's envelope.
func (a *API) route(path string, serve endpoint) httpkit.Route {
	return a.enveloped(path, func(rc *fasthttp.RequestCtx) error {
		ans, err := serve(rc)
		if err == nil {
			ans.send(rc)
		}
		return err
	})
}

// A reading is an endpoint whose work depends on the request or the data.
type reading func(*API, context.Context, *fasthttp.RequestCtx, *promkit.Form) (answer, error)

// lookup is admitted for a request that cannot choose its timeout.
func (a *API) lookup(path string, serve reading) httpkit.Route {
	return a.admitted(path, serve, func(promkit.Form) time.Duration { return a.timeout })
}

// admitted is route for a reading, which has to pass the gate.
func (a *API) admitted(path string, serve reading, timeout func(promkit.Form) time.Duration) httpkit.Route {
	return a.enveloped(path, func(rc *fasthttp.RequestCtx) error {
		form := promkit.ReadForm(rc)
		ctx, cancel := httpkit.ContextWithTimeout(rc, timeout(form))
		defer cancel()
		return a.gate.Run(ctx, rc, a.timeout, func(ctx context.Context, full bool) error {
			api := a.light
			if full {
				api = a.full
			}
			ans, err := serve(api, ctx, rc, form.Within(ctx))
			if err == nil {
				ans.send(rc)
			}
			return err
		})
	})
}

func (a *API) enveloped(path string, serve func(*fasthttp.RequestCtx) error) httpkit.Route {
	return httpkit.Route{Methods: getOrPost, Path: path, Access: httpkit.Read, Handler: func(rc *fasthttp.RequestCtx) {
		if err := serve(rc); err != nil {
			promkit.Fail(rc, a.logger, err)
		}
	}}
}
