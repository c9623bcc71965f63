// Package promkit holds what the endpoints of Prometheus's HTTP API share: how
// parameters are read, selectors applied and failures reported.
//
// Invariants:
//   - Syntax, statuses and the words of errors are those of Prometheus.
package promkit

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
	"github.com/prometheus/prometheus/model/labels"
	"github.com/prometheus/prometheus/promql/parser"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/colstore/column"
	"github.com/halitedb/halite/httpkit"
	"github.com/halitedb/halite/tsdb/allowance"
)

// maxFormSize is the limit of net/http, and so of Prometheus.
const maxFormSize = 10 << 20

// Prometheus's ends of time, which its clients send for an open range.
var (
	minTime = time.Unix(math.MinInt64/1000+62135596801, 0).UTC()
	maxTime = time.Unix(math.MaxInt64/1000-62135596801, 999999999).UTC()
)

// Form holds a request's parameters. It keeps the first fault found in them,
// so a handler reads them all and then checks Err once.
type Form struct {
	args *fasthttp.Args
	err  error

	complexity Complexity
}

// ReadForm merges a POST's body with the URL's parameters; the body's come first.
func ReadForm(rc *fasthttp.RequestCtx) Form {
	if !rc.IsPost() {
		return Form{args: rc.QueryArgs()}
	}
	if len(rc.PostBody()) > maxFormSize {
		return Form{args: rc.QueryArgs(), err: BadData(fmt.Errorf("%w: the limit is %d bytes", httpkit.ErrTooLarge, maxFormSize))}
	}
	f := Form{args: rc.PostArgs()}
	for name, value := range rc.QueryArgs().All() {
		f.args.AddBytesKV(name, value)
	}
	if len(rc.Request.Header.MultipartFormBoundary()) == 0 {
		return f
	}
	parts, err := rc.MultipartFormWithLimit(maxFormSize)
	if err != nil {
		f.Refuse(fmt.Errorf("error parsing form values: %w", err))
		return f
	}
	for name, values := range parts.Value {
		for _, value := range values {
			f.args.Add(name, value)
		}
	}
	return f
}

// Within returns a copy of f whose parsing is paid for by the allowance of ctx.
func (f Form) Within(ctx context.Context) *Form {
	f.complexity.Memory = allowance.Of(ctx)
	return &f
}

// Err returns the first fault, as bad data.
func (f *Form) Err() error { return f.err }

// Refuse records err, if there is one, as a fault.
func (f *Form) Refuse(err error) {
	if err != nil && f.err == nil {
		f.err = BadData(err)
	}
}

// Check records err, if there is one, as the fault of the named parameter.
func (f *Form) Check(name string, err error) {
	if err != nil && f.err == nil {
		f.err = InvalidParameter(name, err)
	}
}

// Has reports whether a parameter is given, even if empty.
func (f *Form) Has(name string) bool { return f.args.Has(name) }

// Text returns the first value of a parameter, or "".
func (f *Form) Text(name string) string { return string(f.args.Peek(name)) }

// Limit is 0 for no limit.
func (f *Form) Limit() int {
	s := f.Text("limit")
	if s == "" {
		return 0
	}
	limit, err := strconv.Atoi(s)
	if err == nil && limit < 0 {
		err = errors.New("limit must be non-negative")
	}
	f.Check("limit", err)
	return limit
}

// Time reads a required time.
func (f *Form) Time(name string) time.Time {
	t, err := parseTime(f.Text(name))
	f.Check(name, err)
	return t
}

// TimeOr reads an optional time.
func (f *Form) TimeOr(name string, fallback time.Time) time.Time {
	s := f.Text(name)
	if s == "" {
		return fallback
	}
	t, err := parseTime(s)
	if err != nil {
		f.Check(name, fmt.Errorf("invalid time value for '%s': %w", name, err))
	}
	return t
}

// Span reads start and end. One that is left out leaves its side open.
func (f *Form) Span() column.Span {
	return column.Span{From: f.TimeOr("start", minTime).UnixMilli(), To: f.TimeOr("end", maxTime).UnixMilli()}
}

// Parser reads PromQL with experimental features off.
var Parser = parser.NewParser(parser.Options{})

// CheckQuery refuses a query that would cost too much to parse.
func (f *Form) CheckQuery(text string) error { return f.complexity.addText(text) }

// ParseQuery parses a query, unless CheckQuery refuses it.
func (f *Form) ParseQuery(text string) (parser.Expr, error) {
	if err := f.CheckQuery(text); err != nil {
		return nil, err
	}
	return Parser.ParseExpr(text)
}

// ParseSelector is ParseQuery for a selector.
func (f *Form) ParseSelector(text string) ([]*labels.Matcher, error) {
	return f.complexity.ParseSelector(text)
}

// Selectors reads every match[]. It leaves the fault to the caller, since
// Prometheus words it differently from one endpoint to the next.
func (f *Form) Selectors() (selectors [][]*labels.Matcher, _ error) {
	for _, text := range f.args.PeekMulti("match[]") {
		matchers, err := f.ParseSelector(string(text))
		if err != nil {
			return nil, err
		}
		selectors = append(selectors, matchers)
	}
	return selectors, nil
}

// NarrowSelectors is Selectors that refuses one which matches a series with no labels.
func (f *Form) NarrowSelectors() ([][]*labels.Matcher, error) {
	selectors, err := f.Selectors()
	for _, matchers := range selectors {
		if !slices.ContainsFunc(matchers, func(m *labels.Matcher) bool { return !m.Matches("") }) {
			return nil, errors.New("match[] must contain at least one non-empty matcher")
		}
	}
	return selectors, err
}

// Duration reads a required duration.
func (f *Form) Duration(name string) time.Duration {
	d, err := ParseDuration(f.Text(name))
	f.Check(name, err)
	return d
}

// parseTime reads Unix seconds, rounded to the millisecond, or RFC 3339.
func parseTime(s string) (time.Time, error) {
	if seconds, err := strconv.ParseFloat(s, 64); err == nil && math.Abs(seconds) < math.MaxInt64/1000 {
		whole, fraction := math.Modf(seconds)
		return time.Unix(int64(whole), int64(math.Round(fraction*1000))*int64(time.Millisecond)).UTC(), nil
	}
	if t, err := time.Parse(time.RFC3339Nano, s); err == nil {
		return t, nil
	}
	// Their years have more digits than time.Parse takes.
	for _, t := range []time.Time{minTime, maxTime} {
		if s == t.Format(time.RFC3339Nano) {
			return t, nil
		}
	}
	return time.Time{}, fmt.Errorf("cannot parse %q to a valid timestamp", s)
}

// ParseDuration reads seconds, or a duration such as 1h30m.
func ParseDuration(s string) (time.Duration, error) {
	if seconds, err := strconv.ParseFloat(s, 64); err == nil {
		if ns := seconds * float64(time.Second); math.Abs(ns) < math.MaxInt64 {
			return time.Duration(ns), nil
		}
		return 0, fmt.Errorf("cannot parse %q to a valid duration. It overflows int64", s)
	}
	d, err := model.ParseDuration(s)
	if err != nil {
		return 0, fmt.Errorf("cannot parse %q to a valid duration", s)
	}
	return time.Duration(d), nil
}
