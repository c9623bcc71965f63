package eval

import (
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// maxFilters bounds the filters of one query.
const maxFilters = 100

// selectSeries returns the series that q names and that may have points in span.
func selectSeries(ctx context.Context, db *tsdb.DB, q *Query, span column.Span) ([]tsdb.Series, error) {
	if len(q.Filters) > maxFilters {
		return nil, Limitf("A sub-query may have at most %d filters", maxFilters)
	}
	matchers := []*labels.Matcher{isMetric(q.Metric)}
	var keys []string
	for _, f := range q.Filters {
		var err error
		if matchers, err = f.appendMatchers(matchers); err != nil {
			return nil, err
		}
		if !slices.Contains(keys, f.Key) {
			keys = append(keys, f.Key)
		}
	}
	if slices.Contains(keys, model.MetricNameLabel) {
		return nil, unknownName("tagk", model.MetricNameLabel)
	}
	series, err := db.Select(ctx, span, matchers...)
	switch {
	case err != nil:
		return nil, err
	case len(series) == 0:
		return nil, checkNames(ctx, db, q.Metric, keys)
	case q.ExplicitTags: // each series has all the keys, and its name
		return slices.DeleteFunc(slices.Clone(series), func(s tsdb.Series) bool { return s.Labels.Len() > len(keys)+1 }), nil
	}
	return series, nil
}

func isMetric(name string) *labels.Matcher {
	return labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, name)
}

// checkNames tells a name that was never written from one without data.
func checkNames(ctx context.Context, db *tsdb.DB, metric string, keys []string) error {
	if found, err := HasMetric(ctx, db, metric); err != nil {
		return err
	} else if !found {
		return unknownName("metrics", metric)
	}
	for _, key := range keys {
		if found, err := exists(ctx, db, hasKey(key)); err != nil {
			return err
		} else if !found {
			return unknownName("tagk", key)
		}
	}
	return nil
}

func unknownName(kind, name string) error { return Invalidf("No such name for '%s': '%s'", kind, name) }

// HasMetric reports whether the metric has a series at any time.
func HasMetric(ctx context.Context, db *tsdb.DB, name string) (bool, error) {
	return exists(ctx, db, isMetric(name))
}

func exists(ctx context.Context, db *tsdb.DB, m *labels.Matcher) (bool, error) {
	series, err := db.SeriesIn(ctx, column.AllTime(), 1, m)
	return len(series) > 0, err
}
