package workload

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"
)

// A Query is one kind of request. Its hosts, metrics and times change from one repetition to the next.
type Query struct {
	Name string
	// Likeness says how closely the answers of two correct servers agree.
	Likeness Likeness
	// Twin is set on an OpenTSDB request. It names the PromQL query that does the same work.
	Twin string

	build func(*rand.Rand) string
}

// Likeness allows for the ways in which MetricsQL differs from PromQL.
type Likeness int

const (
	// Exact answers have the same series, number of points and values, but for rounding.
	Exact Likeness = iota
	// Rates differ slightly in value, since MetricsQL does not extrapolate.
	Rates
	// RankedRates may also hold different series, since close rates can change places.
	RankedRates
)

// URI returns the path and parameters of one repetition.
func (q Query) URI(seed uint64, repetition int) string {
	return q.build(rand.New(rand.NewPCG(seed^xxhash.Sum64String(q.Name), uint64(repetition))))
}

func rangeQuery(p period, step time.Duration, expr string) string {
	params := p.params("query", expr)
	params.Set("step", fmt.Sprint(step.Seconds()))
	return "/api/v1/query_range?" + params.Encode()
}

func instantQuery(at time.Time, expr string) string {
	return "/api/v1/query?" + url.Values{"query": {expr}, "time": {seconds(at)}}.Encode()
}

func seriesQuery(p period, selector string) string {
	return "/api/v1/series?" + p.params("match[]", selector).Encode()
}

func labelValuesQuery(p period, label, selector string) string {
	return "/api/v1/label/" + label + "/values?" + p.params("match[]", selector).Encode()
}

func openTSDBQuery(p period, m string) string {
	return "/api/query?" + p.params("m", m).Encode()
}

// params returns the bounds of p, with one more parameter unless its value is empty.
func (p period) params(name, value string) url.Values {
	params := url.Values{"start": {seconds(p.end.Add(-p.length))}, "end": {seconds(p.end)}}
	if value != "" {
		params.Set(name, value)
	}
	return params
}

func seconds(t time.Time) string { return strconv.FormatInt(t.Unix(), 10) }
