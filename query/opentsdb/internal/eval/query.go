// Package eval gives OpenTSDB's queries their meaning: it selects series by tag
// filters, downsamples each, takes its rate, and aggregates each group with
// interpolation, as kernels and folds of the shared executor.
//
// Invariants:
//   - Raw samples are held one series at a time. A group keeps a tally for each
//     output time, and only a median or percentile keeps every value in it.
//   - Integers stay integers wherever the outcome is an exact int64.
//     Downsampled values, rates and deviations are floats.
//   - NaN is "no value": every aggregator skips it.
//   - Stale markers and native histograms are not points.
package eval

import (
	"errors"
	"fmt"

	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/tsdb"
)

// MaxTime is the last millisecond of the year 9999. It bounds times and
// durations, so that no sum of a few of them overflows.
const MaxTime = 253_402_300_799_999

// Query is one of a request's sub-queries.
type Query struct {
	// Range is in ms, and lies between -MaxTime and MaxTime.
	Range   column.Span
	Metric  string
	Filters []Filter
	// Series, if any, are the only ones of Metric to read. There are then no Filters.
	Series []labels.Labels
	// ExplicitTags leaves out series that carry a key which no filter names.
	ExplicitTags bool
	Downsample   *Downsample // nil for raw points
	Rate         *Rate       // nil for the values themselves
	Aggregator   *Aggregator
	// Milliseconds asks for every point, rather than the last of each second.
	Milliseconds bool
}

// Answer is what a Query evaluates to.
type Answer struct {
	Results     []Result // in order of their tags
	SamplesRead int64
}

// Result is the aggregate of one group.
type Result struct {
	// Series are those of the group that have a point in or near the range.
	Series []*tsdb.Series
	// Tags are the keys with one value among Series, and AggregateTags those
	// with several. Both are sorted.
	Tags          []labels.Label
	AggregateTags []string
	// Points ascend in time, and are all of kind Float or Int.
	Points column.Run
}

// The kinds of error that are the query's fault. Their messages are for users,
// and begin as OpenTSDB's do where it has one, since clients match on them.
var (
	ErrInvalid = errors.New("invalid query")
	ErrLimit   = errors.New("query is past a limit")
)

type queryError struct {
	kind    error
	message string
}

func (e *queryError) Error() string { return e.message }
func (e *queryError) Unwrap() error { return e.kind }

// Invalidf returns an ErrInvalid with the given message.
func Invalidf(format string, args ...any) error {
	return &queryError{ErrInvalid, fmt.Sprintf(format, args...)}
}

// Limitf returns an ErrLimit with the given message.
func Limitf(format string, args ...any) error {
	return &queryError{ErrLimit, fmt.Sprintf(format, args...)}
}
