package eval

import (
	"maps"
	"slices"
	"strconv"
	"strings"
)

// Unit is a unit of time, as its length in ms.
type Unit int64

// OpenTSDB's units. A month and a year vary in length only on a calendar.
const (
	millisecond Unit = 1
	second           = 1000 * millisecond
	minute           = 60 * second
	hour             = 60 * minute
	day              = 24 * hour
	week             = 7 * day
	month            = 30 * day
	year             = 365 * day
)

var units = map[string]Unit{
	"ms": millisecond, "s": second, "m": minute, "h": hour, "d": day, "w": week, "n": month, "y": year,
}

// Duration is a positive number of units.
type Duration struct {
	Count int64
	Unit  Unit
}

// Millis returns the length of d, which is at most MaxTime.
func (d Duration) Millis() int64 { return d.Count * int64(d.Unit) }

// isValid reports whether ParseDuration could have returned d.
func (d Duration) isValid() bool {
	return slices.Contains(slices.Collect(maps.Values(units)), d.Unit) && 0 < d.Count && d.Count <= MaxTime/int64(d.Unit)
}

// ParseDuration reads text such as 5m.
func ParseDuration(text string) (Duration, error) {
	suffix := strings.TrimLeft(text, "0123456789")
	unit, known := units[strings.ToLower(suffix)]
	if !known || suffix == text {
		return Duration{}, Invalidf("Invalid duration %q: expected a whole number and one of the units ms, s, m, h, d, w, n, y", text)
	}
	count, err := strconv.ParseInt(strings.TrimSuffix(text, suffix), 10, 64)
	switch {
	case err != nil || count > MaxTime/int64(unit):
		return Duration{}, Invalidf("Invalid duration %q: too long", text)
	case count == 0:
		return Duration{}, Invalidf("Zero or negative duration: %s", text)
	}
	return Duration{count, unit}, nil
}
