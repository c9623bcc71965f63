package eval

import (
	"context"
	"maps"
	"slices"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/internal/regexsize"
	"github.com/halitedb/halite/tsdb"
	"github.com/halitedb/halite/tsdb/allowance"
)

// Selector names series: those that satisfy the matchers and, since matchers
// cannot say "no other tag" or "under any key", that Keep accepts.
type Selector struct {
	Matchers []*labels.Matcher
	Keep     func(labels.Labels) bool // nil accepts all
}

// Exactly returns the Selector of one or more given series.
func Exactly(ctx context.Context, series []labels.Labels) (Selector, error) {
	wanted := make(map[string]bool, len(series))
	values := map[string][]string{}
	for _, set := range series {
		wanted[string(set.Bytes(nil))] = true
		set.Range(func(l labels.Label) { values[l.Name] = append(values[l.Name], l.Value) })
	}
	s := Selector{Keep: func(set labels.Labels) bool { return wanted[string(set.Bytes(nil))] }}
	room := allowance.Of(ctx).Left() / 2 // for regular expressions
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if len(values[key]) != len(series) {
			continue
		}
		slices.Sort(values[key])
		options, compiled := slices.Compact(values[key]), int64(0)
		for _, option := range options {
			compiled += int64(len(option)) * regexsize.BytesEach
		}
		switch {
		case len(options) == 1: // needs none
		case compiled > room:
			options = nil // the matchers only narrow the search, and Keep decides
		default:
			room -= compiled
		}
		if err := s.Require(key, options...); err != nil {
			return s, err
		}
	}
	return s, nil
}

// Require narrows s to series with the key and, if any are given, one of the values.
func (s *Selector) Require(key string, values ...string) (err error) {
	m := hasKey(key)
	switch values = slices.Compact(slices.Sorted(slices.Values(values))); {
	case len(values) == 1:
		m, err = labels.NewMatcher(labels.MatchEqual, key, values[0])
	case len(values) > 1:
		m, err = labels.NewMatcher(labels.MatchRegexp, key, quoteAndJoin(values, "|"))
	}
	if err != nil {
		return Invalidf("Invalid values for the tag %q: %.200v", key, err)
	}
	s.Matchers = append(s.Matchers, m)
	return nil
}

// Matches reports whether s names a series.
func (s Selector) Matches(set labels.Labels) bool {
	return labels.Selector(s.Matchers).Matches(set) && (s.Keep == nil || s.Keep(set))
}

// Select returns the series that may have points in span, in storage order.
func (s Selector) Select(ctx context.Context, db *tsdb.DB, span column.Span) ([]tsdb.Series, error) {
	series, err := db.Select(ctx, span, s.Matchers...)
	if s.Keep != nil {
		series = slices.DeleteFunc(series, func(one tsdb.Series) bool { return !s.Keep(one.Labels) })
	}
	return series, err
}
