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
	"github.com/halitedb/halite/query/executor"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

const (
	defaultTimeout   = 2 * time.Minute
	defaultMaxPoints = 10_000_000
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
	// Gate, if set, admits the requests that read or that change notes, and lowers MaxPoints to fit its memory.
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
	// What fits in a turn of the gate, and in a light place.
	fullPoints, lightPoints int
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
	a := &API{db: db, opts: opts}
	a.fullPoints, a.lightPoints = opts.Gate.Fit(opts.MaxPoints, bytesPerPoint)
	return a
}

func (a *API) maxPoints(ctx context.Context) int {
	if a.opts.Gate.IsLight(ctx) {
		return a.lightPoints
	}
	return a.fullPoints
}

// Language is what a node needs to run its part of the whole cluster's queries.
func Language() executor.Language { return eval.Language() }

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	const get, post, put, remove = fasthttp.MethodGet, fasthttp.MethodPost, fasthttp.MethodPut, fasthttp.MethodDelete
	return []httpkit.Route{
		a.route("/api/query", httpkit.Read, a.admitted(a.query), get, post),
		a.route("/api/query", httpkit.Admin, a.admitted(a.query), remove),
		a.route("/api/query/last", httpkit.Read, a.admitted(a.last), get, post),
		a.route("/api/suggest", httpkit.Read, a.admitted(a.suggest), get, post),
		a.route("/api/search/lookup", httpkit.Read, a.admitted(a.lookup), get, post),
		a.route("/api/annotations", httpkit.Read, a.admitted(a.listAnnotations), get),
		a.route("/api/annotation", httpkit.Read, a.admitted(a.annotation), get),
		a.route("/api/annotation", httpkit.Write, a.edits(a.annotation), post, put),
		a.route("/api/annotation", httpkit.Admin, a.edits(a.annotation), remove),
		a.route("/api/annotation/bulk", httpkit.Write, a.edits(a.storeAnnotations), post, put),
		a.route("/api/annotation/bulk", httpkit.Admin, a.edits(a.deleteAnnotations), remove),
		a.route("/api/uid/assign", httpkit.Write, a.assign, get, post),
		a.route("/api/uid/uidmeta", httpkit.Read, a.admitted(a.uidMeta), get),
		a.route("/api/uid/uidmeta", httpkit.Write, a.edits(a.uidMeta), post, put),
		a.route("/api/uid/uidmeta", httpkit.Admin, a.edits(a.uidMeta), remove),
		a.route("/api/uid/tsmeta", httpkit.Read, a.admitted(a.tsMeta), get),
		a.route("/api/uid/tsmeta", httpkit.Write, a.edits(a.tsMeta), post, put),
		a.route("/api/uid/tsmeta", httpkit.Admin, a.edits(a.tsMeta), remove),
		a.route("/api/query/gexp", httpkit.Read, a.admitted(a.gexp), get),
		a.route("/api/query/exp", httpkit.Read, a.admitted(a.exp), post),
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

// admitted makes serve pass the gate. It must change nothing before it meets a limit.
func (a *API) admitted(serve endpoint) endpoint {
	return func(ctx context.Context, rc *fasthttp.RequestCtx) error {
		return a.opts.Gate.Run(ctx, rc, a.opts.Timeout, func(ctx context.Context) error {
			err := serve(ctx, rc)
			if errors.Is(err, eval.ErrLimit) {
				err = allowance.Exceeded(err)
			}
			if errors.Is(err, allowance.ErrExceeded) {
				// It may wait for a turn, whose holder needs this memory to read its own body again.
				_ = httpkit.Reserve(rc, 0) // which cannot fail
			}
			return err
		})
	}
}

// edits is admitted for an endpoint that changes notes: a short request can load and
// show long ones. They queue before the gate, so that they take one place at most.
func (a *API) edits(serve endpoint) endpoint {
	serve = a.admitted(serve)
	return func(ctx context.Context, rc *fasthttp.RequestCtx) error {
		a.editing.Lock()
		defer a.editing.Unlock()
		return serve(ctx, rc)
	}
}
