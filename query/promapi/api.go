// Package promapi serves Prometheus's HTTP query API.
//
// Invariants:
//   - Parameters, errors and the text of numbers are those of Prometheus.
//   - A query is evaluated in full before its status is sent.
//   - A query stops when it times out or its client leaves.
package promapi

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/valyala/fasthttp"
	"golang.org/x/sync/semaphore"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/admission"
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

// FullMemory is the least Options.Memory that leaves the default limits whole.
const FullMemory int64 = defaultMaxSamples * bytesPerSample

// Options configure an API. The zero value gives Prometheus's defaults.
type Options struct {
	// Timeout bounds a query or look-up. A request may ask for less.
	Timeout time.Duration
	// MaxSamples bounds the values that one query holds in memory.
	MaxSamples int
	// Memory is the bytes that one query may take. If set, it lowers MaxSamples to fit.
	Memory int64
	// Turns, if set, bounds how many heavy queries run at once. APIs may share it.
	Turns *semaphore.Weighted
	// Now gives the time of an instant query that names none, and of /federate.
	Now    func() time.Time
	Logger *slog.Logger
}

// API answers the endpoints that read from a database: /federate, and those under /api/v1.
type API struct {
	db         *tsdb.DB
	engine     promql.QueryEngine
	light      promql.QueryEngine // for the queries that have no turn
	turns      *semaphore.Weighted
	queryable  storage.Queryable
	timeout    time.Duration
	maxSamples int
	started    time.Time
	now        func() time.Time
	logger     *slog.Logger
}

// New returns the API of db.
func New(db *tsdb.DB, opts Options) *API {
	a := &API{
		db:         db,
		turns:      opts.Turns,
		maxSamples: cmp.Or(opts.MaxSamples, defaultMaxSamples),
		queryable:  promengine.NewQueryable(db),
		timeout:    cmp.Or(opts.Timeout, defaultTimeout),
		now:        opts.Now,
		logger:     cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
	}
	if a.now == nil {
		a.now = time.Now
	}
	a.started = a.now()
	if opts.Memory > 0 {
		a.maxSamples = int(min(int64(a.maxSamples), opts.Memory/bytesPerSample))
	}
	newEngine := func(maxSamples int) promql.QueryEngine {
		return promengine.New(promengine.Options{Timeout: a.timeout, LookbackDelta: lookback, MaxSamples: maxSamples, Logger: a.logger})
	}
	a.engine, a.light = newEngine(a.maxSamples), newEngine(admission.Light(a.maxSamples))
	return a
}

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	return []httpkit.Route{
		a.route("/api/v1/query", a.instantQuery),
		a.route("/api/v1/query_range", a.rangeQuery),
		a.route("/api/v1/series", a.series),
		a.route("/api/v1/labels", a.labelNames),
		a.route("/api/v1/label/{name}/values", a.labelValues),
		a.route("/api/v1/query_exemplars", a.exemplars),
		a.route("/api/v1/metadata", a.metadata),
		a.route("/api/v1/format_query", formatQuery),
		a.route("/api/v1/status/tsdb", a.cardinality),
		a.route("/api/v1/status/buildinfo", buildInfo),
		a.route("/api/v1/status/runtimeinfo", a.runtimeInfo),
		a.route("/api/v1/status/flags", a.flags),
		{Methods: getOrPost, Path: "/federate", Access: httpkit.Read, Handler: a.federate},

		// Halite neither scrapes nor evaluates rules, so these lists are empty.
		a.route("/api/v1/rules", fixed(`{"groups":[]}`)),
		a.route("/api/v1/alerts", fixed(`{"alerts":[]}`)),
		a.route("/api/v1/alertmanagers", fixed(`{"activeAlertmanagers":[],"droppedAlertmanagers":[]}`)),
		a.route("/api/v1/scrape_pools", fixed(`{"scrapePools":[]}`)),
		a.route("/api/v1/targets", fixed(`{"activeTargets":[],"droppedTargets":[],"droppedTargetCounts":{}}`)),
		a.route("/api/v1/targets/metadata", fixed(`[]`)),
	}
}

var getOrPost = []string{fasthttp.MethodGet, fasthttp.MethodPost}

type endpoint func(*fasthttp.RequestCtx) (answer, error)

// route puts what serve returns into Prometheus's envelope.
func (a *API) route(path string, serve endpoint) httpkit.Route {
	return httpkit.Route{
		Methods: getOrPost,
		Path:    path,
		Access:  httpkit.Read,
		Handler: func(rc *fasthttp.RequestCtx) {
			ans, err := serve(rc)
			if err != nil {
				promkit.Fail(rc, a.logger, err)
				return
			}
			ans.send(rc)
		},
	}
}
