package opentsdb

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/httpkit/httpkittest"
	"github.com/halitedb/halite/internal/fuzzkit"
)

// fuzzExpressions checks that any request gets JSON, and is blamed if it fails.
func fuzzExpressions(f *testing.F, name string, seeds []string, request func(text string) string) {
	routes := newExpressionServer(f, name, Options{MaxPoints: 10_000}).api.Routes()
	serve := routes[slices.IndexFunc(routes, func(r httpkit.Route) bool { return r.Path == "/api/query/"+name })].Handler
	fuzzkit.Text(f, seeds, func(t *testing.T, text string) {
		rc := httpkittest.Request(expand(request(text)))
		serve(rc)
		require.Contains(t, []int{200, 400, 413, 501}, rc.Response.StatusCode(), "%s", rc.Response.Body())
		require.True(t, json.Valid(rc.Response.Body()), "%s", rc.Response.Body())
	})
}

func FuzzGexp(f *testing.F) {
	seeds := []string{
		"alias(highestMax(divide(sum:x{h=regexp(a|b)},shift(avg:10s-sum-nan:y{h=*},'1min')),2),'@h')",
		"movingAverage(firstDiff(scale(none:rate{counter,9}:x,1.5)),'10sec')",
		"highestCurrent(sumSeries(absolute(sum:x{h=*}),diffSeries(sum:y,timeShift(sum:y,5s)),multiply(max:x,movingAverage(sum:y,2))),1)",
	}
	fuzzExpressions(f, "gexp", seeds, func(text string) string { return "GET /?" + gexp(text) })
}

func FuzzExpRequest(f *testing.F) {
	seeds := []string{
		expBody(`,"downsampler":{"interval":"5s","aggregator":"avg","fillPolicy":{"policy":"null"}}`, `,"timeOffset":"1s"`, formula("a/b", intersection)),
		expBody(`,"rate":true,"timezone":"UTC"`, `,"aggregator":"max","fillPolicy":{"policy":"scalar","value":2}`, `,"outputs":[{"id":"e","alias":"x"},{"id":"a"}],
			"expressions":[{"id":"d","expr":"a+1","fillPolicy":{"policy":"zero"}},{"id":"e","expr":"d*b","join":{"useQueryTags":true,"includeAggTags":false}}]`),
	}
	fuzzExpressions(f, "exp", seeds, func(text string) string { return "POST / " + text })
}

func FuzzExpFormula(f *testing.F) {
	seeds := []string{
		"a >= 1e3 and !b ? -(a % b) : a / .0",
		"(a lt 2 || not (b eq 0)) * (a div 3 mod b) != -1",
	}
	fuzzExpressions(f, "exp", seeds, func(text string) string { return "POST / " + expBody("", "", formula(text, "")) })
}
