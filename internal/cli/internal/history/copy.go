// Package history reads all that a Prometheus holds, by remote read.
//
// Invariants:
//   - Time is skipped only where the source has answered that it holds nothing.
//   - Only samples within the asked range are passed on.
//   - A series' samples are passed on in time order, some perhaps more than once.
package history

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/internal/cli/internal/client"
	"github.com/halitedb/halite/tsdb/dump"
)

const (
	// sliceMillis is the most that is copied with one request: one of Prometheus's blocks.
	sliceMillis = 2 * 3600 * 1000
	// attempts is how often an answer may break off before the copy fails.
	attempts = 3
)

// safeTimes is what fits a source that counts in nanoseconds: 1678 to 2262.
var safeTimes = column.Span{From: math.MinInt64 / int64(time.Millisecond), To: math.MaxInt64 / int64(time.Millisecond)}

// Visit takes samples of a series, which are valid only during the call.
type Visit func(labels.Labels, *dump.Samples) error

// Copy shows visit every sample in span of the series that satisfy any of the
// selectors, or of all if there is none. It calls reached before each slice of time.
func Copy(ctx context.Context, c *client.Client, span column.Span, selectors [][]*labels.Matcher, reached func(column.Span), visit Visit) error {
	if len(selectors) == 0 {
		selectors = [][]*labels.Matcher{{labels.MustNewMatcher(labels.MatchNotEqual, model.MetricNameLabel, "")}}
	}
	s := &source{client: c, selectors: selectors}
	width, idle, successes := int64(sliceMillis), true, 0
	for rest := span.Intersect(safeTimes); !rest.IsEmpty(); {
		if idle {
			var err error
			if rest, err = s.skipEmpty(ctx, rest); err != nil || rest.IsEmpty() {
				return err
			}
		}
		slice := column.Span{From: rest.From, To: min(rest.To, rest.From+width-1, sliceStart(rest.From)+sliceMillis-1)}
		reached(slice)
		found, err := s.copySlice(ctx, slice, visit)
		switch {
		case errors.Is(err, errTooMuch) && slice.From < slice.To:
			width, idle, successes = (slice.To-slice.From+1)/2, false, 0
			continue
		case errors.Is(err, errTooMuch):
			return fmt.Errorf("%w, even for one millisecond; narrow --match, or raise its limit", err)
		case err != nil:
			return err
		}
		// A refusal costs the source as much as an answer, so widen only now and then.
		if successes++; !found || successes%8 == 0 {
			width = min(2*width, sliceMillis)
		}
		rest.From, idle = slice.To+1, !found && width == sliceMillis
	}
	return nil
}

func sliceStart(t int64) int64 { return t - (t%sliceMillis+sliceMillis)%sliceMillis }

func (s *source) copySlice(ctx context.Context, slice column.Span, visit Visit) (found bool, err error) {
	err = s.read(ctx, slice, maxMessageBytes, func(series labels.Labels, samples *dump.Samples) error {
		found = true
		return visit(series, samples)
	})
	return found, err
}

// skipEmpty returns span from the first slice that may hold a sample.
func (s *source) skipEmpty(ctx context.Context, span column.Span) (column.Span, error) {
	// The first sample seen is usually the oldest, so ask for all before it. Halving
	// in between bounds the number of requests when it is not.
	bound, found, err := s.probe(ctx, span)
	if err != nil || !found {
		return column.NoTime(), err
	}
	for halve := false; sliceStart(bound) > span.From; halve = !halve {
		before := column.Span{From: span.From, To: sliceStart(bound) - 1}
		if halve {
			before.To -= (before.To - before.From) / 2
		}
		switch t, found, err := s.probe(ctx, before); {
		case err != nil:
			return span, err
		case found:
			bound = t
		default:
			span.From = before.To + 1
		}
	}
	return span, nil
}

var errFound = errors.New("found a sample")

// probe reports whether span holds a sample, and a time at or before which one
// lies. It reads no more of the answer than that takes.
func (s *source) probe(ctx context.Context, span column.Span) (bound int64, found bool, err error) {
	const enoughBytes = 1 << 20
	bound = span.To
	err = s.read(ctx, span, enoughBytes, func(_ labels.Labels, samples *dump.Samples) error {
		bound = samples.Times[0]
		return errFound
	})
	if errors.Is(err, errFound) || errors.Is(err, errTooMuch) {
		return bound, true, nil
	}
	return 0, false, err
}
