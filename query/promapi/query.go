package promapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/stats"
	"github.com/valyala/fasthttp"
)

// maxSteps is Prometheus's limit on a range query, which Grafana keeps to.
const maxSteps = 11000

// Prometheus's own words, which clients show to their users.
var (
	errTooManySteps = errors.New("exceeded maximum resolution of 11,000 points per timeseries. Try decreasing the query resolution (?step=XX)")
	errStepSign     = errors.New("zero or negative query resolution step widths are not accepted. Try a positive integer")
	errEndFirst     = errors.New("end timestamp must not be before start time")
)

func (a *API) instantQuery(rc *fasthttp.RequestCtx) (answer, error) {
	f := readForm(rc)
	limit, at := f.limit(), f.timeOr("time", a.now())
	return a.evaluate(rc, &f, limit, func(ctx context.Context, source storage.Queryable, opts promql.QueryOpts, expr string) (promql.Query, error) {
		return a.engine.NewInstantQuery(ctx, source, opts, expr, at)
	})
}

func (a *API) rangeQuery(rc *fasthttp.RequestCtx) (answer, error) {
	f := readForm(rc)
	limit, start, end := f.limit(), f.time("start"), f.time("end")
	if end.Before(start) {
		f.check("end", errEndFirst)
	}
	step := f.duration("step")
	switch {
	case step <= 0:
		f.check("step", errStepSign)
	case step < time.Millisecond:
		f.check("step", errors.New("the smallest step is 1ms"))
	case uint64(end.UnixMilli()-start.UnixMilli())/uint64(step.Milliseconds()) > maxSteps: // end.Sub stops at 292 years
		f.refuse(errTooManySteps)
	}
	return a.evaluate(rc, &f, limit, func(ctx context.Context, source storage.Queryable, opts promql.QueryOpts, expr string) (promql.Query, error) {
		return a.engine.NewRangeQuery(ctx, source, opts, expr, start, end, step)
	})
}

type queryBuilder func(ctx context.Context, source storage.Queryable, opts promql.QueryOpts, expr string) (promql.Query, error)

// evaluate reads the parameters that both kinds of query take, and runs the query.
func (a *API) evaluate(rc *fasthttp.RequestCtx, f *form, limit int, build queryBuilder) (answer, error) {
	timeout, lookback := f.timeout(), f.lookback()
	expr, wantStats := f.text("query"), f.text("stats")
	f.check("query", checkNesting(expr))
	if f.err != nil {
		return answer{}, f.err
	}

	ctx, cancel := requestContext(rc, timeout) // the engine adds the server's own timeout
	defer cancel()
	source := a.queryable
	if wantStats != "" {
		// Only Prometheus's engine keeps statistics. It does all the work on
		// storage that it cannot tell is ours.
		source = storage.QueryableFunc(source.Querier)
	}
	query, err := build(ctx, source, promql.NewPrometheusQueryOpts(wantStats == "all", lookback, nil), expr)
	if err != nil {
		if ctx.Err() == nil {
			err = invalidParameter("query", err)
		}
		return answer{}, err
	}
	result := query.Exec(ctx)
	var statsJSON []byte
	if err = result.Err; err == nil && wantStats != "" {
		statsJSON, err = json.Marshal(stats.NewQueryStats(query.Stats()))
	}
	if err != nil {
		query.Close()
		return answer{}, err
	}

	ans := answer{notes: result.Warnings, expr: expr, release: query.Close}
	if wantStats != "" && wantStats != "true" && wantStats != "all" {
		ans.notes.Add(fmt.Errorf(`value %q for parameter "stats" is deprecated and will be rejected in the next major release, use "true" or "all"`, wantStats))
	}
	value := result.Value
	switch v := value.(type) {
	case promql.Matrix:
		value = truncate(v, limit, &ans.notes)
	case promql.Vector:
		value = truncate(v, limit, &ans.notes)
	}
	ans.size = valueSize(value)
	ans.data = func(e *encoder) { e.queryData(value, statsJSON) }
	return ans, nil
}

// timeout is 0 if the request sets none.
func (f *form) timeout() time.Duration {
	if f.text("timeout") == "" {
		return 0
	}
	timeout := f.duration("timeout")
	if timeout <= 0 {
		f.check("timeout", fmt.Errorf("timeout must be positive, got %s", timeout))
	}
	return timeout
}

// lookback is 0 for the engine's default.
func (f *form) lookback() time.Duration {
	s := f.text("lookback_delta")
	if s == "" {
		return 0
	}
	d, err := parseDuration(s)
	if err != nil {
		f.refuse(fmt.Errorf("error parsing lookback delta duration: %w", err))
	}
	return d
}
