package opentsdb

import (
	"cmp"
	"time"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

const maxSubQueries = 1000

// request is a query as it was sent, in JSON or in a URL.
type request struct {
	start, end, timezone string
	subQueries           []subQuery

	useCalendar, delete                           bool
	milliseconds, arrays                          bool
	showQuery, showStats, showSummary, showTSUIDs bool
	noAnnotations, globalAnnotations              bool

	resolved column.Span // from start to end, once resolve has run
}

type subQuery struct {
	aggregator, metric, downsample string
	filters                        []eval.Filter
	rate, explicitTags             bool
	rateOptions                    *eval.Rate // nil if none were sent
	tsuids                         []string
	histograms                     bool  // it asks for percentiles or buckets of OpenTSDB's histograms
	shift                          int64 // how much earlier than the range it reads, in ms
}

func (r *request) refuseUnsupported() error {
	for _, sub := range r.subQueries {
		if sub.histograms {
			return unsupported("Querying OpenTSDB's histograms", "use an aggregator such as p99, or histogram_quantile in PromQL")
		}
	}
	return nil
}

// resolve checks the request, and returns what each sub-query asks for as of now.
func (r *request) resolve(now time.Time) ([]eval.Query, error) {
	calendarZone := time.UTC
	if r.timezone != "" {
		zone, err := loadZone(r.timezone)
		if err != nil {
			return nil, err
		}
		calendarZone, now = zone, now.In(zone)
	}
	span, err := r.span(now)
	switch {
	case err != nil:
		return nil, err
	case len(r.subQueries) == 0:
		return nil, eval.Invalidf("Missing queries")
	case len(r.subQueries) > maxSubQueries:
		return nil, errTooManySubQueries
	}
	r.resolved = span
	queries := make([]eval.Query, len(r.subQueries))
	for i := range queries {
		q := &queries[i]
		if *q, err = r.subQueries[i].resolve(); err != nil {
			return nil, err
		}
		q.Range, q.Milliseconds = span, r.milliseconds
		q.Range.From, q.Range.To = max(span.From-r.subQueries[i].shift, -eval.MaxTime), max(span.To-r.subQueries[i].shift, -eval.MaxTime)
		if d := q.Downsample; d != nil {
			d.Calendar, d.Zone = d.Calendar || r.useCalendar, calendarZone
		}
	}
	return queries, nil
}

var errTooManySubQueries = eval.Limitf("A request may have at most %d sub-queries", maxSubQueries)

func (r *request) span(now time.Time) (span column.Span, err error) {
	if r.start == "" {
		return span, eval.Invalidf("Missing start time")
	}
	if span.From, err = parseTime(r.start, now); err != nil {
		return span, err
	}
	if span.To, err = parseTime(cmp.Or(r.end, "now"), now); err == nil && span.IsEmpty() {
		err = eval.Invalidf("End time [%d] must be greater than or equal to the start time [%d]", span.To, span.From)
	}
	return span, err
}

func (s *subQuery) resolve() (q eval.Query, err error) {
	q = eval.Query{Metric: s.metric, Filters: s.filters, ExplicitTags: s.explicitTags}
	if q.Aggregator, err = eval.ParseAggregator(s.aggregator); err != nil {
		return q, err
	}
	if s.metric == "" && len(s.tsuids) == 0 {
		return q, eval.Invalidf("Missing the metric or tsuids")
	}
	if s.rate {
		q.Rate = cmp.Or(s.rateOptions, eval.NewRate())
	}
	if s.downsample != "" {
		q.Downsample, err = eval.ParseDownsample(s.downsample)
	}
	return q, err
}
