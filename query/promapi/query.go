package promapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/prometheus/prometheus/promql"
	"github.com/prometheus/prometheus/storage"
	"github.com/prometheus/prometheus/util/stats"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb/allowance"
)

// maxSteps is Prometheus's limit on a range query, which Grafana keeps to.
const maxSteps = 11000

// Prometheus's own words, which clients show to their users.
var (
	errTooManySteps = errors.New("exceeded maximum resolution of 11,000 points per timeseries. Try decreasing the query resolution (?step=XX)")
	errStepSign     = errors.New("zero or negative query resolution step widths are not accepted. Try a positive integer")
	errEndFirst     = errors.New("end timestamp must not be before start time")

	errTooManySamples error = promql.ErrTooManySamples("query execution")
)

func (a *API) instantQuery(ctx context.Context, rc *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	limit, at := f.Limit(), f.TimeOr("time", a.now())
	return a.evaluate(ctx, rc, f, limit, func(engine promql.QueryEngine, source storage.Queryable, opts promql.QueryOpts, expr string) (promql.Query, error) {
		return engine.NewInstantQuery(ctx, source, opts, expr, at)
	})
}

func (a *API) rangeQuery(ctx context.Context, rc *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	limit, start, end := f.Limit(), f.Time("start"), f.Time("end")
	if end.Before(start) {
		f.Check("end", errEndFirst)
	}
	step := f.Duration("step")
	switch {
	case step <= 0:
		f.Check("step", errStepSign)
	case step < time.Millisecond:
		f.Check("step", errors.New("the smallest step is 1ms"))
	case uint64(end.UnixMilli()-start.UnixMilli())/uint64(step.Milliseconds()) > maxSteps: // end.Sub stops at 292 years
		f.Refuse(errTooManySteps)
	}
	return a.evaluate(ctx, rc, f, limit, func(engine promql.QueryEngine, source storage.Queryable, opts promql.QueryOpts, expr string) (promql.Query, error) {
		return engine.NewRangeQuery(ctx, source, opts, expr, start, end, step)
	})
}

type queryBuilder func(engine promql.QueryEngine, source storage.Queryable, opts promql.QueryOpts, expr string) (promql.Query, error)

// evaluate reads the parameters that both kinds of query take, and runs the query.
func (a *API) evaluate(ctx context.Context, rc *fasthttp.RequestCtx, f *promkit.Form, limit int, build queryBuilder) (answer, error) {
	readTimeout(f) // for its fault: ctx has the time
	lookbackDelta, useStarts := readLookback(f), readUseStarts(rc, f)
	expr, wantStats := f.Text("query"), f.Text("stats")
	f.Check("query", f.CheckQuery(expr))
	if f.Err() != nil {
		return answer{}, f.Err()
	}

	source := a.queryable
	if wantStats != "" {
		// Only Prometheus's engine keeps statistics. It does all the work on
		// storage that it cannot tell is ours.
		source = storage.QueryableFunc(source.Querier)
	}
	opts := promql.NewPrometheusQueryOpts(wantStats == "all", lookbackDelta, useStarts)
	query, err := build(a.limits(ctx).engine, source, opts, expr)
	if err != nil {
		if ctx.Err() == nil {
			err = promkit.InvalidParameter("query", err)
		}
		return answer{}, err
	}
	result, err := a.execute(ctx, query)
	if err != nil {
		return answer{}, err
	}
	var statsJSON []byte
	if wantStats != "" {
		if statsJSON, err = json.Marshal(stats.NewQueryStats(query.Stats())); err != nil {
			query.Close()
			return answer{}, err
		}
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
	ans.data = func(e encoder) { e.queryData(value, statsJSON) }
	return ans, nil
}

// execute runs a query, and closes it if it fails.
func (a *API) execute(ctx context.Context, query promql.Query) (*promql.Result, error) {
	err := a.checkSubqueries(ctx, query)
	if err == nil {
		result := query.Exec(ctx)
		if err = result.Err; err == nil {
			return result, nil
		}
		if _, ok := errors.AsType[promql.ErrTooManySamples](err); ok {
			err = allowance.Exceeded(err)
		}
	}
	query.Close()
	return nil, err
}

// readUseStarts gives nil if the request leaves start timestamps to the engine's default.
func readUseStarts(rc *fasthttp.RequestCtx, f *promkit.Form) *bool {
	const header = "X-Prometheus-Use-Start-Timestamps"
	text := rc.Request.Header.Peek(header)
	if len(text) == 0 {
		return nil
	}
	use, err := strconv.ParseBool(string(text))
	if err != nil {
		f.Refuse(fmt.Errorf("error parsing %s header: %w", header, err))
	}
	return &use
}

// queryTimeout lets a request shorten the server's timeout. If it does not, the
// result is 0, since the engine and the gate keep that one themselves.
func (a *API) queryTimeout(f promkit.Form) time.Duration {
	return min(max(readTimeout(&f), 0), a.timeout)
}

// readTimeout gives 0 if the request sets none.
func readTimeout(f *promkit.Form) time.Duration {
	if f.Text("timeout") == "" {
		return 0
	}
	timeout := f.Duration("timeout")
	if timeout <= 0 {
		f.Check("timeout", fmt.Errorf("timeout must be positive, got %s", timeout))
	}
	return timeout
}

// readLookback gives 0 for the engine's default.
func readLookback(f *promkit.Form) time.Duration {
	s := f.Text("lookback_delta")
	if s == "" {
		return 0
	}
	d, err := promkit.ParseDuration(s)
	if err != nil {
		f.Refuse(fmt.Errorf("error parsing lookback delta duration: %w", err))
	}
	return d
}
