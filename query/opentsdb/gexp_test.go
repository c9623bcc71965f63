package opentsdb

import (
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// newExpressionServer serves the endpoint at /api/query/NAME.
func newExpressionServer(t testing.TB, name string, opts Options) *server {
	s := newServer(t, opts)
	s.url += "/" + name
	s.put("x @000 1 h=a", "x @010 -8 h=a", "x @020 4 h=a", "x @000 10 h=b", "x @020 2.5 h=b",
		"y @000 2 h=a", "y @020 8 h=a", "y @010 5 h=c")
	return s
}

func gexp(call string) string { return "start=@000&end=@030&exp=" + url.QueryEscape(call) }

func TestGexpFunctions(t *testing.T) {
	s := newExpressionServer(t, "gexp", Options{})
	s.put("big @000 1e300 h=a", "big @010 1 h=a", "big @020 2 h=a", "min @000 -9223372036854775808 h=a", "late @000.7 3 h=a")
	s.expect(
		gexp("absolute(sum:x{h=a},sum:y{h=c})"), "{@000:1,@010:8,@020:4} {@010:5}",
		gexp("absolute(sum:min)"), "{@000:9.223372036854776e+18}",
		gexp("scale(sum:x{h=*},2)"), "{@000:2,@010:-16,@020:8} {@000:20,@020:5.0}",
		gexp(" scale( absolute( sum:x{h=a} ) , -0.5 ) "), "{@000:-0.5,@010:-4.0,@020:-2.0}",
		gexp("scale(sum:rate{counter,100}:y{h=regexp(^(a){1,2}$)},10)"), "{@020:3.0}",
		gexp("firstDiff(sum:x{h=a})"), "{@000:0.0,@010:-9.0,@020:12.0}",
		gexp("movingAverage(sum:x{h=a},2)"), "{@000:0.0,@010:-3.5,@020:-2.0}",
		gexp("movingAverage(sum:x{h=a},'20sec')"), "{@000:0.0,@010:0.0,@020:-2.0}",
		gexp("movingAverage(sum:10s-sum-nan:y{h=a},2)"), "{@000:0.0,@010:0.0,@020:5.0,@030:5.0}",
		gexp("movingAverage(sum:big,2)"), "{@000:0.0,@010:5e+299,@020:1.5}",
		gexp("highestMax(sum:x{h=*},sum:y{h=*},2)"), "{@000:10,@020:2.5} {@000:2,@020:8}",
		gexp("highestCurrent(sum:x{h=*},9)"), "{@000:1,@010:-8,@020:4} {@000:10,@020:2.5}",
		gexp("timeShift(sum:x{h=a},'20sec')"), "{@020:1,@030:-8}",
		"start=@080&end=@090&exp=shift(timeShift(sum:y{h=a},'1min'),5s)", "{@085:8}",
		gexp("sumSeries(sum:x{h=*},sum:y{h=*})"), "{@000:3.0,@010:-8.0,@020:12.0} {@000:10.0,@020:2.5} {@010:5.0}",
		gexp("diffSeries(sum:x{h=a},sum:y{h=a},scale(sum:y{h=a},2))"), "{@000:-5.0,@010:-8.0,@020:-20.0}",
		gexp("multiply(sum:x{h=a},sum:y{h=a})"), "{@000:2.0,@010:-0.0,@020:32.0}",
		gexp("divideSeries(sum:x{h=a},sum:y{h=a})"), "{@000:0.5,@010:-Infinity,@020:0.5}",
		gexp("sum(sum:late,sum:y{h=a})"), "{@000:5.0,@020:8.0}",
		gexp("sum(sum:late,sum:y{h=a})")+"&ms&arrays", "[[@000000,2.0],[@000700,3.0],[@020000,8.0]]",
		gexp("absolute(sum:y{h=c})")+"&exp=scale(sum:y{h=c},3)", "{@010:5} {@010:15}",
	)
}

func TestGexpNames(t *testing.T) {
	s := newExpressionServer(t, "gexp", Options{})
	s.put("z @000 -1 h=a host=web")
	for call, want := range map[string]string{
		"alias(sum:z,'%40host: %40h',b)":                `[{"metric":"web: a,b","tags":{},"aggregateTags":[],"dps":{"@000":-1}}]`,
		"scale(alias(sum:z,name),2)":                    `[{"metric":"name","tags":{},"aggregateTags":[],"dps":{"@000":-2}}]`,
		"sumSeries(alias(sum:y{h=c},n),sum:y{h=c})":     `[{"metric":"y","tags":{"h":"c"},"aggregateTags":[],"dps":{"@010":10.0}}]`,
		"absolute(sum:y{h=literal_or(a)}{h=regexp(c)})": `[]`,
	} {
		_, got := s.ask("start=@000&exp=" + strings.ReplaceAll(call, " ", "+"))
		require.Equal(t, expand(want), got, call)
	}
}

func TestGexpShowsTSUIDsAndAnnotations(t *testing.T) {
	s := newNamedServer(t, Options{})
	s.mentions("GET search/lookup?m=mem", 200, `"tsuid":"000002000003000004000004000001"`)
	const mem = "000002000003000004000004000001"
	s.mentions(`POST annotation/bulk [{"startTime":@005,"notes":"all"},{"startTime":@007,"tsuid":"`+web1+`","notes":"cpu"},
		{"startTime":@006,"tsuid":"`+mem+`","notes":"mem"},{"startTime":@006,"tsuid":"`+web2+`","notes":"other"}]`, 200, "other")
	const rest = `"endTime":0,"description":"","custom":null`
	s.answers("GET query/gexp?start=@000&end=@009&show_tsuids&global_annotations&exp=alias(sum(sum:cpu{host=web1},sum:cpu{host=web1}),twice)", 200,
		`[{"metric":"twice","tags":{},"aggregateTags":[],"dps":{"@000":2.0},"tsuids":["`+web1+`"],
		"globalAnnotations":[{"startTime":@005,"notes":"all",`+rest+`}],"annotations":[{"tsuid":"`+web1+`","startTime":@007,"notes":"cpu",`+rest+`}]}]`)
	s.mentions("GET query/gexp?start=@000&exp=absolute(sum:cpu{host=web1},sum:mem)", 200, `"annotations":[{"tsuid":"`+mem+`"`)
	s.answers("GET query/gexp?start=@060&end=@060&global_annotations&exp=shift(sum:cpu{host=web1},1m)", 200,
		`[{"metric":"cpu","tags":{"host":"web1"},"aggregateTags":[],"dps":{"@060":1}}]`)
	s.answers("GET query/gexp?start=@000&show_tsuids&global_annotations&exp=absolute(sum:cpu{host=east})", 200, `[]`)
}

func TestGexpErrors(t *testing.T) {
	s := newExpressionServer(t, "gexp", Options{})
	s.expectError("start=@000", 400, "Missing expressions")
	for call, want := range map[string]string{
		"sum:x":                     "expected FUNCTION(",
		"nope(sum:x)":               "Function nope has not been implemented",
		"absolute(sum:x":            "expected , or )",
		"absolute(sum:x))":          "unexpected ) at the end",
		"absolute()":                "needs a query",
		"absolute(sum:x,1)":         "unexpected parameter",
		"absolute(sum:missing)":     "No such name",
		"alias(sum:x,'open)":        "expected , or )",
		"alias(sum:x)":              "expected an alias",
		"scale(sum:x)":              "scale: expected one parameter",
		"scale(sum:x,NaN)":          "not a number",
		"highestMax(sum:x,0)":       "greater than zero",
		"movingAverage(sum:x,-1)":   "the window '-1'",
		"timeShift(sum:x,'1eon')":   "Invalid duration",
		"timeShift(sum:x,'1500ms')": "whole seconds",
		"sumSeries(sum:x)":          "2 to 26 series",
	} {
		s.expectError(gexp(call), 400, want)
	}
	s.expectError(gexp(strings.Repeat("absolute(", 65)+"sum:x"+strings.Repeat(")", 65)), 413, "64 levels")
}
