package opentsdb

import (
	"cmp"
	"context"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
)

// query answers /api/query.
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
	if err := a.annotate(ctx, rc, r, outcomes); err != nil {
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
		var d decoder
		err = d.body(rc, func(root field) { req = d.request(root) })
	} else {
		req, err = parseURL(rc.QueryArgs(), a.metricCheck(ctx))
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

func (a *API) metricCheck(ctx context.Context) metricCheck {
	return func(name string) (bool, error) { return eval.IsKnown(ctx, a.db, tsdb.MetricName, name) }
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
	budget := eval.NewBudget(a.maxPoints(ctx))
	outcomes := make([]outcome, len(queries))
	for i := range queries {
		began := time.Now()
		if err := a.resolveTSUIDs(ctx, &queries[i], req.subQueries[i].tsuids); err != nil {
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
