package eval

import "time"

// grid cuts time into buckets, numbered upwards from bucket 0 at the origin.
type grid struct {
	origin, width int64
	// If zone is set, buckets start at its midnights, so width is a mean.
	zone         *time.Location
	date         time.Time // of the origin, as midnight UTC
	months, days int       // from one bucket to the next
}

// calendarGrid returns buckets of the given interval that follow the clock and
// calendar of t's zone. They are counted from the start of a larger period
// that holds t.
func calendarGrid(interval Duration, t time.Time) grid {
	g := grid{width: interval.Millis()}
	y, m, d := t.Date()
	n := int(interval.Count)
	date := func(m time.Month, d int) time.Time { return time.Date(y, m, d, 0, 0, 0, 0, time.UTC) }
	_, offset := t.Zone()
	startOf := func(u Unit) int64 {
		shift := int64(offset) * int64(second)
		return floorDiv(t.UnixMilli()+shift, int64(u))*int64(u) - shift
	}
	divides := func(u Unit) bool { return int64(u)%g.width == 0 }

	switch unit := interval.Unit; {
	case unit == millisecond, unit == second && divides(minute):
		g.origin = startOf(minute)
	case unit == second, unit == minute && divides(hour):
		g.origin = startOf(hour)
	case unit == minute, unit == hour && divides(day):
		g.origin = startOfDay(date(m, d), t.Location())
	case unit == hour:
		g.origin = startOfDay(date(m, 1), t.Location())
	case unit == day:
		g.date, g.days = date(time.January, 1), n
	case unit == week:
		g.date, g.days = date(m, d-int(t.Weekday())), 7*n
	case unit == month:
		g.date, g.months = date(time.January, 1), n
	default:
		g.date, g.months = date(time.January, 1), 12*n
	}
	if interval.Unit >= day {
		g.zone = t.Location()
		g.origin = g.start(0)
	}
	return g
}

// startOfDay returns the first instant in zone of the date given as midnight UTC.
func startOfDay(date time.Time, zone *time.Location) int64 {
	y, m, d := date.Date()
	t := time.Date(y, m, d, 0, 0, 0, 0, zone)
	if _, change := t.ZoneBounds(); t.Day() != d && !change.IsZero() { // the clocks skipped midnight
		t = change
	}
	return t.UnixMilli()
}

// start returns the first instant of a bucket.
func (g *grid) start(bucket int64) int64 {
	if g.zone == nil {
		return g.origin + bucket*g.width
	}
	return g.calendarStart(int(bucket))
}

func (g *grid) calendarStart(bucket int) int64 {
	return startOfDay(g.date.AddDate(0, bucket*g.months, bucket*g.days), g.zone)
}

// bucket returns the bucket that holds t.
func (g *grid) bucket(t int64) int64 {
	b := floorDiv(t-g.origin, g.width)
	if g.zone != nil {
		for g.start(b) > t {
			b--
		}
		for g.start(b+1) <= t {
			b++
		}
	}
	return b
}

// floor returns the first instant of the bucket that holds t.
func (g *grid) floor(t int64) int64 { return g.start(g.bucket(t)) }

// last returns the last instant of the bucket that holds t.
func (g *grid) last(t int64) int64 { return g.start(g.bucket(t)+1) - 1 }
