package opentsdb

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// fuzzExpressions checks that any request gets JSON, and is blamed if it fails.
func fuzzExpressions(f *testing.F, name string, fill func(req *fasthttp.Request, text string)) {
	routes := newExpressionServer(f, name, Options{MaxPoints: 10_000}).api.Routes()
	serve := routes[slices.IndexFunc(routes, func(r httpkit.Route) bool { return r.Path == "/api/query/"+name })].Handler
	f.Fuzz(func(t *testing.T, text string) {
		var rc fasthttp.RequestCtx
		rc.Init(&fasthttp.Request{}, nil, nil)
		rc.Request.Header.SetProtocol("HTTP/1.0") // so that no answer is streamed
		fill(&rc.Request, text)
		serve(&rc)
		require.Contains(t, []int{200, 400, 413, 501}, rc.Response.StatusCode(), "%s", rc.Response.Body())
		require.True(t, json.Valid(rc.Response.Body()), "%s", rc.Response.Body())
	})
}

func FuzzGexp(f *testing.F) {
	f.Add("alias(highestMax(divide(sum:x{h=regexp(a|b)},shift(avg:10s-sum-nan:y{h=*},'1min')),2),'@h')")
	f.Add("movingAverage(firstDiff(scale(none:rate{counter,9}:x,1.5)),'10sec')")
	fuzzExpressions(f, "gexp", func(req *fasthttp.Request, text string) { req.SetRequestURI("/?" + expand(gexp(text))) })
}

func FuzzExpRequest(f *testing.F) {
	f.Add(expBody(`,"downsampler":{"interval":"5s","aggregator":"avg","fillPolicy":{"policy":"null"}}`, `,"timeOffset":"1s"`, formula("a/b", intersection)))
	fuzzExpressions(f, "exp", func(req *fasthttp.Request, text string) { req.SetBodyString(expand(text)) })
}

func FuzzExpFormula(f *testing.F) {
	f.Add("a >= 1e3 and !b ? -(a % b) : a / .0")
	fuzzExpressions(f, "exp", func(req *fasthttp.Request, text string) {
		req.SetBodyString(expand(expBody("", "", formula(text, ""))))
	})
}
