package opentsdb

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

const (
	defaultListLength = 25
	// maxListLength bounds the names or series in one answer.
	maxListLength = 1_000_000
)

var errListTooLong = eval.Limitf("The answer would list more than %d entries: narrow the request, or give a lower limit", maxListLength)

func (a *API) suggest(ctx context.Context, rc *fasthttp.RequestCtx) error {
	var d decoder
	var kindName, prefix string
	limit := 0
	err := d.parameters(rc, func(f field) {
		switch f.name {
		case "type":
			kindName = d.text(f)
		case "q":
			prefix = d.text(f)
		case "max":
			if d.text(f) != "" {
				limit = d.count(f)
			}
		}
	})
	if err != nil {
		return err
	}
	kind, err := parseKind(kindName)
	if err != nil {
		return err
	}
	names, err := a.db.Suggest(ctx, kind, prefix, min(cmp.Or(limit, defaultListLength), maxListLength+1))
	switch {
	case err != nil:
		return err
	case len(names) > maxListLength:
		return errListTooLong
	}
	size := 0
	for _, name := range names {
		size += max(nameBytes, len(name)+shownBytes(name))
	}
	if err := allowance.Of(ctx).Spend(size); err != nil {
		return err
	}
	sendJSON(rc, append([]string{}, names...))
	return nil
}

func parseKind(text string) (tsdb.NameKind, error) {
	switch kind := tsdb.NameKind(strings.ToLower(text)); kind {
	case tsdb.MetricName, tsdb.TagKey, tsdb.TagValue:
		return kind, nil
	case "metrics":
		return tsdb.MetricName, nil
	case "":
		return "", eval.Invalidf("Missing 'type' parameter")
	}
	return "", eval.Invalidf("Invalid 'type' parameter: %.100s (there are metrics, tagk and tagv)", text)
}

func (a *API) lookup(ctx context.Context, rc *fasthttp.RequestCtx) error {
	began := time.Now()
	var d decoder
	var pattern seriesPattern
	limit := defaultListLength
	err := d.parameters(rc, func(f field) {
		switch f.name {
		case "m", "query":
			if d.text(f) != "" {
				pattern = d.pattern(f)
			}
		case "metric":
			pattern.metric = d.text(f)
		case "tags":
			pattern.tags = list(&d, f, func(tag field) tagPair {
				pair := d.pairs(tag)
				return tagPair{pair["key"], pair["value"]}
			})
		case "limit":
			limit = d.count(f)
		}
	})
	if err != nil {
		return err
	}
	series, err := a.findSeries(ctx, pattern)
	if err != nil {
		return err
	}
	results, err := a.listSeries(ctx, series[:min(len(series), cmp.Or(limit, len(series)))])
	if err != nil {
		return err
	}
	sendJSON(rc, object{
		"type": "LOOKUP", "metric": cmp.Or(pattern.metric, anyName), "tags": append([]tagPair{}, pattern.tags...), "limit": limit,
		"startIndex": 0, "totalResults": len(series), "results": results, "time": inMilliseconds(time.Since(began)),
	})
	return nil
}

// listedSeries is a series as an answer names it.
type listedSeries struct {
	TSUID  string            `json:"tsuid"`
	Metric string            `json:"metric,omitzero"`
	Tags   map[string]string `json:"tags,omitzero"`
}

func (a *API) listSeries(ctx context.Context, series []tsdb.Series) ([]listedSeries, error) {
	if len(series) > maxListLength {
		return nil, errListTooLong
	}
	sets, size := make([]labels.Labels, len(series)), 0
	for i := range series {
		sets[i], size = series[i].Labels, size+listedSeriesBytes(series[i].Labels)
	}
	if err := allowance.Of(ctx).Spend(size); err != nil {
		return nil, err
	}
	tsuids, err := a.db.TSUIDs(ctx, sets)
	listed := make([]listedSeries, len(tsuids))
	for i, tsuid := range tsuids {
		listed[i] = listedSeries{tsuid, sets[i].Get(model.MetricNameLabel), sets[i].Map()}
		delete(listed[i].Tags, model.MetricNameLabel)
	}
	return listed, err
}
