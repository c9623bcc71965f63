package promapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"strconv"

	"github.com/prometheus/common/model"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/internal/promkit"
	"github.com/halitedb/halite/tsdb"
)

// prometheusVersion is the release whose library evaluates queries. Clients
// choose features by it.
const prometheusVersion = "3.16.0"

type object = map[string]any

// fixed is an endpoint whose data never changes.
func fixed(data string) endpoint {
	return func(*fasthttp.RequestCtx) (answer, error) {
		return answer{data: func(e encoder) { e.Raw(data) }}, nil
	}
}

// buildInfo has no "features", from which Grafana would conclude that this is Mimir.
func buildInfo(*fasthttp.RequestCtx) (answer, error) {
	info := object{
		"application": "Halite", "version": prometheusVersion, "goVersion": runtime.Version(),
		"revision": "", "branch": "", "buildUser": "", "buildDate": "",
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range build.Settings {
			if setting.Key == "vcs.revision" {
				info["revision"] = setting.Value
			}
		}
	}
	return valueAnswer(info), nil
}

// runtimeInfo leaves out the host's name and paths, and what describes Prometheus's own files.
func (a *API) runtimeInfo(*fasthttp.RequestCtx) (answer, error) {
	return valueAnswer(object{
		"startTime": a.started.UTC(), "serverTime": a.now().UTC(),
		"goroutineCount": runtime.NumGoroutine(), "GOMAXPROCS": runtime.GOMAXPROCS(0), "GOMEMLIMIT": debug.SetMemoryLimit(-1),
	}), nil
}

// flags gives the settings of queries under the names that Prometheus has for them.
func (a *API) flags(*fasthttp.RequestCtx) (answer, error) {
	return valueAnswer(object{
		"query.lookback-delta": model.Duration(lookback).String(),
		"query.max-samples":    strconv.Itoa(a.maxSamples),
		"query.timeout":        model.Duration(a.timeout).String(),
	}), nil
}

// cardinality counts the series of the last two hours, which is about what
// Prometheus's head holds, unless the request names other times.
func (a *API) cardinality(ctx context.Context, _ *fasthttp.RequestCtx, f *promkit.Form) (answer, error) {
	const maxTop = 10_000
	top, err := strconv.Atoi(cmp.Or(f.Text("limit"), "10"))
	if err != nil || top < 1 {
		f.Refuse(errors.New("limit must be a positive number"))
	} else if top > maxTop {
		f.Refuse(fmt.Errorf("limit must not exceed %d", maxTop))
	}
	span := f.Span()
	if f.Text("start") == "" {
		span.From = min(span.To, a.now().UnixMilli()) - chunkRange
	}
	if f.Err() != nil {
		return answer{}, f.Err()
	}

	c, err := a.db.Cardinality(ctx, span, top)
	if err != nil {
		return answer{}, promkit.Internal(err)
	}
	return valueAnswer(object{
		"headStats":                   object{"numSeries": c.Series, "numLabelPairs": c.LabelPairs, "chunkCount": 0, "minTime": c.Span.From, "maxTime": c.Span.To},
		"seriesCountByMetricName":     countsJSON(c.SeriesByMetric),
		"labelValueCountByLabelName":  countsJSON(c.ValuesByLabel),
		"memoryInBytesByLabelName":    countsJSON(c.BytesByLabel),
		"seriesCountByLabelValuePair": countsJSON(c.SeriesByPair),
	}), nil
}

func countsJSON(counts []tsdb.Count) []object {
	list := make([]object, len(counts))
	for i, c := range counts {
		list[i] = object{"name": c.Name, "value": c.Value}
	}
	return list
}
