package info

import (
	"maps"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/opentsdbkit"
)

const browseInstead = "browse series with /api/suggest and /api/search/lookup"

// leftOut gives the alternative to each endpoint that Halite does not have.
var leftOut = map[string]string{
	"/api/tree":          browseInstead,
	"/api/tree/{rest:*}": browseInstead,
	"/api/rollup":        "send the raw points to /api/put, and downsample in /api/query",
	"/api/histogram":     "send histograms by Prometheus remote write to /api/v1/write, or each bucket as a series to /api/put",
	"/api/uid/rename":    "run halite export, change the name in the text, and run halite import",
	"/q":                 "draw graphs in the web UI at /, or query with /api/query",

	"/api/search/tsmeta":         browseInstead,
	"/api/search/tsmeta_summary": browseInstead,
	"/api/search/tsuids":         browseInstead,
	"/api/search/uidmeta":        browseInstead,
	"/api/search/annotation":     "read annotations with /api/annotation, or along with points from /api/query",

	"/api/stats/threads":        "see /debug/pprof/goroutine?debug=1",
	"/api/stats/query":          "set showSummary in a query, or see halite_http_request_duration_seconds in /metrics",
	"/api/stats/region_clients": "see /api/admin/regions",
}

func leftOutRoutes() (routes []httpkit.Route) {
	methods := []string{fasthttp.MethodGet, fasthttp.MethodPost, fasthttp.MethodPut, fasthttp.MethodDelete}
	// The router needs a path before the wildcard below it.
	for _, path := range slices.Sorted(maps.Keys(leftOut)) {
		routes = append(routes, httpkit.Route{Methods: methods, Path: path, Access: httpkit.Open, Handler: func(rc *fasthttp.RequestCtx) {
			opentsdbkit.RespondError(rc, fasthttp.StatusNotImplemented, string(rc.Path())+" is not supported: "+leftOut[path], "")
		}})
	}
	return routes
}
