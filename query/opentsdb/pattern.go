package opentsdb

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
)

const anyName = "*"

func isAnyName(name string) bool { return name == "" || name == anyName }

// seriesPattern is a metric and some tags, without a query's filters.
type seriesPattern struct {
	metric string
	tags   []tagPair
}

type tagPair struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// pattern reads METRIC[{KEY=VALUE,...}].
func (d *decoder) pattern(f field) (p seriesPattern) {
	text := strings.TrimSpace(d.text(f))
	metric, tags, opened := strings.Cut(text, "{")
	tags, closed := strings.CutSuffix(tags, "}")
	if opened && !closed {
		d.keep(eval.Invalidf("Missing '}' at the end of: %.200s", text))
	}
	p.metric = strings.TrimSpace(metric)
	for pair := range strings.SplitSeq(tags, ",") {
		if key, text, found := strings.Cut(pair, "="); found {
			p.tags = append(p.tags, tagPair{strings.TrimSpace(key), strings.TrimSpace(text)})
		} else if strings.TrimSpace(pair) != "" {
			d.keep(eval.Invalidf("When parsing tag '%.200s': expected key=value", pair))
		}
	}
	return p
}

// labels returns the one series that the pattern spells out.
func (p seriesPattern) labels() labels.Labels {
	pairs := []string{model.MetricNameLabel, p.metric}
	for _, tag := range p.tags {
		if tag.Value != "" {
			pairs = append(pairs, tag.Key, tag.Value)
		}
	}
	return labels.FromStrings(pairs...)
}

// selector returns what the pattern means: each key must be there with one of its
// values. The values given for any key count as one more such group.
func (p seriesPattern) selector() (s eval.Selector, err error) {
	if p.metric == "" && len(p.tags) == 0 {
		return s, eval.Invalidf("Missing metric and tags. Please supply at least one value")
	}
	values, underAnyKey := map[string][]string{}, map[string]bool{}
	if !isAnyName(p.metric) {
		values[model.MetricNameLabel] = []string{p.metric}
	}
	for _, tag := range p.tags {
		switch {
		case tag.Key == model.MetricNameLabel:
			return s, noSuchName(tsdb.TagKey, tag.Key)
		case !isAnyName(tag.Key):
			values[tag.Key] = append(values[tag.Key], tag.Value)
		case !isAnyName(tag.Value):
			underAnyKey[tag.Value] = true
		}
	}
	for key, options := range values {
		if slices.ContainsFunc(options, isAnyName) {
			options = nil
		}
		if err := s.Require(key, options...); err != nil {
			return s, err
		}
	}
	if len(underAnyKey) > 0 {
		s.Keep = func(set labels.Labels) (found bool) {
			set.Range(func(l labels.Label) { found = found || underAnyKey[l.Value] && l.Name != model.MetricNameLabel })
			return found
		}
	}
	return s, nil
}

// findSeries returns those that fit a pattern, at any time.
func (a *API) findSeries(ctx context.Context, p seriesPattern) ([]tsdb.Series, error) {
	selector, err := p.selector()
	if err != nil {
		return nil, err
	}
	series, err := selector.Select(ctx, a.db, column.AllTime())
	if err == nil && len(series) == 0 {
		err = a.checkNames(ctx, p)
	}
	return series, err
}

// checkNames reports the first of a pattern's names that is not known.
func (a *API) checkNames(ctx context.Context, p seriesPattern) error {
	check := func(kind tsdb.NameKind, name string) error {
		if isAnyName(name) {
			return nil
		}
		known, err := eval.IsKnown(ctx, a.db, kind, name)
		if err == nil && !known {
			return noSuchName(kind, name)
		}
		return err
	}
	err := check(tsdb.MetricName, p.metric)
	for i := 0; i < len(p.tags) && err == nil; i++ {
		err = cmp.Or(check(tsdb.TagKey, p.tags[i].Key), check(tsdb.TagValue, p.tags[i].Value))
	}
	return err
}

func noSuchName(kind tsdb.NameKind, name string) error {
	if kind == tsdb.MetricName {
		kind = "metrics"
	}
	return notFoundf("No such name for '%s': '%s'", kind, name)
}
