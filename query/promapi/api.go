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

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/query/promengine"
	"github.com/halitedb/halite/tsdb"
)

const defaultTimeout = 2 * time.Minute

// Options configure an API. The zero value gives Prometheus's defaults.
type Options struct {
	// Timeout bounds a query or look-up. A request may ask for less.
	Timeout time.Duration
	// MaxSamples bounds the values that one query holds in memory.
	MaxSamples int
	// Now gives the time of an instant query that names none.
	Now    func() time.Time
	Logger *slog.Logger
}

// API answers the endpoints under /api/v1 that read from a database.
type API struct {
	engine    promql.QueryEngine
	queryable storage.Queryable
	timeout   time.Duration
	now       func() time.Time
	logger    *slog.Logger
}

// New returns the API of db.
func New(db *tsdb.DB, opts Options) *API {
	a := &API{
		queryable: promengine.NewQueryable(db),
		timeout:   cmp.Or(opts.Timeout, defaultTimeout),
		now:       opts.Now,
		logger:    cmp.Or(opts.Logger, slog.New(slog.DiscardHandler)),
	}
	if a.now == nil {
		a.now = time.Now
	}
	a.engine = promengine.New(promengine.Options{Timeout: a.timeout, MaxSamples: opts.MaxSamples, Logger: a.logger})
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
	}
}

// route puts what endpoint returns into Prometheus's envelope.
func (a *API) route(path string, endpoint func(*fasthttp.RequestCtx) (answer, error)) httpkit.Route {
	return httpkit.Route{
		Methods: []string{fasthttp.MethodGet, fasthttp.MethodPost},
		Path:    path,
		Access:  httpkit.Read,
		Handler: func(rc *fasthttp.RequestCtx) {
			ans, err := endpoint(rc)
			if err != nil {
				promkit.Fail(rc, a.logger, err)
				return
			}
			ans.send(rc)
		},
	}
}
