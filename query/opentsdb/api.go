// Package opentsdb serves OpenTSDB's HTTP query API. It reads requests and
// writes answers; what a query means is the business of internal/eval.
//
// Invariants:
//   - A request is evaluated in full before its status is sent.
//   - A request stops when it times out or its client leaves.
//   - An answer is valid JSON whatever the stored names and values are.
package opentsdb

import (
	"cmp"
	"context"
	"log/slog"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
)

const (
	defaultTimeout   = 2 * time.Minute
	defaultMaxPoints = 10_000_000
	maxBodySize      = 1 << 20
)

// Options configure an API. The zero value gives the defaults.
type Options struct {
	// Timeout bounds the evaluation of a request. The default is two minutes.
	Timeout time.Duration
	// MaxPoints bounds the points in an answer, and in proportion the memory
	// that aggregating them may take. The default is ten million.
	MaxPoints int
	// Now gives the present, in the zone of dates that come without one.
	Now    func() time.Time
	Logger *slog.Logger
}

// API answers OpenTSDB's endpoints that read from a database.
type API struct {
	db   *tsdb.DB
	opts Options
}

// New returns the API of db.
func New(db *tsdb.DB, opts Options) *API {
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	opts.MaxPoints = cmp.Or(opts.MaxPoints, defaultMaxPoints)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Now == nil {
		opts.Now = time.Now
	}
	return &API{db, opts}
}

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	return []httpkit.Route{
		a.route("/api/query", httpkit.Read, a.query, fasthttp.MethodGet, fasthttp.MethodPost),
		a.route("/api/query", httpkit.Admin, a.query, fasthttp.MethodDelete),
		a.route("/api/query/gexp", httpkit.Read, a.gexp, fasthttp.MethodGet),
		a.route("/api/query/exp", httpkit.Read, a.exp, fasthttp.MethodPost),
	}
}

// An endpoint answers a request, unless it returns an error.
type endpoint func(context.Context, *fasthttp.RequestCtx) error

func (a *API) route(path string, access httpkit.Access, serve endpoint, methods ...string) httpkit.Route {
	return httpkit.Route{Methods: methods, Path: path, Access: access, Handler: func(rc *fasthttp.RequestCtx) {
		ctx, cancel := httpkit.ContextWithTimeout(rc, a.opts.Timeout)
		defer cancel()
		if err := serve(ctx, rc); err != nil {
			a.sendError(rc, err)
		}
	}}
}

func (a *API) query(ctx context.Context, rc *fasthttp.RequestCtx) error {
	began := time.Now()
	req, err := a.readRequest(ctx, rc)
	if err != nil {
		return err
	}
	outcomes, err := a.evaluate(ctx, req)
	if err != nil {
		return err
	}
	(&response{request: req, outcomes: outcomes, elapsed: time.Since(began)}).send(rc)
	return nil
}

func (a *API) readRequest(ctx context.Context, rc *fasthttp.RequestCtx) (req *request, err error) {
	if rc.IsPost() {
		var body []byte
		if body, err = httpkit.Body(rc, nil, maxBodySize); err == nil {
			req, err = parseJSON(body)
		}
	} else {
		req, err = parseURL(rc.QueryArgs(), func(name string) (bool, error) { return eval.HasMetric(ctx, a.db, name) })
	}
	if err != nil {
		return nil, err
	}
	req.arrays = rc.QueryArgs().Has("arrays")
	req.delete = req.delete || rc.IsDelete()
	return req, req.refuseUnsupported()
}

// outcome is one sub-query, evaluated.
type outcome struct {
	eval.Answer
	query   *eval.Query
	elapsed time.Duration
}

// evaluate returns the outcome of each of the request's sub-queries.
func (a *API) evaluate(ctx context.Context, req *request) ([]outcome, error) {
	queries, err := req.resolve(a.opts.Now())
	if err != nil {
		return nil, err
	}
	budget := eval.NewBudget(a.opts.MaxPoints)
	outcomes := make([]outcome, len(queries))
	for i := range queries {
		began := time.Now()
		answer, err := eval.Evaluate(ctx, a.db, &queries[i], budget)
		if err != nil {
			return nil, err
		}
		outcomes[i] = outcome{answer, &queries[i], time.Since(began)}
	}
	return outcomes, nil
}
