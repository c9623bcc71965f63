package expr

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/query/opentsdb/internal/eval"
	"github.com/halitedb/halite/tsdb"
)

// pointsPerCheck is how many points are computed between looks at the context.
const pointsPerCheck = 4096

// Operand is the set of series that a variable stands for.
type Operand struct {
	Name   string
	Series []Series
	// Fill stands in for a missing series, a missing point, and NaN.
	Fill float64
	// QueryKeys are the tag keys that the filters behind it name.
	QueryKeys []string
}

// Join says how the series of several operands pair up.
type Join struct {
	// Intersection drops the tag sets that some operand lacks.
	Intersection bool
	// QueryTagsOnly matches on an operand's QueryKeys rather than on every tag.
	QueryTagsOnly bool
	// IgnoreAggregateTags matches series whatever keys were aggregated away.
	IgnoreAggregateTags bool
	// SharedAxis computes every result at the times of all, not only at its own.
	SharedAxis bool
}

// Apply returns a series for each tag set, in order of tags. compute gets one
// value from each operand.
func (j Join) Apply(ctx context.Context, operands []Operand, compute func([]float64) float64, budget *Budget) ([]Series, error) {
	matches, err := j.match(operands, budget)
	if err != nil {
		return nil, err
	}
	var axis []int64
	if j.SharedAxis {
		axis = Axis(slices.Concat(matches...))
	}
	results := make([]Series, len(matches))
	cursors, arguments := make([]Cursor, len(operands)), make([]float64, len(operands))
	for i, match := range matches {
		if !j.SharedAxis {
			axis = Axis(match)
		}
		if err := budget.Spend(len(axis)); err != nil {
			return nil, err
		}
		for k := range cursors {
			cursors[k] = Cursor{Points: match[k].Points, Fill: operands[k].Fill}
		}
		values := make([]float64, len(axis))
		for n, t := range axis {
			if n%pointsPerCheck == 0 && ctx.Err() != nil {
				return nil, ctx.Err()
			}
			for k := range cursors {
				arguments[k] = cursors[k].At(t)
			}
			values[n] = compute(arguments)
		}
		results[i] = describe(match)
		results[i].Points = column.Run{Times: axis, Values: values}
	}
	return results, nil
}

// match returns, for each tag set, the series of each operand or the zero Series.
func (j Join) match(operands []Operand, budget *Budget) (matches [][]Series, err error) {
	byKey := map[string][]Series{}
	for k, operand := range operands {
		for _, s := range operand.Series {
			key := j.key(&s, operand.QueryKeys)
			if byKey[key] == nil {
				if err := budget.Spend(len(operands)); err != nil {
					return nil, err
				}
				byKey[key] = make([]Series, len(operands))
			}
			if !isAbsent(byKey[key][k]) {
				return nil, eval.Invalidf("Several series of %s have the same tags to join on: aggregate them, or join on more tags", operand.Name)
			}
			byKey[key][k] = s
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if !j.Intersection || !slices.ContainsFunc(byKey[key], isAbsent) {
			matches = append(matches, byKey[key])
		}
	}
	if len(matches) == 0 && len(byKey) > 0 {
		return nil, eval.Invalidf("No intersections found: no set of tags is common to all variables")
	}
	return matches, nil
}

func isAbsent(s Series) bool { return s.Metrics == nil }

// key is equal for series that pair up. Names and values are UTF-8, so they
// never hold 0xff. Series without tags pair up whatever was aggregated.
func (j Join) key(s *Series, queryKeys []string) string {
	const end = "\x00\xff"
	var parts []string
	for _, tag := range s.Tags {
		if !j.QueryTagsOnly || slices.Contains(queryKeys, tag.Name) {
			parts = append(parts, tag.Name, tag.Value)
		}
	}
	if !j.IgnoreAggregateTags && len(s.Tags) > 0 {
		parts = append(append(parts, ""), s.AggregateTags...)
	}
	return strings.Join(parts, end)
}

// describe returns a series with the tags of the first in match, and the
// metrics, aggregated keys and stored series of all.
func describe(match []Series) Series {
	first := match[slices.IndexFunc(match, func(s Series) bool { return !isAbsent(s) })]
	joined := Series{Result: eval.Result{Tags: first.Tags}, Source: first.Source}
	seen := map[*tsdb.Series]bool{}
	for _, s := range match {
		joined.AggregateTags = append(joined.AggregateTags, s.AggregateTags...)
		for _, metric := range s.Metrics {
			if !slices.Contains(joined.Metrics, metric) {
				joined.Metrics = append(joined.Metrics, metric)
			}
		}
		for _, stored := range s.Series {
			if !seen[stored] {
				seen[stored], joined.Series = true, append(joined.Series, stored)
			}
		}
	}
	slices.Sort(joined.AggregateTags)
	joined.AggregateTags = slices.Compact(joined.AggregateTags)
	return joined
}
