package opentsdb

import (
	"cmp"
	"math"
	"strconv"
	"strings"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/query/opentsdb/internal/expr"
)

// expRequest is the body of /api/query/exp.
type expRequest struct {
	time        expTime
	filters     []expFilter
	metrics     []expMetric
	expressions []expExpression
	outputs     []expOutput
	text        []byte // valid JSON, for the answer to repeat
}

type expTime struct {
	start, end, timezone, aggregator string
	rate                             bool
	downsample                       string
	fill                             *fillPolicy // the downsampler's
}

type expFilter struct {
	id           string
	tags         []eval.Filter
	explicitTags bool
}

type expMetric struct {
	id, metric, filter, aggregator string
	shift                          int64 // ms
	fill                           *fillPolicy
}

type expExpression struct {
	id, text string
	join     expr.Join
	fill     *fillPolicy
}

type expOutput struct{ id, alias string }

// fillPolicy says what stands in for a missing value.
type fillPolicy struct {
	name  string // none, nan, null, zero or scalar
	value float64
}

func (d *decoder) expRequest(root field) *expRequest {
	r := &expRequest{text: appendParsed(nil, root.value)}
	d.fields(root, func(f field) {
		switch f.name {
		case "time":
			r.time = d.expTime(f)
		case "filters":
			r.filters = list(d, f, d.expFilter)
		case "metrics":
			r.metrics = list(d, f, d.expMetric)
		case "expressions":
			r.expressions = list(d, f, d.expExpression)
		case "outputs":
			r.outputs = list(d, f, d.expOutput)
		}
	})
	return r
}

func (d *decoder) expTime(from field) (t expTime) {
	d.fields(from, func(f field) {
		switch f.name {
		case "start":
			t.start = d.text(f)
		case "end":
			t.end = d.text(f)
		case "timezone":
			t.timezone = d.text(f)
		case "aggregator":
			t.aggregator = d.text(f)
		case "rate":
			t.rate = d.flag(f)
		case "downsampler":
			t.downsample, t.fill = d.downsampler(f)
		}
	})
	return t
}

// downsampler returns INTERVAL-FUNCTION[-FILL], and the policy unless it is none.
func (d *decoder) downsampler(from field) (downsample string, fill *fillPolicy) {
	var interval, aggregator string
	d.fields(from, func(f field) {
		switch f.name {
		case "interval":
			interval = d.text(f)
		case "aggregator":
			aggregator = d.text(f)
		case "fillPolicy":
			fill = d.fillPolicy(f)
		}
	})
	if interval == "" || aggregator == "" {
		d.keep(eval.Invalidf("Missing or empty interval or aggregator in the downsampler"))
	}
	downsample = interval + "-" + aggregator
	switch {
	case fill == nil || fill.name == "none":
		return downsample, nil
	case fill.name == "scalar": // the value replaces NaN after aggregation
		return downsample + "-nan", fill
	}
	return downsample + "-" + fill.name, fill
}

func (d *decoder) fillPolicy(from field) *fillPolicy {
	var p fillPolicy
	d.fields(from, func(f field) {
		switch f.name {
		case "policy":
			p.name = strings.ToLower(d.text(f))
		case "value":
			var err error
			if p.value, err = strconv.ParseFloat(d.text(f), 64); err != nil {
				d.expected("a number", f)
			}
		}
	})
	p.name = cmp.Or(p.name, "scalar")
	if p.name != "scalar" && p.value != 0 && !math.IsNaN(p.value) {
		d.keep(eval.Invalidf("The fill policy %s takes no value: use scalar", p.name))
	}
	switch p.name {
	case "none", "nan", "null":
		p.value = math.NaN()
	case "zero":
		p.value = 0
	case "scalar":
	default:
		d.keep(eval.Invalidf("Unrecognized fill policy: %s. Expected none, nan, null, zero or scalar", p.name))
	}
	return &p
}

func (d *decoder) expFilter(from field) (filter expFilter) {
	d.fields(from, func(f field) {
		switch f.name {
		case "id":
			filter.id = d.text(f)
		case "tags":
			filter.tags = list(d, f, d.filter)
		case "explicitTags":
			filter.explicitTags = d.flag(f)
		}
	})
	return filter
}

func (d *decoder) expMetric(from field) (m expMetric) {
	d.fields(from, func(f field) {
		switch f.name {
		case "id":
			m.id = d.text(f)
		case "metric":
			m.metric = d.text(f)
		case "filter":
			m.filter = d.text(f)
		case "aggregator":
			m.aggregator = d.text(f)
		case "fillPolicy":
			m.fill = d.fillPolicy(f)
		case "timeOffset":
			if text := d.text(f); text != "" {
				offset, err := eval.ParseDuration(strings.TrimSuffix(text, "-ago"))
				m.shift = offset.Millis()
				d.keep(err)
			}
		}
	})
	return m
}

func (d *decoder) expExpression(from field) (e expExpression) {
	d.fields(from, func(f field) {
		switch f.name {
		case "id":
			e.id = d.text(f)
		case "expr":
			e.text = d.text(f)
		case "join":
			e.join = d.join(f)
		case "fillPolicy":
			e.fill = d.fillPolicy(f)
		}
	})
	e.join.SharedAxis = true
	return e
}

func (d *decoder) join(from field) (j expr.Join) {
	d.fields(from, func(f field) {
		switch f.name {
		case "operator":
			operator := strings.ToLower(d.text(f))
			if j.Intersection = operator == "intersection"; !j.Intersection && operator != "union" {
				d.expected("union or intersection", f)
			}
		case "useQueryTags":
			j.QueryTagsOnly = d.flag(f)
		case "includeAggTags":
			j.IgnoreAggregateTags = !d.flag(f)
		}
	})
	return j
}

func (d *decoder) expOutput(from field) (o expOutput) {
	d.fields(from, func(f field) {
		switch f.name {
		case "id":
			o.id = d.text(f)
		case "alias":
			o.alias = d.text(f)
		}
	})
	return o
}
