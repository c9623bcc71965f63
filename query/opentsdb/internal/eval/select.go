package eval

import (
	"context"
	"slices"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// maxFilters bounds the filters of one query.
const maxFilters = 100

// selectSeries returns the series that q names and that may have points in span.
func selectSeries(ctx context.Context, db *tsdb.DB, q *Query, span column.Span) ([]tsdb.Series, error) {
	memory, compiled := allowance.Of(ctx), 0
	for _, f := range q.Filters[:min(len(q.Filters), maxFilters)] {
		compiled += f.compiledBytes()
	}
	defer memory.Refund(compiled)
	if err := memory.Spend(compiled); err != nil {
		return nil, err
	}
	selector, err := q.selector(ctx)
	if err != nil {
		return nil, err
	}
	series, err := selector.Select(ctx, db, span)
	if err == nil && len(series) == 0 {
		err = checkNames(ctx, db, q.Metric, q.keys())
	}
	return series, err
}

// Delete removes the points within q's range from the series that q names.
func Delete(ctx context.Context, db *tsdb.DB, q *Query) error {
	selector, err := q.selector(ctx)
	if err != nil {
		return err
	}
	ctx = allowance.With(ctx, nil) // a limit met halfway would start the request again
	// With UIDs the keys stay known, so repeating the query is no error.
	if _, err := db.AssignUIDs(ctx, tsdb.TagKey, q.keys()...); err != nil {
		return err
	}
	return db.DeleteWhere(ctx, q.Range, selector.Matches, selector.Matchers...)
}

func (q *Query) selector(ctx context.Context) (s Selector, err error) {
	if len(q.Series) > 0 {
		return Exactly(ctx, q.Series)
	}
	if len(q.Filters) > maxFilters {
		return s, Limitf("A sub-query may have at most %d filters", maxFilters)
	}
	s.Matchers = []*labels.Matcher{isMetric(q.Metric)}
	for _, f := range q.Filters {
		if s.Matchers, err = f.appendMatchers(s.Matchers); err != nil {
			return s, err
		}
	}
	keys := q.keys()
	if slices.Contains(keys, model.MetricNameLabel) {
		return s, unknownName("tagk", model.MetricNameLabel)
	}
	if q.ExplicitTags { // each series that matches has all the keys, and its name
		s.Keep = func(set labels.Labels) bool { return set.Len() == len(keys)+1 }
	}
	return s, nil
}

// keys returns those that the filters name, each once.
func (q *Query) keys() (keys []string) {
	for _, f := range q.Filters {
		if !slices.Contains(keys, f.Key) {
			keys = append(keys, f.Key)
		}
	}
	return keys
}

func isMetric(name string) *labels.Matcher {
	return labels.MustNewMatcher(labels.MatchEqual, model.MetricNameLabel, name)
}

// checkNames tells a name that was never written from one without data.
func checkNames(ctx context.Context, db *tsdb.DB, metric string, keys []string) error {
	if found, err := IsKnown(ctx, db, tsdb.MetricName, metric); err != nil {
		return err
	} else if !found {
		return unknownName("metrics", metric)
	}
	for _, key := range keys {
		if found, err := IsKnown(ctx, db, tsdb.TagKey, key); err != nil {
			return err
		} else if !found {
			return unknownName("tagk", key)
		}
	}
	return nil
}

func unknownName(kind, name string) error { return Invalidf("No such name for '%s': '%s'", kind, name) }

// IsKnown reports whether a name has a UID, or a series carries it.
func IsKnown(ctx context.Context, db *tsdb.DB, kind tsdb.NameKind, name string) (bool, error) {
	if uid, err := db.FindUID(kind, name); err != nil || uid != 0 || kind == tsdb.MetricName {
		return uid != 0, err
	}
	if kind == tsdb.TagKey {
		series, err := db.SeriesIn(ctx, column.AllTime(), 1, hasKey(name))
		return len(series) > 0 && name != model.MetricNameLabel, err
	}
	first, err := db.Suggest(ctx, kind, name, 1)
	return slices.Contains(first, name), err
}
