package opentsdb

import (
	"math"
	"strconv"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
)

// request reads the body of /api/query.
func (d *decoder) request(from field) *request {
	var r request
	d.fields(from, func(f field) {
		switch f.name {
		case "start":
			r.start = d.text(f)
		case "end":
			r.end = d.text(f)
		case "timezone":
			r.timezone = d.text(f)
		case "queries":
			r.subQueries = list(d, f, d.subQuery)
		case "useCalendar":
			r.useCalendar = d.flag(f)
		case "delete":
			r.delete = d.flag(f)
		case "msResolution":
			r.milliseconds = d.flag(f)
		case "showQuery":
			r.showQuery = d.flag(f)
		case "showStats":
			r.showStats = d.flag(f)
		case "showSummary":
			r.showSummary = d.flag(f)
		case "showTSUIDs":
			r.showTSUIDs = d.flag(f)
		case "noAnnotations":
			r.noAnnotations = d.flag(f)
		case "globalAnnotations":
			r.globalAnnotations = d.flag(f)
		}
	})
	return &r
}

func (d *decoder) subQuery(from field) (s subQuery) {
	d.fields(from, func(f field) {
		switch f.name {
		case "aggregator":
			s.aggregator = d.text(f)
		case "metric":
			s.metric = d.text(f)
		case "downsample":
			s.downsample = d.text(f)
		case "rate":
			s.rate = d.flag(f)
		case "rateOptions":
			s.rateOptions = d.rateOptions(f)
		case "tags": // of tags and filters, the later wins
			s.filters = d.tags(f)
		case "filters":
			s.filters = list(d, f, d.filter)
		case "explicitTags":
			s.explicitTags = d.flag(f)
		case "tsuids":
			s.tsuids = list(d, f, d.text)
		case "percentiles":
			s.histograms = s.histograms || len(list(d, f, d.text)) > 0
		case "showHistogramBuckets":
			s.histograms = s.histograms || d.flag(f)
		}
	})
	return s
}

func (d *decoder) rateOptions(from field) *eval.Rate {
	r := eval.NewRate()
	d.fields(from, func(f field) {
		switch f.name {
		case "counter":
			r.Counter = d.flag(f)
		case "dropResets":
			r.DropResets = d.flag(f)
		case "counterMax":
			d.keep(parseRateOption(&r.CounterMax, f.name, d.text(f)))
		case "resetValue":
			d.keep(parseRateOption(&r.ResetValue, f.name, d.text(f)))
		}
	})
	return r
}

// parseRateOption sets dst, unless text is empty.
func parseRateOption(dst *column.Number, name, text string) error {
	if i, err := strconv.ParseInt(text, 10, 64); err == nil {
		*dst = column.IntNumber(i)
	} else if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) && !math.IsInf(f, 0) {
		*dst = column.FloatNumber(f)
	} else if text != "" {
		return eval.Invalidf("The rate option %s is not a number: %s", name, text)
	}
	return nil
}

func (d *decoder) tags(from field) (filters []eval.Filter) {
	d.fields(from, func(f field) {
		filter, err := eval.ShorthandFilter(f.name, d.text(f), true)
		d.keep(err)
		filters = append(filters, filter)
	})
	return filters
}

func (d *decoder) filter(from field) (filter eval.Filter) {
	d.fields(from, func(f field) {
		switch f.name {
		case "type":
			filter.Type = d.text(f)
		case "tagk":
			filter.Key = d.text(f)
		case "filter":
			filter.Text = d.text(f)
		case "groupBy", "group_by":
			filter.GroupBy = d.flag(f)
		}
	})
	return filter
}
