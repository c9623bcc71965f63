package opentsdb

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// expBody asks for x as a and y as b, by host. Its arguments are further fields
// of the time, of b, and of the request.
func expBody(time, b, rest string) string {
	return fmt.Sprintf(`{"time":{"start":@000,"end":@020,"aggregator":"sum"%s},
		"filters":[{"id":"f","tags":[{"type":"wildcard","tagk":"h","filter":"*","groupBy":true}]}],
		"metrics":[{"id":"a","metric":"x","filter":"f"},{"id":"b","metric":"y","filter":"f"%s}]%s}`, time, b, rest)
}

func formula(text, join string) string {
	return fmt.Sprintf(`,"expressions":[{"id":"e","expr":%q,"join":{%s}}]`, text, join)
}

const intersection = `"operator":"intersection"`

// expectRows checks the rows of the last output, with seconds past t0 for times.
func (s *server) expectRows(body, want string) {
	s.t.Helper()
	status, text := s.ask(body)
	require.Equal(s.t, 200, status, text)
	var answer struct{ Outputs []struct{ DPS [][]any } }
	require.NoError(s.t, json.Unmarshal([]byte(text), &answer))
	rows := answer.Outputs[len(answer.Outputs)-1].DPS
	for _, row := range rows {
		row[0] = row[0].(float64)/1000 - t0
	}
	assert.Equal(s.t, want, fmt.Sprint(rows), body)
}

func TestExpAnswer(t *testing.T) {
	s := newExpressionServer(t, "exp", Options{})
	body := expBody("", "", formula("b + a", intersection)+`,"outputs":[{"id":"e","alias":"Total"}]`)
	_, got := s.ask(body)
	require.JSONEq(t, expand(`{"outputs":[{"id":"e","alias":"Total","dps":[[@000000,3],[@010000,-8],[@020000,12]],
		"dpsMeta":{"firstTimestamp":@000000,"lastTimestamp":@020000,"setCount":3,"series":1},
		"meta":[{"index":0,"metrics":["timestamp"]},{"index":1,"metrics":["x","y"],"commonTags":{"h":"a"},"aggregatedTags":[]}]}],
		"query":`+body+`}`), got)
}

func TestExpJoinsAndFills(t *testing.T) {
	s := newExpressionServer(t, "exp", Options{})
	s.put("z @000 100 h=a dc=east")
	sum := formula("a + b", "")
	s.expectRows(expBody("", "", sum), "[[0 3 10 0] [10 -8 0 5] [20 12 2.5 0]]")
	s.expectRows(expBody("", `,"fillPolicy":{"policy":"nan"}`, sum), "[[0 3 NaN NaN] [10 NaN NaN 5] [20 12 NaN NaN]]")
	s.expectRows(expBody("", `,"fillPolicy":{"policy":"scalar","value":7}`, sum), "[[0 3 17 7] [10 -1 7 5] [20 12 9.5 7]]")
	s.expectRows(expBody("", `,"fillPolicy":{"policy":"null"}`, ""), "[[0 2 <nil>] [10 <nil> 5] [20 8 <nil>]]")
	s.expectRows(expBody("", `,"timeOffset":"10s-ago"`, ""), "[[10 2 0] [20 0 5]]")
	s.expectRows(expBody("", `,"filter":"","aggregator":"count"`, ""), "[[0 1] [10 1] [20 1]]")
	s.expectRows(expBody(`,"rate":true`, "", formula("a", "")), "[[10 -0.9 0] [20 1.2 -0.375]]")
	s.expectRows(expBody(`,"downsampler":{"interval":"20s","aggregator":"max","fillPolicy":{"policy":"scalar","value":-1}}`, "", ""),
		"[[0 2 5] [20 8 -1]]")
	s.expectRows(expBody("", `,"metric":"z"`, formula("a + b", intersection+`,"useQueryTags":true`)), "[[0 101] [10 -8] [20 4]]")
	s.expectError(expBody("", `,"metric":"z"`, formula("a + b", intersection)), 400, "No intersections found")
	s.expectRows(expBody("", `,"fillPolicy":{"policy":"nan"}`, `,"outputs":[{"id":"twice"}],"expressions":[{"id":"twice","expr":"e * 2"},
		{"id":"e","expr":"a + b","join":{`+intersection+`},"fillPolicy":{"value":50}}]`), "[[0 6] [10 100] [20 24]]")
}

func TestExpJoinsOnAggregatedTags(t *testing.T) {
	s := newExpressionServer(t, "exp", Options{})
	s.put("z @000 100 h=a cpu=0", "z @000 200 h=a cpu=1")
	s.expectError(expBody("", `,"metric":"z"`, formula("a + b", intersection)), 400, "No intersections found")
	s.expectRows(expBody("", `,"metric":"z"`, formula("a + b", intersection+`,"includeAggTags":false`)), "[[0 301] [10 -8] [20 4]]")
	s.expectError(expBody("", `,"metric":"z","aggregator":"none"`, formula("a + b", `"useQueryTags":true`)), 400, "Several series of b")
}

func TestExpArithmetic(t *testing.T) {
	s := newExpressionServer(t, "exp", Options{})
	for text, want := range map[string]string{ // a is 1, -8, 4 and b is 2, 0, 8
		"a - b - 1":                 "[[0 -2] [10 -9] [20 -5]]",
		"a + b * 2":                 "[[0 5] [10 -8] [20 20]]",
		"-(a + b) % 5 * .5e1":       "[[0 -15] [10 15] [20 -10]]",
		"a / b":                     "[[0 0.5] [10 -Infinity] [20 0.5]]",
		"b / b + a":                 "[[0 2] [10 NaN] [20 5]]",
		"a > 0 && b <= 2 || a == b": "[[0 1] [10 0] [20 0]]",
		"not b or a ge 4":           "[[0 0] [10 1] [20 1]]",
		"b != 0 ? a / b : -1":       "[[0 0.5] [10 -1] [20 0.5]]",
	} {
		s.expectRows(expBody("", "", formula(text, intersection)), want)
	}
}

func TestExpErrors(t *testing.T) {
	s := newExpressionServer(t, "exp", Options{MaxPoints: 10})
	for body, want := range map[string]string{
		`{"time":`:                           "Unable to parse",
		`{}`:                                 "Missing or empty metrics",
		expBody(`,"start":""`, "", ""):       "Missing start",
		expBody(`,"downsampler":{}`, "", ""): "in the downsampler",
		expBody("", `,"id":"a"`, ""):         "duplicated metric or expression id: 'a'",
		expBody("", `,"filter":"g"`, ""):     "Unrecognized filter id g",
		expBody("", `,"fillPolicy":{"policy":"x"}`, ""):     "Unrecognized fill policy",
		expBody("", "", `,"outputs":[{"id":"q"}]`):          "The output 'q'",
		expBody("", "", formula("a + c", "")):               "was missing input c",
		expBody("", "", formula("a + e", "")):               "Circular reference found: e",
		expBody("", "", formula("1 + 1", "")):               "has no variables",
		expBody("", "", formula("(a + b", "")):              "expected ), found the end",
		expBody("", "", formula("a b", "")):                 "expected an operator, found b",
		expBody("", "", formula("a", `"operator":"cross"`)): "union or intersection",
	} {
		s.expectError(body, 400, want)
	}
	s.expectError(expBody("", "", formula(strings.Repeat("(", 65)+"a", "")), 413, "64 levels")
	s.expectError(expBody("", "", formula(strings.Repeat("a+", 2048)+"a", "")), 413, "4096 bytes")
	s.expectError(expBody("", "", formula("a + b", "")), 413, "expressions would take more than 10 points")
	s.expectError(expBody("", "", ""), 413, "expressions would take more than 10 points")
}
