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
	"github.com/halitedb/halite/query/promengine"
	"github.com/halitedb/halite/tsdb"
)

// prometheusVersion is the release whose library evaluates queries. Clients
// choose features by it.
const prometheusVersion = "3.16.0"

type object = map[string]any

// fixed gives the same JSON every time.
func fixed(data string) func() answer {
	return func() answer { return answer{data: func(e encoder) { e.Raw(data) }} }
}

// buildInfo has no "features", from which Grafana would conclude that this is Mimir.
func buildInfo() answer {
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
	return valueAnswer(info)
}

// runtimeInfo leaves out the host's name and paths, and what describes Prometheus's own files.
func (a *API) runtimeInfo() answer {
	return valueAnswer(object{
		"startTime": a.started.UTC(), "serverTime": a.now().UTC(),
		"goroutineCount": runtime.NumGoroutine(), "GOMAXPROCS": runtime.GOMAXPROCS(0), "GOMEMLIMIT": debug.SetMemoryLimit(-1),
	})
}

// flags gives the settings of queries under the names that Prometheus has for them.
func (a *API) flags() answer {
	return valueAnswer(object{
		"query.lookback-delta": model.Duration(promengine.DefaultLookback).String(),
		"query.max-samples":    strconv.Itoa(a.full.maxSamples),
		"query.timeout":        model.Duration(a.timeout).String(),
	})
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
