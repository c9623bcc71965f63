// Package promadmin serves the endpoints of Prometheus's HTTP API that remove
// data, and the one that shows the retention policy.
//
// Invariants:
//   - No request deletes a sample unless Options.AllowDelete is set.
//   - A request with any fault in its parameters deletes nothing.
package promadmin

import (
	"cmp"
	"context"
	"errors"
	"log/slog"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/retention"
)

var (
	errDisabled = errors.New("admin APIs disabled: start the server with --allow-delete")
	errSnapshot = errors.New("snapshots are not supported: run halite backup, which copies the database while the server runs")
)

// Options configure an API.
type Options struct {
	AllowDelete bool
	Logger      *slog.Logger
}

// API manages the data of a database.
type API struct {
	db   *tsdb.DB
	opts Options
}

// New returns the API of db.
func New(db *tsdb.DB, opts Options) *API {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	return &API{db, opts}
}

// Routes lists the API's endpoints.
func (a *API) Routes() []httpkit.Route {
	return []httpkit.Route{
		a.destructive("/api/v1/admin/tsdb/delete_series", a.deleteSeries),
		a.destructive("/api/v1/admin/tsdb/clean_tombstones", a.cleanTombstones),
		{Methods: []string{fasthttp.MethodPost, fasthttp.MethodPut}, Path: "/api/v1/admin/tsdb/snapshot", Access: httpkit.Open, Handler: refuseSnapshot},
		{Methods: []string{fasthttp.MethodGet}, Path: "/api/v1/status/retention", Access: httpkit.Read, Handler: a.retention},
	}
}

func refuseSnapshot(rc *fasthttp.RequestCtx) {
	promkit.SendError(rc, fasthttp.StatusNotImplemented, "unavailable", errSnapshot)
}

func (a *API) destructive(path string, do func(context.Context, *fasthttp.RequestCtx) error) httpkit.Route {
	handler := func(rc *fasthttp.RequestCtx) {
		if !a.opts.AllowDelete {
			promkit.SendError(rc, fasthttp.StatusInternalServerError, "unavailable", errDisabled)
			return
		}
		ctx, cancel := httpkit.Context(rc)
		defer cancel()
		if err := do(ctx, rc); err != nil {
			promkit.Fail(rc, a.opts.Logger, err)
			return
		}
		rc.SetStatusCode(fasthttp.StatusNoContent)
	}
	return httpkit.Route{Methods: []string{fasthttp.MethodPost, fasthttp.MethodPut}, Path: path, Access: httpkit.Admin, Handler: handler}
}

func (a *API) deleteSeries(ctx context.Context, rc *fasthttp.RequestCtx) error {
	// A PUT's body counts as a POST's does, or the range in it would go unread.
	rc.Request.Header.SetMethod(fasthttp.MethodPost)
	form := promkit.ReadForm(rc)
	if !form.Has("match[]") {
		form.Refuse(errors.New("no match[] parameter provided"))
	}
	span := form.Span()
	if span.IsEmpty() {
		form.Check("end", errors.New("end timestamp must not be before start time"))
	}
	selectors, err := form.NarrowSelectors()
	form.Check("match[]", err)
	if err := form.Err(); err != nil {
		return err
	}
	for _, matchers := range selectors {
		if err := a.db.Delete(ctx, span, matchers...); err != nil {
			return promkit.Internal(err)
		}
		a.opts.Logger.Info("deleted", "match", retention.Selector(matchers), "from_ms", span.From, "to_ms", span.To, "client", rc.RemoteAddr())
	}
	return nil
}

func (a *API) cleanTombstones(ctx context.Context, _ *fasthttp.RequestCtx) error {
	return promkit.Internal(a.db.Compact(ctx))
}

func (a *API) retention(rc *fasthttp.RequestCtx) {
	answer := struct {
		Status string           `json:"status"`
		Data   retention.Policy `json:"data"`
	}{"success", a.db.Retention()}
	httpkit.RespondJSON(rc, 0, answer)
}
