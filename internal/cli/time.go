package cli

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/common/model"

	"github.com/halitedb/halite/internal/cli/internal/render"
)

// leastMillis is the smallest number that is read as milliseconds. As seconds it
// would lie in the year 5138, and as milliseconds it lies in 1973.
const leastMillis = 1e11

// now is read once, so that the times on one command line agree.
var now = sync.OnceValue(time.Now)

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04Z07:00", "2006-01-02T15:04:05", "2006-01-02T15:04", time.DateOnly}

// Time is the value of a flag such as --start. The zero value is no time given.
type Time struct {
	millis int64
	given  bool
}

// Given reports whether the flag was used.
func (t Time) Given() bool { return t.given }

func (t Time) or(fallback int64) int64 {
	if t.given {
		return t.millis
	}
	return fallback
}

func (t Time) String() string { return render.Time(model.Time(t.millis)) }

// UnmarshalText reads a date, a Unix time, or a time relative to now.
func (t *Time) UnmarshalText(text []byte) error {
	millis, ok := parseTime(string(text), now())
	if !ok {
		return fmt.Errorf("%q is not a time such as 2026-03-01T12:00:00Z, 2026-03-01, 1772366400, now or 90m (ago)", text)
	}
	*t = Time{millis, true}
	return nil
}

func parseTime(text string, now time.Time) (millis int64, ok bool) {
	text = strings.TrimSpace(text)
	// As Unix seconds, eight digits would end in 1973.
	if t, err := time.Parse("20060102", text); err == nil {
		return t.UnixMilli(), true
	}
	if n, err := strconv.ParseFloat(text, 64); err == nil {
		if math.Abs(n) < leastMillis {
			n *= 1000
		}
		return int64(math.Round(n)), math.Abs(n) < 1000*leastMillis
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.ToUpper(strings.Replace(text, " ", "t", 1))); err == nil {
			return t.UnixMilli(), true
		}
	}

	text = strings.ReplaceAll(text, " ", "")
	if strings.EqualFold(text, "now") {
		return now.UnixMilli(), true
	}
	if ahead, ok := strings.CutPrefix(text, "now+"); ok {
		d, err := model.ParseDuration(ahead)
		return now.Add(time.Duration(d)).UnixMilli(), err == nil
	}
	text = strings.TrimPrefix(strings.TrimPrefix(text, "now-"), "-")
	text = strings.TrimSuffix(strings.TrimSuffix(text, "-ago"), "ago")
	d, err := model.ParseDuration(text)
	return now.Add(-time.Duration(d)).UnixMilli(), err == nil
}
