package promapi

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/prometheus/common/model"
	"github.com/valyala/fasthttp"

	"github.com/halitedb/halite/httpkit"
)

// maxFormSize is the limit of net/http, and so of Prometheus.
const maxFormSize = 10 << 20

// Prometheus's ends of time, which its clients send for an open range.
var (
	minTime = time.Unix(math.MinInt64/1000+62135596801, 0).UTC()
	maxTime = time.Unix(math.MaxInt64/1000-62135596801, 999999999).UTC()
)

// form holds a request's parameters. It keeps the first fault found in them,
// so a handler reads them all and then checks err once.
type form struct {
	args *fasthttp.Args
	err  error
}

// readForm merges a POST's body with the URL's parameters; the body's come first.
func readForm(rc *fasthttp.RequestCtx) form {
	if !rc.IsPost() {
		return form{args: rc.QueryArgs()}
	}
	if len(rc.PostBody()) > maxFormSize {
		return form{rc.QueryArgs(), badDataError{fmt.Errorf("%w: the limit is %d bytes", httpkit.ErrTooLarge, maxFormSize)}}
	}
	f := form{args: rc.PostArgs()}
	for name, value := range rc.QueryArgs().All() {
		f.args.AddBytesKV(name, value)
	}
	if len(rc.Request.Header.MultipartFormBoundary()) == 0 {
		return f
	}
	parts, err := rc.MultipartFormWithLimit(maxFormSize)
	if err != nil {
		f.refuse(fmt.Errorf("error parsing form values: %w", err))
		return f
	}
	for name, values := range parts.Value {
		for _, value := range values {
			f.args.Add(name, value)
		}
	}
	return f
}

func (f *form) refuse(err error) {
	if f.err == nil {
		f.err = badDataError{err}
	}
}

// check records err, if there is one, as the fault of the named parameter.
func (f *form) check(name string, err error) {
	if err != nil && f.err == nil {
		f.err = invalidParameter(name, err)
	}
}

func (f *form) text(name string) string { return string(f.args.Peek(name)) }

// limit is 0 for no limit.
func (f *form) limit() int {
	s := f.text("limit")
	if s == "" {
		return 0
	}
	limit, err := strconv.Atoi(s)
	if err == nil && limit < 0 {
		err = errors.New("limit must be non-negative")
	}
	f.check("limit", err)
	return limit
}

func (f *form) time(name string) time.Time {
	t, err := parseTime(f.text(name))
	f.check(name, err)
	return t
}

func (f *form) timeOr(name string, fallback time.Time) time.Time {
	s := f.text(name)
	if s == "" {
		return fallback
	}
	t, err := parseTime(s)
	if err != nil {
		f.check(name, fmt.Errorf("invalid time value for '%s': %w", name, err))
	}
	return t
}

func (f *form) duration(name string) time.Duration {
	d, err := parseDuration(f.text(name))
	f.check(name, err)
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

// parseDuration reads seconds, or a duration such as 1h30m.
func parseDuration(s string) (time.Duration, error) {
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
