package opentsdb

import (
	"context"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/query/opentsdb/internal/expr"
)

// gexp answers /api/query/gexp.
func (a *API) gexp(ctx context.Context, rc *fasthttp.RequestCtx) error {
	began := time.Now()
	req, calls, err := a.readGexp(ctx, rc)
	if err != nil {
		return err
	}
	outcomes, err := a.evaluate(ctx, req)
	if err != nil {
		return err
	}
	read := 0
	next := func() []expr.Series {
		read++
		return seriesOf(req, outcomes, read-1)
	}
	var results []expr.Series
	budget := expr.NewBudget(a.maxPoints(ctx))
	for _, call := range calls {
		series, err := call.Evaluate(ctx, next, budget)
		if err != nil {
			return err
		}
		results = append(results, series...)
	}
	r := gexpResponse(req, outcomes, results, time.Since(began))
	if err := a.annotate(ctx, rc, r, outcomes); err != nil {
		return err
	}
	r.send(rc)
	return nil
}

// readGexp returns the calls, and a request for the queries at their leaves.
func (a *API) readGexp(ctx context.Context, rc *fasthttp.RequestCtx) (req *request, calls []*expr.Call, err error) {
	if req, err = a.readRequest(ctx, rc); err != nil {
		return nil, nil, err
	}
	if len(req.subQueries) > 0 || !rc.QueryArgs().Has("exp") {
		return nil, nil, eval.Invalidf("Missing expressions: expected exp=FUNCTION(QUERY,...), and neither m nor tsuid")
	}
	for _, text := range rc.QueryArgs().PeekMulti("exp") {
		call, err := expr.ParseCall(string(text))
		if err != nil {
			return nil, nil, err
		}
		for _, q := range call.Queries() {
			if len(req.subQueries) == maxSubQueries {
				return nil, nil, errTooManySubQueries
			}
			sub, err := parseSubQuery(q.Text, a.metricCheck(ctx))
			if err != nil {
				return nil, nil, err
			}
			sub.shift = q.Shift
			req.subQueries = append(req.subQueries, sub)
		}
		calls = append(calls, call)
	}
	return req, calls, req.refuseUnsupported()
}

// seriesOf returns the results of a sub-query at the times they will be shown
// at, so that points which share a timestamp in the answer are joined.
func seriesOf(req *request, outcomes []outcome, index int) []expr.Series {
	o := &outcomes[index]
	series := make([]expr.Series, len(o.Results))
	for i, result := range o.Results {
		times := make([]int64, result.Points.Len())
		for j, t := range result.Points.Times {
			if times[j] = t + req.subQueries[index].shift; !req.milliseconds {
				times[j] = eval.Seconds(times[j]) * 1000
			}
		}
		result.Points.Times = times
		series[i] = expr.Series{Result: result, Metrics: []string{o.query.Metric}, Source: index}
	}
	return series
}

// gexpResponse shows each result as the outcome of the first sub-query behind it.
func gexpResponse(req *request, outcomes []outcome, results []expr.Series, elapsed time.Duration) *response {
	shown := *req
	shown.subQueries = nil
	r := &response{request: &shown, elapsed: elapsed}
	for _, s := range results {
		source := &outcomes[s.Source]
		query := *source.query
		if query.Metric = s.Metrics[0]; s.Alias != "" {
			query.Metric, s.Tags, s.AggregateTags = s.Alias, nil, nil
		}
		answer := eval.Answer{Results: []eval.Result{s.Result}}
		r.outcomes = append(r.outcomes, outcome{Answer: answer, query: &query, elapsed: source.elapsed})
		shown.subQueries = append(shown.subQueries, req.subQueries[s.Source])
	}
	for i := 0; i < len(outcomes) && len(results) > 0; i++ {
		r.outcomes[0].SamplesRead += outcomes[i].SamplesRead // once, so that the summary adds up
	}
	return r
}
