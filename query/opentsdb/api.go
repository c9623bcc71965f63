// Package opentsdb serves OpenTSDB's HTTP query API. It reads requests and
// writes answers; what a query means is the business of internal/eval.
//
// Invariants:
//   - A request is evaluated in full before its status is sent.
//   - A request stops when it times out or its client leaves.
//   - An answer is valid JSON whatever the stored names and values are.
package opentsdb

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/admission"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

const (
	defaultTimeout   = 2 * time.Minute
	defaultMaxPoints = 10_000_000
	maxBodySize      = 1 << 20
	// bytesPerPoint covers a point's tallies, with room for them to grow, and its
	// copies in an answer and in expressions.
	bytesPerPoint = 200
)

// Options configure an API. The zero value gives the defaults.
type Options struct {
	// Timeout bounds the evaluation of a request. The default is two minutes.
	Timeout time.Duration
	// MaxPoints bounds the points in an answer, and in proportion the memory
	// that aggregating them may take. The default is ten million.
	MaxPoints int
	// Gate, if set, admits the requests that read, and lowers MaxPoints to fit its memory.
	Gate *admission.Gate
	// AllowDelete lets a query delete the points that it names.
	AllowDelete bool
	// Now gives the present, in the zone of dates that come without one.
	Now    func() time.Time
	Logger *slog.Logger
}

// API answers OpenTSDB's endpoints that read a database or describe its data.
type API struct {
	db   *tsdb.DB
	opts Options
	// light answers the queries that have no turn.
	light *API
	// editing is held while notes change, so that this node's edits never have to start again.
	editing sync.Mutex
}

// New returns the API of db.
func New(db *tsdb.DB, opts Options) *API {
	opts.Timeout = cmp.Or(opts.Timeout, defaultTimeout)
	opts.MaxPoints = cmp.Or(opts.MaxPoints, defaultMaxPoints)
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	if opts.Now == nil {
		opts.Now = time.Now
	}
	lastSamples.Serve(db)
	light := opts
	opts.MaxPoints, light.MaxPoints = opts.Gate.Fit(opts.MaxPoints, bytesPerPoint)
	return &API{db: db, opts: opts, light: &API{db: db, opts: light}}
}

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	const get, post, put, remove = fasthttp.MethodGet, fasthttp.MethodPost, fasthttp.MethodPut, fasthttp.MethodDelete
	return []httpkit.Route{
		a.route("/api/query", httpkit.Read, a.admitted((*API).query), get, post),
		a.route("/api/query", httpkit.Admin, a.admitted((*API).query), remove),
		a.route("/api/query/last", httpkit.Read, a.admitted((*API).last), get, post),
		a.route("/api/suggest", httpkit.Read, a.admitted((*API).suggest), get, post),
		a.route("/api/search/lookup", httpkit.Read, a.admitted((*API).lookup), get, post),
		a.route("/api/annotations", httpkit.Read, a.admitted((*API).listAnnotations), get),
		a.route("/api/annotation", httpkit.Read, a.annotation, get),
		a.route("/api/annotation", httpkit.Write, a.annotation, post, put),
		a.route("/api/annotation", httpkit.Admin, a.annotation, remove),
		a.route("/api/annotation/bulk", httpkit.Write, a.storeAnnotations, post, put),
		a.route("/api/annotation/bulk", httpkit.Admin, a.deleteAnnotations, remove),
		a.route("/api/uid/assign", httpkit.Write, a.assign, get, post),
		a.route("/api/uid/uidmeta", httpkit.Read, a.uidMeta, get),
		a.route("/api/uid/uidmeta", httpkit.Write, a.uidMeta, post, put),
		a.route("/api/uid/uidmeta", httpkit.Admin, a.uidMeta, remove),
		a.route("/api/uid/tsmeta", httpkit.Read, a.admitted((*API).tsMeta), get),
		a.route("/api/uid/tsmeta", httpkit.Write, a.tsMeta, post, put),
		a.route("/api/uid/tsmeta", httpkit.Admin, a.tsMeta, remove),
		a.route("/api/query/gexp", httpkit.Read, a.admitted((*API).gexp), fasthttp.MethodGet),
		a.route("/api/query/exp", httpkit.Read, a.admitted((*API).exp), fasthttp.MethodPost),
	}
}

// An endpoint answers a request, unless it returns an error.
type endpoint func(context.Context, *fasthttp.RequestCtx) error

func (a *API) route(path string, access httpkit.Access, serve endpoint, methods ...string) httpkit.Route {
	return httpkit.Route{Methods: methods, Path: path, Access: access, Handler: func(rc *fasthttp.RequestCtx) {
		if override := rc.QueryArgs().Peek("method_override"); override != nil && !bytes.EqualFold(override, rc.Method()) {
			a.sendError(rc, notAllowed(rc, "method_override is not supported, so send the request with the method itself", "POST, PUT, DELETE"))
			return
		}
		ctx, cancel := httpkit.ContextWithTimeout(rc, a.opts.Timeout)
		defer cancel()
		if err := serve(ctx, rc); err != nil {
			a.sendError(rc, err)
		}
	}}
}

// admitted makes serve pass the gate. It must change nothing
// before it meets a limit.
func (a *API) admitted(serve func(*API, context.Context, *fasthttp.RequestCtx) error) endpoint {
	return func(ctx context.Context, rc *fasthttp.RequestCtx) error {
		return a.opts.Gate.Run(ctx, rc, a.opts.Timeout, func(ctx context.Context, full bool) error {
			api := a.light
			if full {
				api = a
			}
			err := serve(api, ctx, rc)
			if errors.Is(err, eval.ErrLimit) {
				return allowance.Exceeded(err)
			}
			return err
		})
	}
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
	r := &response{request: req, outcomes: outcomes, elapsed: time.Since(began)}
	if err := a.annotate(ctx, r); err != nil {
		return err
	}
	for i := 0; req.delete && i < len(outcomes); i++ {
		if err := eval.Delete(ctx, a.db, outcomes[i].query); err != nil {
			return err
		}
	}
	r.send(rc)
	return nil
}

func (a *API) readRequest(ctx context.Context, rc *fasthttp.RequestCtx) (req *request, err error) {
	if rc.IsPost() || rc.IsDelete() && len(rc.PostBody()) > 0 {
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
	if req.delete = req.delete || rc.IsDelete(); req.delete {
		if err := a.permitDelete(rc); err != nil {
			return nil, err
		}
	}
	return req, req.refuseUnsupported()
}

// permitDelete asks for both rights, since a query that deletes also shows its points.
func (a *API) permitDelete(rc *fasthttp.RequestCtx) error {
	if err := cmp.Or(httpkit.Permit(rc, httpkit.Admin), httpkit.Permit(rc, httpkit.Read)); err != nil {
		return &statusError{status: fasthttp.StatusForbidden, message: err.Error()}
	}
	if !a.opts.AllowDelete {
		return eval.Invalidf("Deleting data is not enabled: start the server with --allow-delete")
	}
	return nil
}

// outcome is one sub-query, evaluated.
type outcome struct {
	eval.Answer
	query   *eval.Query
	elapsed time.Duration
	// ownFields are each result's tsuids and annotations, or nil if none has any.
	ownFields [][]byte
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
		if err := a.resolveTSUIDs(&queries[i], req.subQueries[i].tsuids); err != nil {
			return nil, err
		}
		answer, err := eval.Evaluate(ctx, a.db, &queries[i], budget)
		if err != nil {
			return nil, err
		}
		outcomes[i] = outcome{Answer: answer, query: &queries[i], elapsed: time.Since(began)}
	}
	return outcomes, nil
}
